"""`callboard plugins`."""

from __future__ import annotations

import click

from callboard.cli.options import with_terminal
from callboard.cli.terminal import Terminal


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(
            ctx, ["list", *args] if bare and not ctx.resilient_parsing else args
        )


@click.group("plugins", cls=_ListsByDefault)
def command() -> None:
    """Show the installed plugins and their problems."""


@command.command("list")
@with_terminal("plugins")
def list_(terminal: Terminal) -> None:
    """Show each plugin's distribution, what it adds, its load time and its problems."""
    from callboard.rendering import Report

    plugins = terminal.board.plugins()
    problems = [each.to_json() for plugin in plugins for each in plugin.diagnostics]
    data = {"plugins": [plugin.to_json() for plugin in plugins], "diagnostics": problems}
    terminal.show(Report("plugins", data))
