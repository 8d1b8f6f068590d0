"""Measures a task against every agent of one catalog."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from callboard import Agent, Catalog
from callboard_task.chance import BY_MEANING, BY_WORDS
from callboard_task.lexical import LexicalIndex
from callboard_task.profile import Profile

if TYPE_CHECKING:
    from callboard_task.semantic.index import SemanticIndex
    from callboard_task.semantic.store import VectorStore

_LEXICAL_WEIGHT = 0.22
_RUN_OFF_WEIGHT = 2.0
_COINCIDENCE = 2.0
"""How much more luck there is in a match that rests on one passing word."""


@dataclass(frozen=True)
class Measure:
    """How one task relates to the agents that were asked about."""

    relevance: dict[Agent, float]
    chance: float
    run_off: Callable[[Sequence[Agent]], dict[Agent, float]]
    """Returns what a closer look at a few finalists adds, for those that it can judge."""
    reasons: Callable[[Agent], Iterator[str]]
    shared: Callable[[Agent], set[str]]
    """Returns the words of the task that an agent has."""


class TaskIndex:
    """Words always, and meaning too when there is a model."""

    def __init__(self, catalog: Catalog, store: VectorStore | None) -> None:
        self.catalog = catalog
        self.languages = {language for agent in catalog.entries for language in agent.languages}
        self._rows = {agent: row for row, agent in enumerate(catalog.entries)}
        self._profiles = profiles = [Profile.of(agent) for agent in catalog.entries]
        self.copies = _copies(catalog.entries, profiles)
        self._lexical = LexicalIndex(profiles)
        self._semantic: SemanticIndex | None = None
        if store:
            from callboard_task.semantic import index

            self._semantic = index.SemanticIndex(profiles, store)

    def measure(self, task: str, agents: Sequence[Agent]) -> Measure:
        """Score `agents`, which must be of this catalog."""
        if self._semantic and self._semantic.encoder.reads(task):
            return self._by_meaning(self._semantic, task, agents)
        rows, scores = self._rows, self._lexical.scores(task)

        def reasons(agent: Agent) -> Iterator[str]:
            yield from self._lexical.reasons(task, rows[agent])
            yield from _quoted(self._lexical.nearest_example(task, rows[agent]))

        relevance = {agent: scores[rows[agent]] for agent in agents}
        chance = BY_WORDS.of(task, self._profiles_of(agents))
        if self._lexical.is_coincidence(task, rows[max(agents, key=relevance.__getitem__)]):
            chance *= _COINCIDENCE
        return Measure(relevance, chance, lambda _: {}, reasons, partial(self._shared, task))

    def _by_meaning(self, semantic: SemanticIndex, task: str, agents: Sequence[Agent]) -> Measure:
        rows, vector = self._rows, semantic.encoder.encode(task)
        meaning, wording = semantic.scores(vector), self._lexical.scores(task)

        def run_off(finalists: Sequence[Agent]) -> dict[Agent, float]:
            shares = semantic.run_off(vector, [rows[agent] for agent in finalists])
            return {self.catalog.entries[row]: _RUN_OFF_WEIGHT * n for row, n in shares.items()}

        def reasons(agent: Agent) -> Iterator[str]:
            yield from self._lexical.reasons(task, rows[agent])
            yield f"has a similarity of {meaning[rows[agent]]:.2f} in meaning"
            yield from _quoted(semantic.nearest_example(vector, rows[agent]))

        fused = [
            cosine + _LEXICAL_WEIGHT * bm25 for cosine, bm25 in zip(meaning, wording, strict=True)
        ]
        relevance = {agent: fused[rows[agent]] for agent in agents}
        chance = BY_MEANING.of(task, self._profiles_of(agents))
        leader = rows[max(agents, key=relevance.__getitem__)]
        if self._lexical.is_coincidence(task, leader):
            chance += _LEXICAL_WEIGHT * wording[leader] / _COINCIDENCE
        return Measure(relevance, chance, run_off, reasons, partial(self._shared, task))

    def _shared(self, task: str, agent: Agent) -> set[str]:
        return self._lexical.shared(task, self._rows[agent])

    def _profiles_of(self, agents: Sequence[Agent]) -> list[Profile]:
        return [self._profiles[self._rows[agent]] for agent in agents]


def _copies(agents: Sequence[Agent], profiles: Sequence[Profile]) -> list[list[Agent]]:
    """Group the agents that have equal descriptions and instructions."""
    groups = defaultdict(list)
    for agent, profile in zip(agents, profiles, strict=True):
        if profile.description or profile.instructions:
            groups[profile.description, profile.instructions].append(agent)
    return [group for group in groups.values() if len(group) > 1]


def _quoted(example: str | None) -> list[str]:
    return [f"its nearest example is {example!r}"] if example else []
