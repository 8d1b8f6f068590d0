"""`callboard show`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from callboard.cli.options import agent_names, with_terminal
from callboard.cli.terminal import Terminal
from callboard.errors import OperationError
from callboard.rendering import Report
from callboard.services import MODEL_LOOKUP, ResolvedModel

if TYPE_CHECKING:
    from callboard.board import Callboard
    from callboard.catalog.agent import Agent


@click.command("show")
@with_terminal("agent")
@click.argument("agent", shell_complete=agent_names)
def command(terminal: Terminal, agent: str) -> None:
    """Show one agent, by id, short name or path."""
    terminal.tell_errors()
    found = terminal.board.agent(agent)
    model = {"resolved_model": _resolved_model(terminal.board, found)}
    terminal.show(Report("agent", found.to_json(detail=True) | model))
    terminal.tell(
        each for each in terminal.board.diagnostics if each.path == found.path is not None
    )


def _resolved_model(board: Callboard, agent: Agent) -> ResolvedModel | None:
    import asyncio

    async def look_up() -> ResolvedModel | None:
        async with board:
            return await board.service(MODEL_LOOKUP).model_for(agent)

    try:
        return asyncio.run(look_up())
    except OperationError:  # The plugin that talks to models may be switched off.
        return None
