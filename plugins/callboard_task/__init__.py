"""The `task` strategy: ranks agents by how well they match a sentence. A model may then judge."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from callboard import Ranking, SelectionStrategy, hookimpl, lazy_agent

if TYPE_CHECKING:
    from callboard import Agent, Setting
    from callboard_task.strategy import TaskStrategy


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[task]`."""
    from callboard_support.settings import settings_of
    from callboard_task.options import Options

    return settings_of(Options)


@hookimpl
def callboard_agents() -> list[Agent]:
    """Add the agent behind `--judge`."""
    does = "Pick the agent for a task from a shortlist."
    return [lazy_agent(f"{__name__}.judge:routing_judge", description=does, machinery=True)]


@hookimpl
def callboard_selection_strategies() -> list[SelectionStrategy]:
    """Add the strategy, which loads nothing until a task is ranked."""
    strategy: TaskStrategy | None = None
    loading = threading.Lock()

    def apply(ranking: Ranking) -> None:
        nonlocal strategy
        if ranking.query.task and ranking.agents:
            from callboard_task.strategy import TaskStrategy

            with loading:
                strategy = strategy or TaskStrategy(ranking.environment)
            strategy.apply(ranking, ranking.query.task)

    return [SelectionStrategy("task", apply, order=60)]
