"""The relevance that an unrelated task reaches by luck, against which `fit` is judged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from callboard_task.profile import Profile
from callboard_task.words import content_words


@dataclass(frozen=True)
class Chance:
    """Luck grows with the logarithm of how much text is on offer, and favours short tasks.

    A fixed threshold would refuse a small catalog's tasks, or let a large one take small talk.
    """

    floor: float
    agents: float
    examples: float
    instructions: float
    brevity: float

    def of(self, task: str, profiles: Sequence[Profile]) -> float:
        """Return the level for a task among these agents."""
        level = (
            self.floor
            + self.agents * math.log(len(profiles))
            + self.examples * math.log1p(sum(len(each.examples) for each in profiles))
            + self.instructions * math.log1p(sum(each.opening_fullness for each in profiles))
        )
        return level * math.pow(len(set(content_words(task))) or 1, -self.brevity)


# Fitted on the tuning half of benchmarks/routing.py, on catalogs of 3 to 223 agents.
BY_WORDS = Chance(floor=0.037, agents=0.024, examples=0.085, instructions=0.115, brevity=0.25)
BY_MEANING = Chance(floor=0.122, agents=0.031, examples=0.022, instructions=0.009, brevity=0.1)
