"""Indexes a catalog, and scores a task against it by combining words and embeddings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from callboard import Agent, Catalog
from callboard_task import baseline
from callboard_task.agent_text import AgentText
from callboard_task.lexical import LexicalIndex
from callboard_task.words import words

if TYPE_CHECKING:
    from callboard_task.semantic.index import SemanticIndex
    from callboard_task.semantic.store import VectorStore

_LEXICAL_WEIGHT = 0.22
_RERANK_WEIGHT = 2.0
_INCIDENTAL_PENALTY = 2.0
"""One incidental word in common is weak evidence, so it counts half."""
_EXAMPLES_DISCOUNT = 0.8
"""Examples give an agent more words to match by chance, and this evens the odds."""


class TaskIndex:
    """A catalog's lexical index, and its semantic index if there is an embedding model."""

    def __init__(self, catalog: Catalog, store: VectorStore | None) -> None:
        self.catalog = catalog
        self.languages = {language for agent in catalog.entries for language in agent.languages}
        self.rows = {agent: row for row, agent in enumerate(catalog.entries)}
        self.texts = [AgentText(agent) for agent in catalog.entries]
        self.duplicates = _duplicates(catalog.entries, self.texts)
        self.lexical = LexicalIndex(self.texts)
        self.example_owners: dict[tuple[str, ...], set[Agent]] = defaultdict(set)
        """The agents that the project's examples file gives a task to, by the task's words."""
        for agent in catalog.agents:
            for example in catalog.added_examples.get(agent.id, ()):
                self.example_owners[*words(example)].add(agent)
        # Relative to the mean, so that it changes nothing where all agents have examples, or none.
        usual = sum(text.example_fill for text in self.texts) / len(self.texts)
        self.discounts = [_EXAMPLES_DISCOUNT ** (text.example_fill - usual) for text in self.texts]
        self._jobs: dict[Agent, Agent | None] = {}
        self.semantic: SemanticIndex | None = None
        if store:
            from callboard_task.semantic import index

            self.semantic = index.SemanticIndex(self.texts, store)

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
        self._index, self._task = index, task
        self.exemplified = index.example_owners.get((*words(task),), set())
        """The agents that the project's examples file gives this very task to."""
        semantic = index.semantic
        self._semantic = semantic if semantic and semantic.encoder.supports(task) else None
        scores = lexical = index.lexical.scores(task)
        if self._semantic:
            self._vector = self._semantic.encoder.encode(task)
            self._cosines = self._semantic.scores(self._vector)
            pairs = zip(self._cosines, lexical, strict=True)
            scores = [cosine + _LEXICAL_WEIGHT * bm25 for cosine, bm25 in pairs]
        else:
            scores = [bm25 * each for bm25, each in zip(lexical, index.discounts, strict=True)]
        self.relevance = {agent: scores[index.rows[agent]] for agent in agents}

        fitted = baseline.SEMANTIC if self._semantic else baseline.LEXICAL
        self.baseline = fitted.level_for(task, [index.texts[index.rows[a]] for a in agents])
        leader = index.rows[max(agents, key=self.relevance.__getitem__)]
        if index.lexical.is_incidental(task, leader):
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
        yield from self._index.lexical.reasons(self._task, row)
        if self._semantic:
            yield f"has a similarity of {self._cosines[row]:.2f} in meaning"
            example = self._semantic.nearest_example(self._vector, row)
        else:
            example = self._index.lexical.nearest_example(self._task, row)
        if example:
            yield f"its nearest example is {example!r}"

    def stands_in_for(self, agent: Agent, built_in: Agent) -> bool:
        """Tell whether an agent is described as doing a built-in agent's job."""
        return self._index.built_in_like(agent) is built_in

    def shared(self, agent: Agent) -> set[str]:
        """Return the stems that the task and an agent have in common."""
        return self._index.lexical.shared(self._task, self._index.rows[agent])


def _duplicates(agents: Sequence[Agent], texts: Sequence[AgentText]) -> list[list[Agent]]:
    """Group the agents that have equal descriptions and instructions."""
    groups = defaultdict(list)
    for agent, text in zip(agents, texts, strict=True):
        if text.description or text.instructions:
            groups[text.description, text.instructions].append(agent)
    return [group for group in groups.values() if len(group) > 1]
