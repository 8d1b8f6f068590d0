"""The view for `callboard update`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from callboard import Report
from callboard_renderers.blocks import Block, Heading, Lines, Table


def update(report: Report) -> Iterator[Block]:
    """Show each source's commit, then wider rights, then added, removed and changed agents."""
    data = report.data
    yield Lines([(_move(source), None) for source in data["sources"]])
    if data["rights"]:
        yield Heading("Wider rights")
        yield Lines([(line, "warning") for each in data["rights"] for line in _widening(each)])
    if data["added"]:
        yield Heading("Added")
        yield Table((), [[each["agent"], _powers(each)] for each in data["added"]])
    if data["removed"]:
        yield Heading("Removed")
        yield Lines([(each["agent"], None) for each in data["removed"]])
    if data["changed"]:
        yield Heading("Changed")
        yield Table((), [[each["agent"], ", ".join(each["keys"])] for each in data["changed"]])


def _move(source: Mapping[str, Any]) -> str:
    name, old, new = f"{source['id']} ({source['rev']})", source["old"], source["new"]
    if old == new:
        return f"{name} is up to date at {new[:12]}."
    return (
        f"{name} moved from {old[:12]} to {new[:12]}." if old else f"{name} is now at {new[:12]}."
    )


def _widening(change: Mapping[str, Any]) -> list[str]:
    gained = [f"gains {', '.join(change['gained'])}"] if change["gained"] else []
    return [f"{change['agent']} {what}" for what in (*gained, *change["loosened"])]


def _powers(agent: Mapping[str, Any]) -> str:
    rights = f"can {', '.join(agent['rights'])}" if agent["rights"] else "has no rights"
    servers = ", ".join(agent["mcp_servers"])
    return f"{rights}; MCP servers: {servers}" if servers else rights
