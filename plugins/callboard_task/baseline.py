"""Estimates the relevance that an unrelated task reaches by chance. `fit` is relative to it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from callboard_task.relevance import Pool


@dataclass(frozen=True)
class Baseline:
    """Coefficients of the baseline, which rises with the log of the catalog's size.

    It is also higher for short tasks. A fixed threshold would reject valid tasks in a small
    catalog, or accept small talk in a large one.
    """

    floor: float
    agents: float
    examples: float
    instructions: float
    brevity: float

    def level_for(self, content_words: Iterable[str], pool: Pool) -> float:
        """Return the baseline for a task with these words, among a pool of agents."""
        level = (
            self.floor
            + self.agents * math.log(len(pool.agents))
            + self.examples * _coverage(pool.examples, len(pool.agents))
            + self.instructions * math.log1p(pool.openings)
        )
        return level * math.pow(len(set(content_words)) or 1, -self.brevity)


def _coverage(examples: int, agents: int) -> float:
    """Return how much the examples raise the baseline.

    The first fifty bring the everyday words that any task has. More count as far as each agent has
    ten: fewer leave out most of the ways to ask, so a valid task often resembles none of them.
    """
    first = math.log1p(min(examples, 50))
    return first + (math.log1p(examples) - first) * min(examples / agents / 10, 1) ** 2


# Fitted on the tuning half of benchmarks/routing.py, on catalogs of 3 to 223 agents.
LEXICAL = Baseline(floor=0.037, agents=0.024, examples=0.085, instructions=0.115, brevity=0.25)
SEMANTIC = Baseline(floor=0.122, agents=0.031, examples=0.022, instructions=0.009, brevity=0.1)
