"""What an agent's rules need to know of each tool, which is less than its whole definition."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from callboard_support.builtin_tools import DELEGATE, MEMORY, READ, SHELL, WEB, WRITE

if TYPE_CHECKING:
    from callboard import Environment, ToolDefinition


class KnownTool(NamedTuple):
    """A tool that a rule can name. `name`, `right` and `default` are its `ToolDefinition`'s."""

    name: str
    right: str | None
    default: bool
    enforces_patterns: bool
    """Whether it checks its arguments against an agent's patterns, as only this package's do."""

    @classmethod
    def of(cls, tool: ToolDefinition) -> KnownTool:
        """Return the facts about a tool that has been loaded."""
        is_ours = tool.function.__module__.startswith("callboard_tools.")
        return cls(tool.name, tool.right, tool.default, enforces_patterns=is_ours)


_BY_RIGHT = {"read": READ, "write": WRITE, "exec": SHELL, "net": WEB, None: (*MEMORY, *DELEGATE)}
BUILT_IN = {
    name: KnownTool(name, right, default=True, enforces_patterns=True)
    for right, names in _BY_RIGHT.items()
    for name in names
}
"""The built-in tools by name. Importing their code instead would double the time of a listing."""


def known_tools(environment: Environment) -> Mapping[str, KnownTool]:
    """Return every tool by name. They are loaded only if another plugin adds some."""
    if not has_other_tools(environment):
        return BUILT_IN
    return {name: KnownTool.of(tool) for name, tool in load_tools(environment).items()}


def has_other_tools(environment: Environment) -> bool:
    """Say whether another plugin adds tools, without loading any."""
    return environment.implementers("callboard_tools") != ["tools"]


def load_tools(environment: Environment) -> dict[str, ToolDefinition]:
    """Return the definitions of every plugin's tools, by name."""
    from callboard import ToolDefinition

    added = environment.collect("callboard_tools", ToolDefinition)
    return {name: each.record for name, each in added.items()}
