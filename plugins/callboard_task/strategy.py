"""The `task` strategy: applies a task's scores to a `Ranking`."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import replace

from callboard import Agent, Catalog, Diagnostic, Environment, Ranking
from callboard_task.index import TaskIndex, TaskScores
from callboard_task.languages import named_languages
from callboard_task.options import TASK_CHARACTERS, read_options
from callboard_task.segment_store import SegmentStore
from callboard_task.semantic.loading import open_store
from callboard_task.tie_breaking import TieBreaker

_JUDGE = "task:routing-judge"


class TaskStrategy:
    """Holds one board's embedding model, and the index of its latest catalog."""

    def __init__(self, environment: Environment) -> None:
        self._diagnostics: list[Diagnostic] = []
        options = read_options(environment, self._diagnostics.append)
        self._segments = SegmentStore(environment)
        self._vectors = open_store(options, environment, self._diagnostics.append)
        self._min_fit = options.min_fit
        self._judges = options.judge
        self._index: TaskIndex | None = None
        self._indexing = threading.Lock()

    def apply(self, ranking: Ranking, task: str) -> None:
        """Order the agents by relevance, and judge whether any fits."""
        for diagnostic in self._diagnostics:
            ranking.report(replace(diagnostic, level="warning", plugin="task"))
        ranking.offer_judge(_JUDGE, by_default=self._judges)
        ties = self._break_ties(ranking, task[:TASK_CHARACTERS])
        for keys in ties.sort_keys():
            ranking.order_by(keys)
        if ties.dropped:
            ranking.drop(ties.dropped.get)
        ranking.explain(ties.reasons)
        if ranking.query.capabilities:
            # Any agent with the capability matches, and priority may outrank relevance.
            ranking.fit = ties.score(ranking.ranked(1)[0])
            return
        ranking.fit = max(map(ties.score, ties.positions), default=0.0)
        ranking.matched = ranking.matched and ranking.fit >= self._min_fit
        ranking.score(ties.score)
        ranking.explain(lambda agent: _margin(ties, agent))

    def _break_ties(self, ranking: Ranking, task: str) -> TieBreaker:
        index, query = self._index_of(ranking.catalog), ranking.query
        named = {query.language} if query.language else named_languages(task, index.languages)
        ties = TieBreaker(TaskScores(index, task, ranking.agents), frozenset(named))
        if query.capabilities:
            # Priority sorts first here, and would give a Rust task to a C# specialist.
            ties.drop_wrong_languages()
        ties.weigh_languages()
        ties.merge_duplicates(index.duplicates)
        ties.order_finalists()
        return ties

    def _index_of(self, catalog: Catalog) -> TaskIndex:
        with self._indexing:
            if self._index is None or self._index.catalog is not catalog:
                self._index = TaskIndex(catalog, self._segments, self._vectors, self._index)
            return self._index


def _margin(ties: TieBreaker, agent: Agent) -> Iterator[str]:
    if ties.positions.get(agent) != 0:
        return
    if len(ties.positions) == 1:
        yield "no other agent matches"
    else:
        second = list(ties.positions)[1]
        yield f"leads {second.id} by {ties.score(agent) - ties.score(second):.3f}"
