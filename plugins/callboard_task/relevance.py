"""The agents that compete for a task, and the relevance of each.

Both are kept as lists, because to visit a thousand `Agent` objects takes longer than to score them.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, MutableMapping, Sequence

from callboard import Agent
from callboard_task.agent_text import AgentText

_REMOVED = -1.0


class Pool:
    """The agents that earlier strategies have left. It is the same for most tasks.

    Attributes:
        agents: The agents.
        places: Each one's place among them.
        rows: Their rows in the index.
        priorities: Their priorities.
        examples: How many examples they have between them.
        openings: How much of their instructions is searched, counted in full openings.
    """

    def __init__(self, agents: Sequence[Agent], rows: list[int], texts: list[AgentText]) -> None:
        self.agents = tuple(agents)
        self.places = {agent: place for place, agent in enumerate(agents)}
        self.rows = rows
        self.priorities = [agent.priority for agent in agents]
        self.examples = sum(len(texts[row].examples) for row in rows)
        self.openings = sum(texts[row].opening_fill for row in rows)


class Relevance(MutableMapping[Agent, float]):
    """The relevance of a pool's agents to one task, which is never negative."""

    def __init__(self, pool: Pool, scores: list[float]) -> None:
        self.pool = pool
        self.scores = scores
        """In the order of the pool's agents."""

    def __getitem__(self, agent: Agent) -> float:
        if (score := self.scores[self.pool.places[agent]]) == _REMOVED:
            raise KeyError(agent)
        return score

    def __setitem__(self, agent: Agent, score: float) -> None:
        self.scores[self.pool.places[agent]] = score

    def __delitem__(self, agent: Agent) -> None:
        self[agent] = _REMOVED

    def __iter__(self) -> Iterator[Agent]:
        pairs = zip(self.pool.agents, self.scores, strict=True)
        return (agent for agent, score in pairs if score != _REMOVED)

    def __len__(self) -> int:
        return len(self.scores) - self.scores.count(_REMOVED)

    def best(self, count: int) -> list[Agent]:
        """Return the most relevant agents, best first, without any whose relevance is 0."""
        places = heapq.nlargest(count, range(len(self.scores)), key=self.scores.__getitem__)
        return [self.pool.agents[place] for place in places if self.scores[place] > 0]
