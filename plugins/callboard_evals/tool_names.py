"""Matches the tool names in `calls` and `never_calls`, which may be any format's."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches

from callboard import Dialect, Environment, ToolDefinition
from callboard_support.tool_names import SPELLINGS, normalize, resolve_tool_name

_MCP_NAME = re.compile(r"mcp__(.+?)__(.+)|([^/]+)/(.+)")
_TYPO_SIMILARITY = 0.85


class ToolNames:
    """The tools that a board's plugins add, under all their spellings."""

    def __init__(self, environment: Environment) -> None:
        added = environment.collect("callboard_tools", ToolDefinition)
        self._tools = {name: each.record for name, each in added.items()}
        self.built_in = {name for name, each in added.items() if each.plugin.built_in}

    def resolve(self, name: str) -> tuple[str, ...]:
        """Return the plugins' tools that a name stands for: `Read` is `read_file`."""
        return resolve_tool_name(name, Dialect(), self._tools, denies=True)

    def is_known(self, name: str) -> bool:
        """Say whether it is a plugin's tool, or is written as an MCP server's."""
        return bool(self.resolve(name) or _MCP_NAME.fullmatch(name))

    def misspelling_of(self, name: str) -> str | None:
        """Return the known name that an unknown one is nearly equal to."""
        if self.is_known(name):
            return None
        known = {each.lower(): each for each in (*SPELLINGS, *self._tools) if self.resolve(each)}
        near = get_close_matches(name.lower(), known, 1, _TYPO_SIMILARITY)
        return known[near[0]] if near else None

    def among(self, name: str, names: Iterable[str]) -> bool:
        """Say whether any of `names` is the tool that `name` stands for."""
        wanted = self._spellings(name)
        return any(wanted & self._spellings(each) for each in names)

    def _spellings(self, name: str) -> set[str]:
        names = [name, *self.resolve(name)]
        if len(names) == 1 and (mcp := _MCP_NAME.fullmatch(name)):
            # A model knows it by its own name, or after a clash with its server's in front.
            server, tool = filter(None, mcp.groups())
            names += [tool, server + tool]
        return {*map(normalize, names)}
