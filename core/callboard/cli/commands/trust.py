"""`callboard trust`."""

from __future__ import annotations

import sys

import click

from callboard.cli.options import with_terminal
from callboard.cli.terminal import Terminal
from callboard.diagnostics import place
from callboard.environment import Environment
from callboard.rendering import Report
from callboard.trust import TrustRequirement, UntrustedError


@click.command("trust")
@with_terminal(None)
@click.argument("workflows", nargs=-1, type=click.Path())
@click.option("--yes", "-y", is_flag=True, help="Do not ask at a terminal.")
@click.option("--revoke", is_flag=True, help="Take back all trust in this project.")
def command(terminal: Terminal, workflows: tuple[str, ...], *, yes: bool, revoke: bool) -> None:
    """Let the project use the code, commands, addresses and places that it names.

    That covers its callboardfile.py, its settings, its agents, its workflows/ folder and any
    WORKFLOWS given. A later change to one of those entries asks again.
    """
    terminal.options["trust"] = False
    environment = Environment.find(terminal.options.get("project"), user=False, trust=False)
    granted = dict[str, str]()
    if revoke:
        environment.trust.revoke()
    # Repeat, since a newly trusted source or plugin may have requirements of its own.
    while not revoke and (
        pending := [n for n in _untrusted(terminal, workflows) if n.digest() not in granted]
    ):
        if terminal.interactive and not yes:
            for each in pending:
                terminal.say(f"  {each.what} ({place(each.path, each.line)})")
            if not click.confirm(f"Trust {environment.project} with these?", err=True):
                sys.exit(1)
        environment.trust.grant(pending)
        granted |= {each.digest(): each.what for each in pending}
        terminal.close()
    data = {
        "project": str(environment.project),
        "trusted": not revoke,
        "granted": [*granted.values()],
    }
    try:
        terminal.show(Report("trust", data))
    except UntrustedError as error:  # A required plugin is untrusted, so no board can render this.
        if revoke:
            terminal.say(f"{environment.project} is now trusted with nothing.")
        terminal.say(str(error))


def _untrusted(terminal: Terminal, workflows: tuple[str, ...]) -> list[TrustRequirement]:

    try:
        return terminal.board.untrusted(workflows)
    except UntrustedError as error:  # The settings require the project's plugin.
        return [error.need]
