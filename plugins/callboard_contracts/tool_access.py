"""The tools that an agent may use, by Callboard's names. The `tools` plugin works them out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from callboard import Agent
from callboard.services import ServiceKey


class Patterns(NamedTuple):
    """What a tool may be used on. With `allowed` None, on anything that is not denied."""

    allowed: Sequence[str] | None = None
    denied: Sequence[str] = ()


class McpTool(NamedTuple):
    """A tool of an MCP server, or with `*` all of them."""

    server: str
    tool: str


@dataclass(frozen=True, kw_only=True)
class ToolAccess:
    """All that an agent may use, under its own restrictions and the settings'.

    Attributes:
        built_in: The built-in tools that it may use. Its delegates are patterns on `delegate`.
        is_open: Whether it may also use whatever else its host offers and does not deny.
        mcp_tools: The MCP tools that it names or brings, where no denial could touch them.
        denied_mcp_tools: The MCP tools that it is denied.
        other_tools: The other entries of its list, as they are written.
        denied_other_tools: The other entries of its denials.
        servers: Its MCP servers, with each placeholder as `${VARIABLE}`.
    """

    built_in: Mapping[str, Patterns]
    is_open: bool
    mcp_tools: Sequence[McpTool]
    denied_mcp_tools: Sequence[McpTool]
    other_tools: Sequence[str]
    denied_other_tools: Sequence[str]
    servers: Mapping[str, Mapping[str, Any]]


class ToolAccessService(Protocol):
    """Reads agents' restrictions as a run would, without running anything."""

    def of(self, agent: Agent) -> ToolAccess:
        """Return what an agent may use."""

    def meaning(self, name: str) -> Sequence[str]:
        """Return the built-in tools that a name in a tool list would allow."""


TOOL_ACCESS = ServiceKey[ToolAccessService]("callboard.tool-access")
