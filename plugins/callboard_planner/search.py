"""Beam search for the paths that meet a task's goals."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Any

from callboard import Agent
from callboard_planner.goals import Goal
from callboard_planner.wiring import wire, wire_path

Path = tuple[Agent, ...]

_AGENTS_PER_GOAL = 8
_BRIDGES = 24
_NARROWEST_BEAM = 24
_STEP_COST = 0.02
_OUT_OF_ORDER = 0.7
# An agent's merit for the task also decides among the agents that have a wanted capability.
_TIE_BREAK = 0.2


@dataclass
class Search:
    """The search for one task. `finishers`, where given, are the agents that may end a path."""

    goals: Sequence[Goal]
    agents: Sequence[Agent]
    input: Mapping[str, Any]
    finishers: Sequence[Agent] | None = None

    def paths(self, max_steps: int, beam: int) -> list[Path]:
        """Return the whole paths that were met on the way, best first."""
        hopefuls = self._hopefuls()
        frontier: list[Path] = [()]
        found: list[Path] = []
        for _ in range(max_steps):
            longer = [(*path, a) for path in frontier for a in hopefuls if a not in path]
            sound = [path for path in longer if self._is_sound(path)]
            found += filter(self._is_whole, sound)
            frontier = heapq.nlargest(max(beam, _NARROWEST_BEAM), sound, key=self._promise)
        return sorted(found, key=self.score, reverse=True)

    def score(self, path: Path) -> float:
        """Score a path from 0 to 1: goals met, in order, with inputs that fit, in few steps."""
        duties = self.duties(path)
        score = fmean(self._merit(goal, duties.get(goal)) for goal in self.goals)
        for kind in ("part", "capability"):  # Each kind has an order of its own.
            places = [path.index(agent) for goal, agent in duties.items() if goal.kind == kind]
            score *= _OUT_OF_ORDER ** sum(first > second for first, second in pairwise(places))
        score *= fmean(each.fit for each in wire_path(path, self.input))
        return max(0.0, score - _STEP_COST * (len(path) - 1))

    def duties(self, path: Path) -> dict[Goal, Agent]:
        """Return the agent of the path that would see to each goal, where one would."""
        return {
            goal: max(able, key=self._by_merit(goal))
            for goal in self.goals
            if (able := [agent for agent in path if agent in goal.merit])
        }

    def _promise(self, path: Path) -> float:
        """Score the start of a path, less for each goal that it has jumped over."""
        done = list(self.duties(path))
        skipped = sum(
            goal.best is not None and goal not in done and goal.kind == later.kind
            for index, later in enumerate(self.goals)
            if later in done
            for goal in self.goals[:index]
        )
        return self.score(path) * _OUT_OF_ORDER**skipped

    def _by_merit(self, goal: Goal) -> Callable[[Agent], float]:
        return lambda agent: self._merit(goal, agent)

    def _merit(self, goal: Goal, agent: Agent | None) -> float:
        if agent is None:
            return 0.0
        if goal.kind == "part":
            return goal.merit[agent]
        relevance = max(g.merit.get(agent, 0.0) for g in self.goals if g.kind == "part")
        return 1 - _TIE_BREAK + _TIE_BREAK * relevance

    def _hopefuls(self) -> list[Agent]:
        """Return the leaders for each goal, and agents that might supply what those lack."""
        leaders = [
            agent
            for goal in self.goals
            for agent in heapq.nlargest(_AGENTS_PER_GOAL, goal.merit, key=self._by_merit(goal))
        ]
        needy = [agent for agent in leaders if self._is_needy(agent)]
        bridges = [
            agent
            for agent in self.agents
            if any(not wire(leader, agent, self.input).lacking for leader in needy)
        ]
        return list(dict.fromkeys([*leaders, *bridges[:_BRIDGES]] or self.agents[:_BRIDGES]))

    def _is_needy(self, agent: Agent) -> bool:
        return bool(wire(agent, None, self.input).lacking)

    def _is_sound(self, path: Path) -> bool:
        """Say whether every agent can start, and all but the last are there for a reason."""
        if any(each.lacking for each in wire_path(path, self.input)):
            return False
        busy = self.duties(path).values()
        return all(agent in busy or self._is_needy(after) for agent, after in pairwise(path))

    def _is_whole(self, path: Path) -> bool:
        if self.finishers is not None:
            return path[-1] in self.finishers
        return len(path) == 1 or path[-1] in self.duties(path).values()
