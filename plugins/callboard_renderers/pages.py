"""Picks the page for a report."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from callboard import Report
from callboard_renderers import catalog_pages, run_pages
from callboard_renderers.blocks import Block, Lines, Table, blocks_of

_PAGES: dict[str, Callable[[Report], Iterator[Block]]] = {
    "agents": catalog_pages.agents,
    "agent": catalog_pages.agent,
    "choice": catalog_pages.choice,
    "workflows": catalog_pages.workflows,
    "plugins": catalog_pages.plugins,
    "new-plugin": catalog_pages.new_plugin,
    "check": catalog_pages.check,
    "trust": catalog_pages.trust,
    "run": run_pages.run,
    "runs": run_pages.runs,
    "graph": run_pages.graph,
    "pruned": run_pages.pruned,
}


def page(report: Report) -> Iterator[Block]:
    """Yield a report's blocks. A kind that has no page here is laid out by its shape."""
    own = _PAGES.get(report.kind)
    for block in own(report) if own else blocks_of(dict(report.data)):
        empty_table = isinstance(block, Table) and not block.rows
        if not empty_table and not (isinstance(block, Lines) and not block.lines):
            yield block
