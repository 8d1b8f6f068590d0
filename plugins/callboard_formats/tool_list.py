"""Builds an agent's tools, for the formats that grant them in groups."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from callboard import Diagnostic
from callboard.reading import Fields


@dataclass
class ToolList:
    """The tools that an agent is allowed and denied, and its own servers. It starts with none."""

    allowed: list[str] = field(default_factory=list)
    denied: list[str] = field(default_factory=list)
    servers: dict[str, dict[str, Any]] = field(default_factory=dict)

    def allow(self, tools: Iterable[str], patterns: Sequence[str] | None = None) -> None:
        """Allow tools, altogether or for some patterns."""
        self.allowed += _rules(tools, patterns)

    def deny(self, tools: Iterable[str], patterns: Sequence[str] | None = None) -> None:
        """Deny tools, altogether or for some patterns."""
        self.denied += _rules(tools, patterns)

    def confine(self, tools: Sequence[str], patterns: Sequence[str]) -> None:
        """Keep those of the tools that are allowed, but only for some patterns."""
        held = [tool for tool in tools if tool in self.allowed]
        self.allowed = [tool for tool in self.allowed if tool not in held]
        self.allow(held, patterns)

    def serve(self, name: str, server: dict[str, Any]) -> None:
        """Add an MCP server, and allow its tools."""
        self.servers[name] = server
        self.allowed.append(f"{name}/*")

    def agent_fields(self) -> dict[str, Any]:
        """Return the arguments of `Agent`."""
        return {"tools": self.allowed, "denied_tools": self.denied, "mcp_servers": self.servers}


def note_narrowed(fields: Fields, key: str, consequence: str) -> None:
    """Record that a restriction has no equal in Callboard, so that a stricter one stands in."""
    message = f"Callboard cannot express this '{key}', so {consequence}."
    note = Diagnostic("note", "narrowed", message, None, fields.document.path, fields.line(key))
    fields.document.diagnostics.append(note)


def _rules(tools: Iterable[str], patterns: Sequence[str] | None) -> list[str]:
    return [*tools] if patterns is None else [f"{t}({p})" for t in tools for p in patterns]
