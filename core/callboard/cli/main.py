"""The root command, which finds subcommands and turns errors into exit statuses."""

from __future__ import annotations

import atexit
import faulthandler
import gc
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from callboard.cli.plugin_commands import loaded_plugins, plugin_commands, print_plugin_problems
from callboard.cli.stdio import discard_stdout, hiding_warnings, prepare_streams
from callboard.cli.terminal import INTERRUPTED, say
from callboard.errors import (
    CallboardError,
    LimitExceededError,
    NotFoundError,
    ValidationError,
    naming_extras,
)
from callboard.imports import resolve
from callboard.names import did_you_mean
from callboard.plugin.precedence import ADDED_NAMES
from callboard.version import __version__

_BUILT_IN = (
    *("check", "list", "plugins", "run", "runs"),
    *("select", "show", "trust", "usage", "workflow"),
)
_QUERIES = ("check", "list", "select", "show")
"""The subcommands that run no agent."""
_PYTHONS_THRESHOLDS = gc.get_threshold()
_QUERY_THRESHOLD = 500_000
"""A query keeps its modules and agents to the end, so collecting more often finds no garbage."""


class RootGroup(click.Group):
    """Imports subcommands lazily, and loads plugins only for a name that is not built in."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the process's program, with little garbage collection unless agents may run."""
        gc.set_threshold(_QUERY_THRESHOLD)
        atexit.register(gc.freeze)  # The system frees memory at once, and Python object by object.
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of all subcommands."""
        return sorted({*_BUILT_IN, *plugin_commands(ctx)})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import a subcommand."""
        if cmd_name in _BUILT_IN and not _is_replaced(ctx, cmd_name):
            return resolve(f"callboard.cli.commands.{cmd_name}:command")
        if not (added := plugin_commands(ctx).get(cmd_name)):
            return None
        with added.plugin.guard("plugin-import", f"Loading the command {cmd_name}"):
            return added.plugin.in_time(lambda: resolve(added.record.command))
        raise click.ClickException(str(added.plugin.diagnostics[-1]))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Reject arguments that are not valid UTF-8, and suggest a name for an unknown command."""
        for argument in args:
            if re.search("[\ud800-\udfff]", argument):
                ctx.fail(f"The argument {argument!a} is not valid UTF-8.")
        name = args[0]
        known = (
            name.startswith("-")
            or (name in _BUILT_IN and not _is_replaced(ctx, name, args))
            or name in plugin_commands(ctx, args)
        )
        if not known and not ctx.resilient_parsing:
            print_plugin_problems(ctx)
            hint = did_you_mean(name, self.list_commands(ctx), "")
            ctx.fail(f"No such command {name!r}. {hint}".strip())
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the subcommands in `--help`, from the cache if nothing has changed."""
        from callboard.cli.help_cache import HelpCache
        from callboard.environment import Environment

        cache = None
        with suppress(CallboardError):  # Loading the plugins will say what is wrong.
            cache = HelpCache(Environment.find())
        if not (summaries := cache and cache.load()):
            summaries = self._summaries(ctx)
            plugins = loaded_plugins(ctx)
            # A failure, such as a timeout, may not happen the next time.
            failed = any(each.level == "error" for p in plugins for each in p.diagnostics)
            if cache and plugins and not failed:
                cache.save(summaries, plugins)
        with formatter.section("Commands"):
            formatter.write_dl(sorted(summaries.items()))

    def _summaries(self, ctx: click.Context) -> dict[str, str]:
        """Return each subcommand's line in `--help`, without importing those of plugins."""
        summaries = {name: added.record.help for name, added in plugin_commands(ctx).items()}
        for name in _BUILT_IN:
            if not _is_replaced(ctx, name) and (command := self.get_command(ctx, name)):
                summaries[name] = command.get_short_help_str(limit=80)
        return summaries

    def invoke(self, ctx: click.Context) -> Any:
        """Run a subcommand. Exit 2 means that nothing ran, and 1 that something failed."""
        prepare_streams()
        if not faulthandler.is_enabled():
            with suppress(OSError, ValueError):  # Gives a traceback if C code crashes.
                faulthandler.enable(all_threads=False)
        try:
            with naming_extras(), hiding_warnings():
                return super().invoke(ctx)
        except CallboardError as error:
            say(f"error: {error}", "red")
            ctx.exit(
                2 if isinstance(error, ValidationError | NotFoundError | LimitExceededError) else 1
            )
        except KeyboardInterrupt as interruption:
            say(str(interruption) or INTERRUPTED)
            ctx.exit(130)
        except BrokenPipeError:  # The reader closed the pipe, as `head` does.
            discard_stdout()
            ctx.exit(141)
        except OSError as error:  # Such as a full disk under `> file`.
            discard_stdout()
            say(
                f"error: {error.filename or 'Input or output failed'}: {error.strerror or error}.",
                "red",
            )
            ctx.exit(1)


def _is_replaced(ctx: click.Context, name: str, args: Sequence[str] = ()) -> bool:
    """Say whether a plugin has a subcommand's name, and may keep it."""
    return name in ADDED_NAMES["commands"] and name in plugin_commands(ctx, args)


@click.group(cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="callboard %(version)s")
@click.pass_context
def main(ctx: click.Context) -> None:
    """One catalog of your agents, a reasoned choice among them, and runs that survive a crash.

    \b
    Try:  callboard list
          callboard workflow run code-review --input path=.
    """  # noqa: D301 - click needs the \b itself
    if ctx.invoked_subcommand not in _QUERIES:
        # An agent may run for days, or leave a file that only the collector flushes.
        gc.set_threshold(*_PYTHONS_THRESHOLDS)
        atexit.unregister(gc.freeze)
