"""Parses an agent's `tools` and `denied_tools` into rules and pattern filters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from callboard import Agent, Dialect, PermissionDeniedError
from callboard_support.tool_names import resolve_tool_name
from callboard_tools.known_tools import KnownTool

Matcher = Callable[[str], bool]
"""Tests the value in question against one pattern."""

_RULE = re.compile(r"([^(]*)(?:\((.*)\))?(.*)", re.DOTALL)
_EVERYTHING = ("*", "**", "**/*", ":*")


@dataclass(frozen=True)
class Rule:
    """One entry of `tools` or `denied_tools`: `name`, or `name(pattern)`."""

    text: str
    name: str
    pattern: str | None
    tools: tuple[str, ...]
    """The tools that the name stands for."""

    @classmethod
    def parse(
        cls, text: str, dialect: Dialect, tools: Mapping[str, KnownTool], *, denies: bool
    ) -> Rule:
        """Parse an entry. A malformed one allows nothing, or denies its whole tool."""
        name, pattern, rest = (part.strip() for part in _RULE.findall(text)[0])
        malformed = rest or pattern.startswith("!")
        if malformed and not denies:
            return cls(text, text, None, ())
        unrestricted = malformed or not pattern or pattern in _EVERYTHING
        named = resolve_tool_name(name, dialect, tools, denies=denies)
        return cls(text, name, None if unrestricted else pattern, named)

    def matches_mcp_tool(self, server: str, tool: str) -> bool:
        """Return whether the rule names an MCP server's tool, in any format's spelling."""
        spellings = [tool, server, f"mcp__{server}", f"mcp__{server}__{tool}"]
        spellings += [f"{server}/{tool}", f"{server}_{tool}", f"mcp_{server}_{tool}"]
        return any(fnmatchcase(each.lower(), self.name.lower()) for each in spellings)


@dataclass(frozen=True)
class PatternFilter:
    """The patterns that one agent, `owner`, allows and denies for a tool. False if it has none."""

    owner: str
    allowed: Sequence[str] | None
    """None allows whatever is not denied."""
    denied: Sequence[str]

    def __bool__(self) -> bool:
        return self.allowed is not None or bool(self.denied)

    def denial_reason(
        self, matches_allowed: Matcher, matches_denied: Matcher | None = None
    ) -> str | None:
        """Return why a value is refused, or None if it passes.

        Args:
            matches_allowed: Tests the value against an allowed pattern. It should be strict.
            matches_denied: Tests it against a denied pattern. It should match when in doubt.
                By default it is `matches_allowed`.
        """
        if hit := next(filter(matches_denied or matches_allowed, self.denied), None):
            return f"{self.owner} denies '{hit}'"
        if self.allowed is not None and not any(map(matches_allowed, self.allowed)):
            return f"{self.owner} allows only {', '.join(map(repr, self.allowed))}"
        return None


def enforce(
    filters: Iterable[PatternFilter],
    subject: str,
    matches_allowed: Matcher,
    matches_denied: Matcher | None = None,
) -> None:
    """Raise `PermissionDeniedError` unless `subject` passes every filter."""
    for each in filters:
        if reason := each.denial_reason(matches_allowed, matches_denied):
            raise PermissionDeniedError(f"'{subject}' is ruled out: {reason}.")


class Rules:
    """An agent's allowed and denied rules, over the tools of all plugins. A denial always wins."""

    def __init__(self, agent: Agent, tools: Mapping[str, KnownTool]) -> None:
        self._agent = agent
        self._owner = agent.id
        self.tools = tools
        dialect = Dialect.of(agent)
        listed = ("*",) if agent.tools is None else (*agent.tools, *dialect.implicit_tools)
        self.allowed = [Rule.parse(t, dialect, tools, denies=False) for t in listed]
        self.denied = [Rule.parse(t, dialect, tools, denies=True) for t in agent.denied_tools]

    @cached_property
    def usable(self) -> list[KnownTool]:
        """The tools that the rules allow."""
        named = {name for rule in self.allowed for name in rule.tools}
        return [t for t in self.tools.values() if t.name in named and self.allows(t)]

    def allows(self, tool: KnownTool) -> bool:
        """Return whether the agent may use a tool at all."""
        denied = any(tool.name in rule.tools and rule.pattern is None for rule in self.denied)
        allowed = any(tool.name in rule.tools for rule in self.allowed)
        return allowed and not denied and not self.has_unenforceable_pattern(tool)

    def declares(self, tool: KnownTool) -> bool:
        """Return whether the agent asks for a tool by more than `*`."""
        return any(tool.name in rule.tools and rule.name != "*" for rule in self.allowed)

    def has_unenforceable_pattern(self, tool: KnownTool) -> bool:
        """Return whether a pattern restricts a tool that would ignore it."""
        if tool.enforces_patterns:
            return False
        patterns = self.filter_for(tool)
        if not self.declares(tool):
            return bool(patterns)
        # An agent that asks for this tool by name keeps it, even if it denies `Read(**/.env)`.
        denied = any(tool.name in rule.tools and rule.pattern for rule in self.denied)
        return denied or patterns.allowed is not None

    def denies_server(self, server: str) -> bool:
        """Return whether all the tools of an MCP server are denied."""
        return any(rule.matches_mcp_tool(server, "*") for rule in self.denied)

    def may_name(self, server: str) -> bool:
        """Return whether an allowed rule could mean a tool of an MCP server."""
        return any(not rule.tools or rule.matches_mcp_tool(server, "*") for rule in self.allowed)

    def allows_mcp_tool(self, server: str, tool: str) -> bool:
        """Return whether it may use an MCP tool. Patterns cannot be enforced on those."""
        denied = any(rule.matches_mcp_tool(server, tool) for rule in self.denied)
        unrestricted = (rule for rule in self.allowed if not rule.pattern)
        return not denied and any(rule.matches_mcp_tool(server, tool) for rule in unrestricted)

    def filter_for(self, tool: KnownTool) -> PatternFilter:
        """Return a tool's filter. A denied pattern applies to all tools with the same right.

        A file that may not be read may not be written either.
        """
        allowed = [rule.pattern for rule in self.allowed if tool.name in rule.tools]
        peers = (t for t in self.tools.values() if t.right and t.right == tool.right)
        related = {tool.name, *(each.name for each in peers)}
        if tool.right == "write":
            related.add("read_file")
        denied = [r.pattern for r in self.denied if r.pattern and related & {*r.tools}]
        # `Bash(rm *, sudo *)` may mean two patterns, and a denial takes the wider reading.
        denied += [part for each in denied if ", " in each for part in each.split(", ")]
        patterns = None if None in allowed else [*filter(None, allowed)]
        return PatternFilter(self._owner, patterns, denied)

    @cached_property
    def for_delegates(self) -> Rules:
        """The rules that bind the agent's delegates.

        Where a format's coordinators need no tools, one that has nothing but `delegate` hands on
        whatever it is not denied.
        """
        agent = self._agent
        if agent.tools == ("delegate",) and "delegate" in Dialect.of(agent).implicit_tools:
            return Rules(agent.replace(tools=None), self.tools)
        return self

    @cached_property
    def rights(self) -> dict[str, PatternFilter]:
        """The rights that the agent's tools use, each with its filter."""
        rights: dict[str, PatternFilter] = {}
        for right in dict.fromkeys(tool.right for tool in self.usable if tool.right):
            filters = [self.filter_for(tool) for tool in self.usable if tool.right == right]
            allowed = [pattern for each in filters for pattern in each.allowed or ()]
            rights[right] = PatternFilter(self._owner, allowed or None, filters[0].denied)
        return rights
