"""Compares a task's vector with each agent's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from callboard_task.agent_text import AgentText
from callboard_task.semantic.encoder import Vectors, normalise
from callboard_task.semantic.store import VectorStore

_NAME_WEIGHT = 0.5
# The usual cosine between two texts of one agent.
_TYPICAL_COSINE = 0.45
_RERANK_MIN_EXAMPLES = 8
"""A regression on fewer ranks worse than the centroids do."""
_RERANK_MAX_TEXTS = 32
_KERNEL_GAMMA = 2.0
_RIDGE_ALPHA = 0.1


class _Embedding(NamedTuple):
    """The vectors of an agent's texts, and their centroid."""

    texts: Vectors
    centroid: Vectors


class SemanticIndex:
    """One centroid for each agent: the mean vector of its name, description and examples.

    What has not changed is taken over from the `previous` index.
    """

    def __init__(
        self, agent_texts: Sequence[AgentText], store: VectorStore, previous: SemanticIndex | None
    ) -> None:
        known = dict(previous._embeddings) if previous else {}
        new = [each for each in agent_texts if each.digest not in known]
        vectors = store.vectors(text for each in new for text in (each.title, *each.texts))
        for each in new:
            texts = np.array([vectors[text] for text in each.texts])
            known[each.digest] = _Embedding(texts, _centroid(vectors[each.title], texts))
        self.encoder = store.encoder
        self._agent_texts = agent_texts
        self._embeddings: dict[str, _Embedding] = {a.digest: known[a.digest] for a in agent_texts}
        self._vectors = [known[each.digest].texts for each in agent_texts]
        self._centroids = np.array([known[each.digest].centroid for each in agent_texts])

    def scores(self, task: Vectors) -> list[float]:
        """Return each agent's cosine similarity to the task, clipped at 0."""
        # einsum gives equal rows equal sums, which a matrix product does not promise.
        scores: list[float] = np.einsum("ij,j", self._centroids, task).clip(0).tolist()
        return scores

    def rerank(self, task: Vectors, rows: Sequence[int]) -> dict[int, float]:
        """Return scores that sum to about 1 for the given agents that have enough examples.

        Centroids blur the differences between similar agents. Kernel ridge regression on just their
        examples recovers them, and is cheap enough to fit for each task.
        """
        rows = [row for row in rows if len(self._agent_texts[row].examples) >= _RERANK_MIN_EXAMPLES]
        if len(rows) < 2:
            return {}
        groups = [self._vectors[row][:_RERANK_MAX_TEXTS] for row in rows]
        texts = np.concatenate(groups)
        kernel = _kernel(texts @ texts.T) + _RIDGE_ALPHA * np.eye(len(texts))
        shares = np.linalg.solve(kernel, _kernel(texts @ task))
        owners = np.repeat(np.arange(len(rows)), [len(group) for group in groups])
        return dict(zip(rows, np.bincount(owners, shares).tolist(), strict=True))

    def nearest_example(self, task: Vectors, row: int) -> str | None:
        """Return the agent's example that is nearest to the task in meaning."""
        examples = self._agent_texts[row].examples
        return examples[np.argmax(self._vectors[row][1:] @ task)] if examples else None


def _centroid(name: Vectors, texts: Vectors) -> Vectors:
    # The mean of many texts is closer to any task than a single text is. Correct for that, so that
    # agents without examples can compete.
    correction = math.sqrt(_TYPICAL_COSINE + (1 - _TYPICAL_COSINE) / len(texts))
    return normalise(texts.sum(axis=0) + _NAME_WEIGHT * name) * np.float32(correction)


def _kernel(cosines: Vectors) -> Vectors:
    return np.asarray(np.exp(_KERNEL_GAMMA * (cosines - 1)), np.float32)
