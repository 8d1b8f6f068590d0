"""Cursor's subagents, whose only restriction is `readonly`. That also takes away every MCP tool."""

from __future__ import annotations

from callboard import AgentCopy, AgentWriter
from callboard_export.narrowing import MCP
from callboard_export.writers import skills
from callboard_export.writers.header import markdown, take
from callboard_export.writers.models import recognize
from callboard_support.builtin_tools import SHELL, WRITE


def write(copy: AgentCopy) -> str:
    """Return the text of a subagent's file."""
    header = {
        "name": copy.name,
        "description": copy.description,
        "model": copy.model,
        "readonly": True if copy.denied_tools else None,
        "is_background": take(copy, "is_background", bool) or take(copy, "background", bool),
    }
    return markdown(header, copy.instructions)


WRITER = AgentWriter(
    "cursor",
    ".cursor/agents/{name}.md",
    write,
    keys=["denied_tools"],
    tools={"changes": (*WRITE, *SHELL, MCP)},
    model=lambda name: model.id if (model := recognize(name)) else None,
    skills=skills.writer("cursor", ".cursor"),
)
