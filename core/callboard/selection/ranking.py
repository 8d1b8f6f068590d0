"""The interface for selection strategies: `SelectionStrategy` and the `Ranking` it changes."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from callboard.catalog.agent import Agent
from callboard.catalog.catalog import Catalog
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.plugin.manager import Hook
from callboard.selection.judging import Judge
from callboard.selection.query import Query


@dataclass(frozen=True)
class SelectionStrategy:
    """One stage of the pipeline. The same catalog and query must give the same result.

    Attributes:
        name: Its name in `[selection] pipeline` and in rejections.
        apply: A function that changes a `Ranking` in place, or its `module:name` to import lazily.
            If it raises, its changes are discarded and the selection goes on.
        order: Its position when the settings name no pipeline, lowest first. The filters have
            10 to 30, `capability-priority` 40 and `task` 60.
    """

    name: str
    apply: Callable[[Ranking], None] | str
    order: int = 50


STRATEGIES = Hook.of("callboard_selection_strategies", SelectionStrategy)


class Ranking:
    """A selection in progress. Each strategy may drop, order, score and explain agents.

    Attributes:
        query: What was asked.
        catalog: The same object until the catalog changes, so it can be the key of a cached index.
        environment: The board's settings and folders.
        agents: The agents not yet dropped, in the catalog's order.
        fit: How well the best agent fits the task, from 0 to 1, once a strategy has set it.
        matched: Set it to False when nothing fits. The fallback is then chosen, and the agents
            remain as candidates.
    """

    def __init__(
        self, query: Query, catalog: Catalog, agents: Sequence[Agent], environment: Environment
    ) -> None:
        self.query = query
        self.catalog = catalog
        self.environment = environment
        self.agents = agents
        self.fit: float | None = None
        self.matched = True

        self._strategy = ""
        self._dropped: tuple[tuple[str, list[tuple[Agent, str]]], ...] = ()
        self._keys: tuple[list[Any], ...] = ()
        self._explainers: tuple[tuple[str, Callable[[Agent], Iterable[str]]], ...] = ()
        self._scorer: tuple[str, Callable[[Agent], float]] | None = None
        self._diagnostics: tuple[Diagnostic, ...] = ()
        self._judge: Judge | None = None

    def drop(self, objection: Callable[[Agent], str | None]) -> None:
        """Drop agents.

        Args:
            objection: Returns why to drop an agent, such as "is inactive", or None to keep it.
        """
        verdicts = [objection(agent) for agent in self.agents]
        if any(verdicts):
            pairs = zip(self.agents, verdicts, strict=True)
            self._dropped += ((self._strategy, [(agent, why) for agent, why in pairs if why]),)
            kept = [index for index, why in enumerate(verdicts) if not why]
            self.agents = [self.agents[index] for index in kept]
            self._keys = tuple([column[index] for index in kept] for column in self._keys)

    def order_by(self, key: Callable[[Agent], Any] | Sequence[Any]) -> None:
        """Add a sort key, which breaks the ties that earlier keys leave.

        Args:
            key: Returns a comparable value for an agent. Lower values come first. It may also be
                the values themselves, one for each of `agents` and in that order.
        """
        column = [*map(key, self.agents)] if callable(key) else [*key]
        if len(column) != len(self.agents):
            raise ValueError(f"order_by got {len(column)} values for {len(self.agents)} agents.")
        min(column, default=None)  # Keys that cannot be compared fail here, in their strategy.
        self._keys += (column,)

    def explain(self, reasons: Callable[[Agent], Iterable[str]]) -> None:
        """Add reasons for the agents' ranks.

        Args:
            reasons: Returns clauses such as "has the tag review". It is called later, and only for
                the agents that are shown.
        """
        self._explainers += ((self._strategy, reasons),)

    def score(self, scorer: Callable[[Agent], float]) -> None:
        """Set the score that is shown with each candidate. It does not affect the order.

        Args:
            scorer: Returns a number from 0 to 1. It replaces any earlier scorer.
        """
        self._scorer = self._strategy, scorer

    def report(self, diagnostic: Diagnostic) -> None:
        """Add a diagnostic to the resulting `Choice`."""
        self._diagnostics += (diagnostic,)

    def offer_judge(self, agent: str, *, by_default: bool = False) -> None:
        """Name the agent that picks among the first candidates when `--judge` asks for that.

        Args:
            agent: Its id. It gets the task, and `candidates`, each with `id`, `description` and
                `examples`. It returns `agent`, which is one of those ids or None, and `reason`.
            by_default: Have it judge unless the caller says not to.
        """
        self._judge = Judge(agent, by_default)

    def ranked(self, limit: int | None = None) -> list[Agent]:
        """Return the remaining agents, best first by the keys so far, then by id.

        Args:
            limit: The most to return. The first few cost much less than all of them.
        """
        places: Sequence[int] = range(len(self.agents))
        if limit and self._keys and limit < len(places):
            # An agent whose first key is worse than that many others' is out of the running.
            cutoff = heapq.nsmallest(limit, self._keys[0])[-1]
            places = [place for place, key in enumerate(self._keys[0]) if not cutoff < key]
        columns = [[column[place] for place in places] for column in self._keys]
        ids = [self.agents[place].id for place in places]
        rows = sorted(zip(*columns, ids, places, strict=True))
        return [self.agents[row[-1]] for row in rows[:limit]]
