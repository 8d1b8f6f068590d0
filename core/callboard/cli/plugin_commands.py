"""Loads the subcommands that plugins add. This happens before click parses any option."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

import click

from callboard.cli.terminal import say
from callboard.errors import CallboardError

if TYPE_CHECKING:
    from callboard.diagnostics import Diagnostic
    from callboard.plugin.command import Command
    from callboard.plugin.info import Plugin
    from callboard.plugin.manager import Contribution


def plugin_commands(
    ctx: click.Context, args: Sequence[str] = ()
) -> Mapping[str, Contribution[Command]]:
    """Return the plugins' subcommands by name, for the `--project` in `args` or the default one."""
    if __name__ not in ctx.meta:
        # Help and completion still work when the plugins cannot be loaded.
        required = bool(args) and not ctx.resilient_parsing
        ctx.meta[__name__] = _load(_project_option(args), required=required)
    commands: Mapping[str, Contribution[Command]] = ctx.meta[__name__][0]
    return commands


def loaded_plugins(ctx: click.Context) -> Sequence[Plugin]:
    """Return the plugins that `plugin_commands` found, which are none if loading failed."""
    plugins: Sequence[Plugin] = ctx.meta[__name__][1]
    return plugins


def print_plugin_problems(ctx: click.Context) -> None:
    """Print the load problems that may explain why a subcommand is missing."""
    for each in _problems(loaded_plugins(ctx)):
        if each.code != "plugin-timeout":
            say(f"{each.level}: {each}", "yellow")


def _load(
    project: str | None, *, required: bool
) -> tuple[Mapping[str, Contribution[Command]], list[Plugin]]:
    """Load the plugins, and return their subcommands and themselves."""
    from callboard.environment import Environment
    from callboard.plugin.command import COMMANDS
    from callboard.plugin.manager import PluginManager

    with redirect_stdout(sys.stderr):
        try:
            plugins = PluginManager(Environment.find(project), (), discover=True)
            commands = plugins.collect(COMMANDS)
        except CallboardError as error:
            if required:
                raise
            say(f"warning: the commands of plugins are missing: {error}", "yellow")
            return {}, []
    for each in _problems(plugins.all):
        if each.code == "plugin-timeout":  # Explain the delay, even under `--help`.
            say(f"{each.level}: {each}", "yellow")
    return commands, plugins.all


def _problems(plugins: Sequence[Plugin]) -> list[Diagnostic]:
    return [each for plugin in plugins for each in plugin.diagnostics if each.level != "note"]


def _project_option(args: Sequence[str]) -> str | None:
    """Return the value of the last `--project` in the unparsed arguments."""
    project = None
    for argument, following in zip(args, [*args[1:], None], strict=False):
        if argument == "--":
            break
        name, equals, value = argument.partition("=")
        if name == "--project":
            project = value if equals else following
    return project
