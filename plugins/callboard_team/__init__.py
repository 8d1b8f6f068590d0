"""The default team of agents, and the workflows that put it to work."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from callboard import hookimpl

_HERE = Path(__file__).parent


@hookimpl
def callboard_agents() -> list[Callable[..., Any] | Path]:
    """Add the agents that are prompts, and those that are code."""
    from callboard_team.coded import AGENTS

    return [_HERE / "agents", *AGENTS]


@hookimpl
def callboard_workflows() -> list[Path]:
    """Add `fix-issue`, `design-to-spec` and `test-coverage`."""
    return [_HERE / "workflows"]
