"""Agents that run elsewhere: on an A2A, MCP or LangGraph server, or in a graph's own Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

from callboard import RemoteProvider, Runner, TrustRule, hookimpl

if TYPE_CHECKING:
    from callboard import Setting


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[remote]`."""
    from callboard_remote.options import SETTINGS

    return SETTINGS


@hookimpl
def callboard_catalog_providers() -> list[RemoteProvider]:
    """Add the types of `[[sources]]`."""
    return [
        RemoteProvider("a2a", f"{__name__}.a2a.listing:fetch"),
        RemoteProvider("langgraph", f"{__name__}.langgraph.server:fetch"),
        RemoteProvider("mcp", f"{__name__}.mcp:fetch"),
    ]


@hookimpl
def callboard_runners() -> list[Runner]:
    """Add a runner for each, which also runs the cards and the graphs that files name."""
    return [
        Runner("a2a", f"{__name__}.a2a.runner:run"),
        Runner("langgraph", f"{__name__}.langgraph.runner:run"),
        Runner("mcp", f"{__name__}.mcp:run"),
    ]


@hookimpl
def callboard_trust_rules() -> list[TrustRule]:
    """Have `callboard trust` ask about those cards and graphs."""
    return [TrustRule("remote", f"{__name__}.needs:needs")]
