"""The default team of agents, and the workflows that put it to work."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from callboard import hookimpl

if TYPE_CHECKING:
    from callboard import Agent, Setting

_HERE = Path(__file__).parent


@hookimpl
def callboard_agents() -> list[Agent | Path]:
    """Add the agents that are prompts, and those that are code."""
    from callboard_team.coded import AGENTS

    return [_HERE / "agents", *AGENTS]


@hookimpl
def callboard_workflows() -> list[Path]:
    """Add `fix-issue`, `design-to-spec` and `test-coverage`."""
    return [_HERE / "workflows"]


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[team]`."""
    from callboard_team.builds import SETTINGS

    return SETTINGS
