"""The options that subcommands share, and shell completion of their values."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from contextlib import closing, redirect_stdout
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from callboard.cli.terminal import Terminal
from callboard.errors import CallboardError

if TYPE_CHECKING:
    from callboard.board import Callboard

F = TypeVar("F", bound=Callable[..., Any])
Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def combine(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Combine decorators into one, keeping their order in `--help`."""

    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def completer(names: Callable[[Callboard], Iterable[str]]) -> Completer:
    """Make a shell completer from a function that lists a board's names."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        from callboard.board import Callboard

        try:
            with (
                redirect_stdout(sys.stderr),
                Callboard(**_board_options(dict(ctx.params))) as board,
            ):
                found = {name for name in names(board) if name.startswith(typed)}
            # The shell inserts a completion as is, so skip names with special characters.
            return sorted(name for name in found if re.fullmatch(r"[\w.:/@+-]+", name))
        except CallboardError:
            return []

    return complete


agent_names = completer(lambda b: (n for a in b.catalog.agents for n in (a.id, a.slug)))
workflow_names = completer(lambda board: (each.id for each in board.workflows()[0]))
run_ids = completer(lambda board: (each.id for each in board.runs.list_sync()))
_capabilities = completer(lambda b: (c for a in b.catalog.agents for c in a.capabilities))
_tags = completer(lambda board: (tag for agent in board.catalog.agents for tag in agent.tags))

with_filters = combine(
    click.option(
        "--capability",
        "capabilities",
        multiple=True,
        metavar="NAME",
        shell_complete=_capabilities,
        help="Only agents with this capability. Repeatable.",
    ),
    click.option("--language", metavar="NAME", help="Only agents that work in this language."),
    click.option(
        "--tag",
        "tags",
        multiple=True,
        metavar="TAG",
        shell_complete=_tags,
        help="Only agents with this tag. Repeatable.",
    ),
    click.option(
        "--context",
        "-c",
        type=click.Choice(["external", "internal"], case_sensitive=False),
        help="Only agents that this audience sees.",
    ),
)
"""Adds `capabilities`, `language`, `tags` and `context`, as `Callboard.select` takes them."""

with_judge = click.option(
    "--judge/--no-judge", default=None, help="Have a model pick among the best candidates."
)
"""Decorator that adds `judge`, which is None unless the user gave one of the two flags."""

with_ask = click.option(
    "--ask",
    "approve",
    multiple=True,
    metavar="RIGHTS",
    help="Have each tool call that needs these rights wait for approval.",
)
"""Decorator that adds `--ask`. The rights go to the board, not to the command's function."""

with_engine = click.option(
    "--engine",
    metavar="NAME",
    help="Where runs are kept: sqlite (the default), memory or temporal.",
)
"""Decorator that adds `--engine`. The value goes to the board, not to the command's function."""


def _parse_metadata(
    ctx: click.Context, param: click.Parameter, pairs: Iterable[str]
) -> dict[str, str]:
    for pair in pairs:
        if not pair.partition("=")[0].strip() or "=" not in pair:
            raise click.BadParameter(f"{pair!r} has no key. Write --meta KEY=VALUE.")
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs)}


def metadata_option(name: str, help: str) -> Callable[[F], F]:
    """Return a decorator that adds `--meta KEY=VALUE`, as a dict under the parameter `name`."""
    return click.option(
        "--meta", name, multiple=True, metavar="KEY=VALUE", callback=_parse_metadata, help=help
    )


with_metadata = metadata_option("metadata", "Store this label with the run. Repeatable.")
"""Decorator that adds `--meta`. The labels go to the board, not to the command's function."""

with_strict = click.option("--strict", is_flag=True, help="Fail on warnings too.")

_common_options = combine(
    click.option("--project", metavar="DIR", help="The project. By default, found from here up."),
    click.option(
        "--source",
        "sources",
        multiple=True,
        type=click.Path(),
        metavar="[ID=]PATH",
        help="Read agents from here too. Repeatable.",
    ),
    click.option("--isolated", is_flag=True, help="Keep only the agents of --source."),
    click.option("--no-user", is_flag=True, help="Leave out your own folders and settings."),
    click.option(
        "--format",
        default="text",
        metavar="NAME",
        help="text, json, markdown, mermaid, sarif, or a plugin's renderer.",
    ),
    click.option("--model", metavar="PROVIDER:NAME", help="Use this model for every agent."),
    click.option(
        "--allow",
        multiple=True,
        metavar="RIGHTS",
        help="Let agents do more than read: write, exec, net.",
    ),
    click.option("--sandbox", is_flag=True, help="Confine commands to the agent's rights."),
)


def with_terminal(kind: str | None) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that gives a click command the common options and a `Terminal`.

    The options are `--project`, `--source`, `--isolated`, `--no-user`, `--format`, `--model`,
    `--allow` and `--sandbox`. They configure the `Terminal`, which is the function's first
    argument. While the function runs, `print` writes to stderr.

    Args:
        kind: The kind of `Report` that the command shows, so that an unsuitable `--format` fails
            before any work is done. None skips that check.

    Example:
        ```python
        @click.command()
        @with_terminal("agents")
        def everyone(terminal: Terminal) -> None:
            agents = [agent.to_json() for agent in terminal.board.agents()]
            terminal.show(Report("agents", {"agents": agents, "diagnostics": []}))
        ```
    """

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def command(**arguments: Any) -> None:
            format = arguments.pop("format").lower()
            terminal = Terminal(_board_options(arguments), format, sys.stdout)
            # What a plugin or an agent prints must not end up in the result.
            with redirect_stdout(sys.stderr), closing(terminal):
                if kind:
                    terminal.board.require_format(format, kind)
                function(terminal, **arguments)

        own = vars(command).pop("__click_params__", [])
        decorated = _common_options(command)
        vars(decorated)["__click_params__"] += own  # In `--help`, a command's own come first.
        return decorated

    return decorate


def _board_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the options for `Callboard` from a command's arguments, and return them."""
    names = (
        "project",
        "sources",
        "isolated",
        "model",
        "allow",
        "sandbox",
        "engine",
        "metadata",
        "approve",
    )
    given = {name: value for name in names if (value := arguments.pop(name, None))}
    return given | {"user": not arguments.pop("no_user", False)}
