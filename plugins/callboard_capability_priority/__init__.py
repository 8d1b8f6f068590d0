"""The `capability-priority` strategy: filters by capability and language, sorts by priority."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from callboard import Agent, Query, Ranking, SelectionStrategy, hookimpl


@hookimpl
def callboard_selection_strategies() -> list[SelectionStrategy]:
    """Add the strategy, after the filters."""
    return [SelectionStrategy("capability-priority", _rank, order=40)]


def _rank(ranking: Ranking) -> None:
    query = ranking.query
    if query.capabilities or query.language:
        ranking.drop(partial(_rejection_reason, query))
    # A query with a task and no capability is ordered by the `task` strategy instead.
    if query.capabilities or not query.task:
        ranking.order_by(
            lambda agent: (agent.priority, agent.tier == "built-in", not agent.languages)
        )
        ranking.score(lambda agent: min(max(1 - agent.priority / 100, 0), 1))
        ranking.explain(partial(_reasons, query))


def _rejection_reason(query: Query, agent: Agent) -> str | None:
    if missing := [name for name in query.capabilities if name not in agent.capabilities]:
        return f"lacks the capability {', '.join(missing)}"
    if query.language and agent.languages and query.language not in agent.languages:
        return f"works in {', '.join(agent.languages)}, not {query.language}"
    return None


def _reasons(query: Query, agent: Agent) -> Iterator[str]:
    if query.capabilities:
        yield f"has the capability {', '.join(query.capabilities)}"
    yield f"has priority {agent.priority} ({agent.band})"
    if agent.languages:
        yield f"specialises in {', '.join(agent.languages)}"
    elif query.language:
        yield f"is a polyglot, so it takes {query.language}"
