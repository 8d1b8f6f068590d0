"""`callboard update`."""

from __future__ import annotations

import sys
from dataclasses import replace

import click

from callboard import Callboard, Diagnostic, Report
from callboard.commands import Terminal, with_terminal
from callboard_git.update import update
from callboard_support.checkouts import short_path


@click.command("update")
@with_terminal("update")
@click.argument("names", nargs=-1, metavar="[SOURCE]...")
def command(terminal: Terminal, names: tuple[str, ...]) -> None:
    """Move git sources to the commit that their rev names now.

    This rewrites callboard.lock and shows what changed, starting with the rights that agents
    gained. With no SOURCE, it updates them all.
    """
    if terminal.options.get("isolated"):
        raise click.UsageError("--isolated leaves out the git sources. Remove it.")

    def open_board() -> Callboard:
        return Callboard(**terminal.options, progress=terminal.board.environment.progress)

    data = update(open_board, names)
    terminal.show(Report("update", data))
    problems = [Diagnostic(**each) for each in data["diagnostics"]]
    terminal.tell(replace(each, path=each.path and short_path(each.path)) for each in problems)
    if not data["sources"] and not problems:
        terminal.say('No git sources. Add [[sources]] with type = "git" to callboard.toml.')
    if any(each.level == "error" for each in problems):
        sys.exit(1)
