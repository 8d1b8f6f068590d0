"""`callboard trust`."""

from __future__ import annotations

import sys

import click

from callboard.base.diagnostics import place
from callboard.cli.options import with_terminal
from callboard.cli.terminal import Terminal


@click.command("trust")
@with_terminal(None)
@click.argument("workflows", nargs=-1, type=click.Path())
@click.option("--yes", "-y", is_flag=True, help="Do not ask at a terminal.")
@click.option("--revoke", is_flag=True, help="Take back all trust in this project.")
def command(terminal: Terminal, workflows: tuple[str, ...], *, yes: bool, revoke: bool) -> None:
    """Let the project use the commands, addresses and places that it names.

    That covers its settings, its agents, its workflows/ folder and any WORKFLOWS given. A later
    change to one of those entries asks again.
    """
    from callboard.rendering import Report

    terminal.options["trust"] = False
    board, granted = terminal.board, dict[str, str]()
    environment = board.environment
    if revoke:
        environment.trust.revoke()
    # A place that has just been trusted may name more.
    while not revoke and (
        needs := [n for n in board.untrusted(workflows) if n.digest() not in granted]
    ):
        if terminal.interactive and not yes:
            for need in needs:
                terminal.say(f"  {need.what} ({place(need.path, need.line)})")
            if not click.confirm(f"Trust {environment.project} with these?", err=True):
                sys.exit(1)
        environment.trust.grant(needs)
        granted |= {need.digest(): need.what for need in needs}
        board.reload()
    data = {
        "project": str(environment.project),
        "trusted": not revoke,
        "granted": [*granted.values()],
    }
    terminal.show(Report("trust", data))
