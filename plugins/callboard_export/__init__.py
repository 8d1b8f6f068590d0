"""`callboard export`: writes agents in other tools' formats, and never widens their rights."""

from __future__ import annotations

from typing import TYPE_CHECKING

from callboard import Command, hookimpl

if TYPE_CHECKING:
    from callboard import AgentWriter


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard export`."""
    return [
        Command("export", "Write agents in other tools' formats.", f"{__name__}.command:command")
    ]


@hookimpl
def callboard_agent_writers() -> list[AgentWriter]:
    """Add a writer for each tool."""
    from callboard_export.writers import (
        claude,
        codex,
        copilot,
        cursor,
        gemini,
        kiro,
        opencode,
        skills,
    )

    return [
        each.WRITER for each in (claude, copilot, opencode, gemini, codex, cursor, kiro, skills)
    ]
