"""Indexes a catalog, and scores a task against it by combining words and embeddings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from callboard import Agent, Catalog
from callboard_task import baseline
from callboard_task.agent_text import AgentText
from callboard_task.lexical import LexicalIndex, LexicalMatch
from callboard_task.relevance import Pool, Relevance
from callboard_task.words import words

if TYPE_CHECKING:
    from callboard_task.segment_store import SegmentStore
    from callboard_task.semantic.index import SemanticIndex
    from callboard_task.semantic.store import VectorStore

_LEXICAL_WEIGHT = 0.22
_RERANK_WEIGHT = 2.0
_INCIDENTAL_PENALTY = 2.0
"""One incidental word in common is weak evidence, so it counts half."""
_EXAMPLES_DISCOUNT = 0.8
"""Examples give an agent more words to match by chance, and this evens the odds."""


class TaskIndex:
    """A catalog's lexical index, and its semantic index if there is an embedding model.

    What has not changed is taken over from the `previous` index.
    """

    def __init__(
        self,
        catalog: Catalog,
        segments: SegmentStore,
        vectors: VectorStore | None,
        previous: TaskIndex | None,
    ) -> None:
        self.catalog = catalog
        self.languages = {language for agent in catalog.entries for language in agent.languages}
        self.rows = {agent: row for row, agent in enumerate(catalog.entries)}
        text_of = previous.text_of if previous else AgentText
        self.texts: list[AgentText] = [*map(text_of, catalog.entries)]
        self.duplicates = _duplicates(catalog.entries, self.texts)
        sources = (agent.source for agent in catalog.entries)
        self.lexical = LexicalIndex(self.texts, segments.fields(self.texts, sources))
        self.example_owners: dict[tuple[str, ...], set[Agent]] = defaultdict(set)
        """The agents that the project's examples file gives a task to, by the task's words."""
        for agent in catalog.agents:
            for example in catalog.added_examples.get(agent.id, ()):
                self.example_owners[*words(example)].add(agent)
        # Relative to the mean, so that it changes nothing where all agents have examples, or none.
        usual = sum(text.example_fill for text in self.texts) / len(self.texts)
        self.discounts = [_EXAMPLES_DISCOUNT ** (text.example_fill - usual) for text in self.texts]
        self._pool = Pool((), [], self.texts)
        self._jobs: dict[Agent, Agent | None] = {}
        self.semantic: SemanticIndex | None = None
        if vectors:
            from callboard_task.semantic import index

            before = previous.semantic if previous else None
            self.semantic = index.SemanticIndex(self.texts, vectors, before)

    def text_of(self, agent: Agent) -> AgentText:
        """Return an agent's text from this index, or afresh if its instructions may yet load."""
        known = self.texts[self.rows[agent]] if agent in self.rows else None
        return known if known and known.instructions else AgentText(agent)

    def pool(self, agents: Sequence[Agent]) -> Pool:
        """Return the pool of some agents, which is the last one again if they are the same."""
        pool = self._pool
        if pool.agents != tuple(agents):
            pool = self._pool = Pool(agents, [self.rows[agent] for agent in agents], self.texts)
        return pool

    def built_in_like(self, agent: Agent) -> Agent | None:
        """Return the built-in agent that would get an agent's own description as a task, if any."""
        if agent not in self._jobs:
            text = self.texts[self.rows[agent]]
            built_in = [each for each in self.catalog.agents if each.tier == "built-in"]
            scores = TaskScores(self, f"{text.title}. {text.description}", built_in)
            best = max(built_in, key=scores.relevance.__getitem__)
            self._jobs[agent] = best if scores.relevance[best] >= scores.baseline else None
        return self._jobs[agent]


class TaskScores:
    """The relevance of some of an index's agents to one task, and its chance `baseline`."""

    def __init__(self, index: TaskIndex, task: str, agents: Sequence[Agent]) -> None:
        self._index, self._lexical = index, LexicalMatch(index.lexical, task)
        self.exemplified = index.example_owners.get((*self._lexical.words,), set())
        """The agents that the project's examples file gives this very task to."""
        semantic = index.semantic
        self._semantic = semantic if semantic and semantic.encoder.supports(task) else None
        pool, lexical = index.pool(agents), self._lexical.scores()
        if self._semantic:
            self._vector = self._semantic.encoder.encode(task)
            self._cosines = cosines = self._semantic.scores(self._vector)
            scores = [cosines[row] + _LEXICAL_WEIGHT * lexical[row] for row in pool.rows]
        else:
            scores = [lexical[row] * index.discounts[row] for row in pool.rows]
        self.relevance = Relevance(pool, scores)

        fitted = baseline.SEMANTIC if self._semantic else baseline.LEXICAL
        self.baseline = fitted.level_for(self._lexical.content, pool)
        leader = pool.rows[scores.index(max(scores))]
        if self._lexical.is_incidental(leader):
            if self._semantic:
                self.baseline += _LEXICAL_WEIGHT * lexical[leader] / _INCIDENTAL_PENALTY
            else:
                self.baseline *= _INCIDENTAL_PENALTY

    def rerank(self, finalists: Sequence[Agent]) -> dict[Agent, float]:
        """Return a bonus for each finalist that can be reranked by its examples."""
        rows = [self._index.rows[agent] for agent in finalists]
        shares = self._semantic.rerank(self._vector, rows) if self._semantic else {}
        return {self._index.catalog.entries[row]: _RERANK_WEIGHT * n for row, n in shares.items()}

    def reasons(self, agent: Agent) -> Iterator[str]:
        """Yield what in the task matched an agent."""
        row = self._index.rows[agent]
        yield from self._lexical.reasons(row)
        if self._semantic:
            yield f"has a similarity of {self._cosines[row]:.2f} in meaning"
            example = self._semantic.nearest_example(self._vector, row)
        else:
            example = self._lexical.nearest_example(row)
        if example:
            yield f"its nearest example is {example!r}"

    def stands_in_for(self, agent: Agent, built_in: Agent) -> bool:
        """Tell whether an agent is described as doing a built-in agent's job."""
        return self._index.built_in_like(agent) is built_in

    def shared(self, agent: Agent) -> set[str]:
        """Return the stems that the task and an agent have in common."""
        return self._lexical.shared(self._index.rows[agent])


def _duplicates(agents: Sequence[Agent], texts: Sequence[AgentText]) -> list[list[Agent]]:
    """Group the agents that have equal descriptions and instructions."""
    groups = defaultdict(list)
    for agent, text in zip(agents, texts, strict=True):
        if text.description or text.instructions:
            groups[text.description, text.instructions].append(agent)
    return [group for group in groups.values() if len(group) > 1]
