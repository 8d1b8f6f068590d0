"""`callboard select`."""

from __future__ import annotations

import sys
from typing import Any

import click

from callboard.cli.options import with_filters, with_terminal
from callboard.cli.suggestions import suggest_workflows
from callboard.cli.terminal import Terminal
from callboard.errors import NotFoundError
from callboard.rendering import Report


@click.command("select")
@with_terminal("choice")
@click.argument("task", required=False)
@with_filters
@click.option("--limit", default=5, type=click.IntRange(1), help="How many candidates to show.")
@click.option(
    "--explain", is_flag=True, help="Say why each agent ranked as it did, or was dropped."
)
@click.option("--no-fallback", is_flag=True, help="Fail when nothing fits, rather than pick chat.")
def command(terminal: Terminal, *, explain: bool, no_fallback: bool, **query: Any) -> None:
    """Pick the agent for a task, and say why."""
    choice = terminal.board.select(**query, fallback=not no_fallback)
    terminal.show(Report("choice", choice.to_json()), explain=explain)
    terminal.tell_errors()
    terminal.tell(choice.diagnostics)
    suggest_workflows(terminal, choice)
    try:
        choice.require()
    except NotFoundError as error:
        terminal.say(f"error: {error}", "red")
        sys.exit(1)
