"""`callboard eval`, which tests the answers of agents and workflows, and the `junit` renderer."""

from __future__ import annotations

from callboard import Command, OutputRenderer, hookimpl


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard eval`."""
    return [Command("eval", "Test the answers of agents and workflows.", f"{__name__}.cli:command")]


@hookimpl
def callboard_output_renderers() -> list[OutputRenderer]:
    """Add `--format junit`."""
    return [OutputRenderer("junit", f"{__name__}.junit:render", kinds=["eval"])]
