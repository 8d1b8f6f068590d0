"""Applies the index to a ranking."""

from __future__ import annotations

import threading
from collections.abc import Iterator

from callboard import Agent, Catalog, Environment, Ranking
from callboard_task.contest import Contest
from callboard_task.index import TaskIndex
from callboard_task.languages import named_languages
from callboard_task.options import Options
from callboard_task.semantic.loading import open_store

# What is asked comes first; the rest of a long task is pasted code or logs.
_TASK_CHARACTERS = 4000


class TaskStrategy:
    """One board's model, and the index of its latest catalog."""

    def __init__(self, environment: Environment) -> None:
        options = Options.read(environment)
        self._store, problems = open_store(options, environment)
        self._diagnostics = [*options.diagnostics, *problems]
        self._min_fit = options.min_fit
        self._index: TaskIndex | None = None
        self._indexing = threading.Lock()

    def apply(self, ranking: Ranking, task: str) -> None:
        """Order the agents by relevance, and judge whether any fits."""
        for diagnostic in self._diagnostics:
            ranking.report(diagnostic)
        contest = self._contest(ranking, task[:_TASK_CHARACTERS])
        if contest.dropped:
            ranking.drop(contest.dropped.get)
        ranking.order_by(contest.order)
        ranking.explain(contest.reasons)
        if ranking.query.capabilities:
            # Whoever has the capability is a match, and priority may put a less relevant one first.
            ranking.fit = contest.score(ranking.ranked()[0])
            return
        ranking.fit = max(map(contest.score, contest.places), default=0.0)
        ranking.matched = ranking.matched and ranking.fit >= self._min_fit
        ranking.score(contest.score)
        ranking.explain(lambda agent: _margin(contest, agent))

    def _contest(self, ranking: Ranking, task: str) -> Contest:
        index, query = self._index_of(ranking.catalog), ranking.query
        named = {query.language} if query.language else named_languages(task, index.languages)
        contest = Contest(index.measure(task, ranking.agents), frozenset(named))
        if query.capabilities:
            # Priority has the first say here, and would hand Rust to a C# specialist.
            contest.drop_wrong_languages()
        contest.weigh_languages()
        contest.merge(index.copies)
        contest.settle()
        return contest

    def _index_of(self, catalog: Catalog) -> TaskIndex:
        with self._indexing:
            if self._index is None or self._index.catalog is not catalog:
                self._index = TaskIndex(catalog, self._store)
            return self._index


def _margin(contest: Contest, agent: Agent) -> Iterator[str]:
    if contest.places.get(agent) != 0:
        return
    if len(contest.places) == 1:
        yield "no other agent matches"
    else:
        second = list(contest.places)[1]
        yield f"leads {second.id} by {contest.score(agent) - contest.score(second):.3f}"
