"""Views decide what each kind of report shows, whatever the output format."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from callboard import Report
from callboard_renderers.blocks import Block, Lines, Table, json_blocks
from callboard_renderers.views import agents, evals, project, runs, update, usage, waits

_VIEWS: dict[str, Callable[[Report], Iterator[Block]]] = {
    "agents": agents.agents,
    "agent": agents.agent,
    "choice": agents.choice,
    "workflows": project.workflows,
    "plugins": project.plugins,
    "new-plugin": project.new_plugin,
    "check": project.check,
    "trust": project.trust,
    "update": update.update,
    "run": runs.run,
    "runs": runs.runs,
    "waiting": waits.subject,
    "graph": runs.graph,
    "usage": usage.usage,
    "eval": evals.evals,
    "pruned": runs.pruned,
}


def report_blocks(report: Report) -> Iterator[Block]:
    """Yield a report's non-empty blocks. A kind with no view is shown as generic JSON."""
    view = _VIEWS.get(report.kind)
    for block in view(report) if view else json_blocks(dict(report.data)):
        empty_table = isinstance(block, Table) and not block.rows
        if not empty_table and not (isinstance(block, Lines) and not block.lines):
            yield block
