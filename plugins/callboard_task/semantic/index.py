"""Compares a task's vector with each agent's."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from callboard_task.profile import Profile
from callboard_task.semantic.encoder import Vectors, unit
from callboard_task.semantic.store import VectorStore

_NAME_WEIGHT = 0.5
# The usual cosine between two texts of one agent.
_KINSHIP = 0.45
_RUN_OFF_FEWEST_EXAMPLES = 3
_RUN_OFF_MOST_TEXTS = 32
_RUN_OFF_SHARPNESS = 2.0
_RUN_OFF_RIDGE = 0.1


class SemanticIndex:
    """One vector an agent: the average of its name, description and examples."""

    def __init__(self, profiles: Sequence[Profile], store: VectorStore) -> None:
        vectors = store.vectors(text for each in profiles for text in (each.title, *each.texts))
        self.encoder = store.encoder
        self._profiles = profiles
        self._texts = [np.array([vectors[text] for text in each.texts]) for each in profiles]
        self._centres = np.array(
            [
                _centre(vectors[each.title], texts)
                for each, texts in zip(profiles, self._texts, strict=True)
            ]
        )

    def scores(self, task: Vectors) -> list[float]:
        """Return each agent's similarity to the task, which is 0 at the least."""
        # einsum gives equal rows equal sums, which a matrix product does not promise.
        scores: list[float] = np.einsum("ij,j", self._centres, task).clip(0).tolist()
        return scores

    def run_off(self, task: Vectors, rows: Sequence[int]) -> dict[int, float]:
        """Share out about 1 among those of a few close agents that have examples.

        An average blurs what tells two neighbours apart. Kernel ridge regression on their
        examples alone finds it, and is cheap enough to fit for each task.
        """
        rows = [
            row for row in rows if len(self._profiles[row].examples) >= _RUN_OFF_FEWEST_EXAMPLES
        ]
        if len(rows) < 2:
            return {}
        groups = [self._texts[row][:_RUN_OFF_MOST_TEXTS] for row in rows]
        texts = np.concatenate(groups)
        kernel = _kernel(texts @ texts.T) + _RUN_OFF_RIDGE * np.eye(len(texts))
        shares = np.linalg.solve(kernel, _kernel(texts @ task))
        owners = np.repeat(np.arange(len(rows)), [len(group) for group in groups])
        return dict(zip(rows, np.bincount(owners, shares).tolist(), strict=True))

    def nearest_example(self, task: Vectors, row: int) -> str | None:
        """Return the agent's example that is nearest to the task in meaning."""
        examples = self._profiles[row].examples
        return examples[np.argmax(self._texts[row][1:] @ task)] if examples else None


def _centre(name: Vectors, texts: Vectors) -> Vectors:
    # An average of many texts is nearer to any task than one text is. Taking that gain back lets
    # an agent without examples compete with one that has them.
    handicap = math.sqrt(_KINSHIP + (1 - _KINSHIP) / len(texts))
    return unit(texts.sum(axis=0) + _NAME_WEIGHT * name) * np.float32(handicap)


def _kernel(cosines: Vectors) -> Vectors:
    return np.asarray(np.exp(_RUN_OFF_SHARPNESS * (cosines - 1)), np.float32)
