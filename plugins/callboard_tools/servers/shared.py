"""The MCP servers that a project defines once, in `.mcp.json`, for its agents to name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from callboard.reading import Fields, read_data

FILE = ".mcp.json"


def definition(name: str, project: Path) -> dict[str, Any]:
    """Return a server as a descriptor would hold it, or nothing if the project lacks it."""
    file = Path(os.path.realpath(project / FILE))
    # A link that leads outside names a place that nobody has trusted.
    if not (file.is_relative_to(project) and os.path.isfile(file)):
        return {}
    document = read_data(file)
    servers = dict(Fields(document, document.data).table("mcpServers").entries())
    if (server := servers.get(name)) is None:
        return {}
    return {
        **{key: server.text(key) for key in ("command", "cwd", "url")},
        **{key: _texts(server.table(key)) for key in ("env", "headers")},
        "args": server.texts("args"),
        "transport": "sse" if server.text("type") == "sse" else "http",
    }


def _texts(table: Fields) -> dict[str, str]:
    return {key: table.only(key).text(key) or "" for key in table}
