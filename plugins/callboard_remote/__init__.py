"""Agents that run elsewhere: on an A2A, MCP or LangGraph server, or in a local graph's process."""

from __future__ import annotations

import callboard
from callboard import RemoteProvider, RightsRule, Setting, hookimpl

SETTINGS = [Setting.text("python", "the path of the Python that runs local graphs")]


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[remote]`."""
    return SETTINGS


@hookimpl
def callboard_catalog_providers() -> list[RemoteProvider]:
    """Register the types of `[[sources]]`."""
    return [
        RemoteProvider("a2a", f"{__name__}.a2a.discovery:fetch"),
        RemoteProvider("langgraph", f"{__name__}.langgraph.server:fetch"),
        RemoteProvider("mcp", f"{__name__}.mcp:fetch"),
    ]


@hookimpl
def callboard_runners() -> list[callboard.Runner]:
    """Register a runner for each type. They also run the cards and graphs that files name."""
    return [
        callboard.Runner("a2a", f"{__name__}.a2a.runner:run"),
        callboard.Runner("langgraph", f"{__name__}.langgraph.runner:run"),
        callboard.Runner("mcp", f"{__name__}.mcp:run"),
    ]


@hookimpl
def callboard_trust_rules() -> list[callboard.TrustRule]:
    """Make `callboard trust` ask about the cards and graphs that files name."""
    return [callboard.TrustRule("remote", f"{__name__}.trust:requirements")]


@hookimpl
def callboard_rights_rules() -> list[RightsRule]:
    """Say that an A2A agent touches nothing on this machine but the network."""
    return [RightsRule("a2a", lambda agent, environment: ["net"])]
