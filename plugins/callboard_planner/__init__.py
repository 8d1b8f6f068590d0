"""A scout, a validator and an executor of paths of agents, and `callboard plan`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import callboard
from callboard import hookimpl

if TYPE_CHECKING:
    from callboard import Command, WorkflowRule


@hookimpl
def callboard_agents() -> list[Callable[..., Any]]:
    """Add the three agents."""
    from callboard_planner.agents import executor, scout, validator

    return [scout, validator, executor]


@hookimpl
def callboard_workflow_rules() -> list[WorkflowRule]:
    """Check the scopes of scouts and executors."""
    return [
        callboard.WorkflowRule(name, f"callboard_planner.rules:check_{name}", (f"planner:{name}",))
        for name in ("scout", "executor")
    ]


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard plan`."""
    help = "Plan a path of agents for a task, and print it as a workflow file."
    return [callboard.Command("plan", help, "callboard_planner.command:command")]
