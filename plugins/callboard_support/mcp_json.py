"""Reads a project's `.mcp.json`, which defines servers that its agents refer to by name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from callboard.reading import Fields, read_data


def servers(project: Path) -> dict[str, Fields]:
    """Return the table of each server, by name."""
    file = Path(os.path.realpath(project / ".mcp.json"))
    # Trust in the project does not cover a symlink's target outside it.
    if not (file.is_relative_to(project) and os.path.isfile(file)):
        return {}
    document = read_data(file)
    return dict(Fields(document, document.data).table("mcpServers").entries())


def definition(name: str, project: Path) -> dict[str, Any]:
    """Return a server as an entry of `Agent.mcp_servers`, which is empty if it is not defined."""
    if (server := servers(project).get(name)) is None:
        return {}
    return {
        **{key: server.text(key) for key in ("command", "cwd", "url")},
        **{key: _texts(server.table(key)) for key in ("env", "headers")},
        "args": server.texts("args"),
        "transport": "sse" if server.text("type") == "sse" else "http",
    }


def _texts(table: Fields) -> dict[str, str]:
    return {key: table.only(key).text(key) or "" for key in table}
