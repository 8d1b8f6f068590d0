"""The services `tools` and `web-search`: what a model may call, within the run's grant."""

from __future__ import annotations

from callboard import Service, TrustRule, hookimpl


@hookimpl
def callboard_services() -> list[Service]:
    """Add the services, each imported when an agent first uses it."""
    return [
        Service("tools", f"{__name__}.toolbox:Toolbox", check=f"{__name__}.options:Options.read"),
        Service("web-search", f"{__name__}.search:WebSearch"),
    ]


@hookimpl
def callboard_trust_rules() -> list[TrustRule]:
    """Have `callboard trust` ask about the MCP servers that the project's agents name."""
    return [TrustRule("mcp-servers", f"{__name__}.servers.entry:needs")]
