"""The default team of agents, and its workflows."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from callboard import hookimpl

if TYPE_CHECKING:
    from callboard import Agent, Setting

_HERE = Path(__file__).parent


@hookimpl
def callboard_agents() -> list[Agent | Path]:
    """Register the prompt agents, the Python agents and those of the workflows' steps."""
    from callboard_team.python_agents.declarations import AGENTS
    from callboard_team.step_agents import STEP_AGENTS

    return [_HERE / "agents", *AGENTS, *STEP_AGENTS]


@hookimpl
def callboard_workflows() -> list[Path]:
    """Register `fix-issue`, `design-to-spec` and `test-coverage`."""
    return [_HERE / "workflows"]


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[team]`."""
    from callboard_team.builds.detection import SETTINGS

    return SETTINGS
