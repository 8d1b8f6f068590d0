"""The MCP servers that an editor can add to an agent, as the project has defined them already."""

from __future__ import annotations

from pathlib import Path

from callboard import Agent, Dialect, ValidationError
from callboard_support import mcp_json


def server_templates(project: Path, agent: Agent | None) -> list[str]:
    """Return the servers' names. Their definitions may hold secrets, and stay in their files."""
    if agent and agent.path and Dialect.of(agent).layout == "folder":
        # A blueprint refers to the shared servers beside the folder of blueprints.
        shared = Path(agent.path).parent.parent.parent / "mcp-servers"
        return sorted(file.parent.name for file in shared.glob("*/mcp-server.json"))
    try:
        return sorted(mcp_json.servers(project))
    except ValidationError as error:
        message = f"The project's .mcp.json cannot be read. {error.message}"
        raise ValidationError(message, fix=error.fix) from error
