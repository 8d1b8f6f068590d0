"""`callboard select`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from callboard.cli.interrupts import run_interruptibly
from callboard.cli.options import with_filters, with_judge, with_terminal
from callboard.cli.suggestions import suggest_workflows
from callboard.cli.terminal import Terminal
from callboard.errors import NotFoundError, ValidationError
from callboard.rendering import Report
from callboard.selection.revising import wants_judge

if TYPE_CHECKING:
    from callboard.board import Callboard
    from callboard.selection.choice import Choice


@click.command("select")
@with_terminal("choice")
@click.argument("task", required=False)
@with_filters
@with_judge
@click.option("--limit", default=5, type=click.IntRange(1), help="How many candidates to show.")
@click.option(
    "--explain", is_flag=True, help="Say why each agent ranked as it did, or was dropped."
)
@click.option("--no-fallback", is_flag=True, help="Fail when nothing fits, rather than pick chat.")
def command(
    terminal: Terminal, *, explain: bool, no_fallback: bool, judge: bool | None, **query: Any
) -> None:
    """Pick the agent for a task, and say why."""
    if judge and not query["task"]:
        raise ValidationError("--judge needs a task.", fix="Say in words what is to be done.")
    board = terminal.board
    choice = board.select(**query, fallback=not no_fallback, judge=False)
    if wants_judge(choice, judge):
        choice = run_interruptibly(_judged(board, choice))
    terminal.show(Report("choice", choice.to_json()), explain=explain)
    terminal.tell_errors()
    terminal.tell(choice.diagnostics)
    for note in choice.notes:
        terminal.say(f"note: {note}", "cyan")
    suggest_workflows(terminal, choice)
    try:
        choice.require()
    except NotFoundError as error:
        terminal.say(f"error: {error}", "red")
        sys.exit(1)


async def _judged(board: Callboard, choice: Choice) -> Choice:
    async with board:
        return await board.route(choice, check_input=False, judge=True)
