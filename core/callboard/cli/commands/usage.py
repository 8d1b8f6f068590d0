"""`callboard usage`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import click

from callboard.cli.options import with_engine, with_terminal
from callboard.cli.terminal import Terminal
from callboard.durations import seconds_in
from callboard.errors import ValidationError
from callboard.rendering import Report

if TYPE_CHECKING:
    from callboard.board import Callboard
    from callboard.runs.usage import UsageRow


@click.command("usage")
@with_terminal("usage")
@click.option(
    "--by",
    default="agent",
    metavar="KEY",
    help="Group by agent (the default), model, workflow or meta.KEY.",
)
@click.option("--since", metavar="DURATION", help="Only runs this recent, such as 12h or 30d.")
@click.option("--unused", is_flag=True, help="List the agents or workflows that no run has used.")
@with_engine
def command(terminal: Terminal, *, by: str, since: str | None, unused: bool) -> None:
    """Show what runs have used and cost, or what none has used."""
    import asyncio

    from callboard.runs.usage import UsageRow

    if unused and by not in ("agent", "workflow"):
        fix = "Use it with --by agent or --by workflow."
        raise ValidationError(f"--unused has no list to compare --by {by} with.", fix=fix)
    start = 0 if since is None else time.time() - seconds_in(since)
    rows = asyncio.run(_rows(terminal.board, by, start))
    if unused:
        used = {row.key for row in rows}
        rows = [UsageRow(key) for key in _defined(terminal.board, by) if key not in used]
    terminal.show(Report("usage", {"by": by, "unused": unused, "rows": [*map(vars, rows)]}))


async def _rows(board: Callboard, by: str, since: float) -> list[UsageRow]:
    from callboard.runs.usage import usage_rows

    async with board:
        return await usage_rows(board.runs, by, since)


def _defined(board: Callboard, by: str) -> list[str]:
    """Return the ids of the agents or workflows, less the agents that come with Callboard."""
    if by == "workflow":
        return sorted(each.id for each in board.workflows()[0])
    return sorted(agent.id for agent in board.agents() if agent.tier != "built-in")
