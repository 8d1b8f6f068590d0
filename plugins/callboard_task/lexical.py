"""Relevance by shared words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from callboard_task.bm25 import Bm25
from callboard_task.profile import Profile
from callboard_task.words import content_words, fragments, is_function_word, stem, words

# Weights beside a whole word of the name, description or examples, which counts 1.
_FUNCTION_WORD = 0.5
_FRAGMENT = 0.3
_PAIR = 0.5
_INSTRUCTION = 1.5


class LexicalIndex:
    """Four views of each agent: its words, their fragments, their pairs, and its instructions."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles = profiles
        phrases = [list(_phrases(profile)) for profile in profiles]
        self._words = Bm25([stem(word) for phrase in each for word in phrase] for each in phrases)
        self._fragments = Bm25(
            [piece for phrase in each for piece in _fragments(phrase)] for each in phrases
        )
        self._pairs = Bm25([pair for phrase in each for pair in _pairs(phrase)] for each in phrases)
        self._instructions = Bm25(map(stem, content_words(each.opening)) for each in profiles)

    def scores(self, task: str) -> list[float]:
        """Return each agent's score, which is 0 when it shares nothing with the task."""
        asked, content = words(task), content_words(task)
        topics = {term: math.sqrt(times) for term, times in Counter(map(stem, content)).items()}
        pairs = [*_pairs(asked), *_pairs(content)]
        scores = [0.0] * len(self._profiles)
        self._words.add_scores(dict.fromkeys(map(stem, asked), _FUNCTION_WORD) | topics, 1, scores)
        self._fragments.add_scores(dict.fromkeys(_fragments(asked), 1), _FRAGMENT, scores)
        self._pairs.add_scores(dict.fromkeys(pairs, 1), _PAIR, scores)
        self._instructions.add_scores(topics, _INSTRUCTION, scores)
        return scores

    def reasons(self, task: str, row: int) -> Iterator[str]:
        """Name the words of the task that an agent has, the rarest first."""
        for how, found in self._matches(task, row).items():
            if found:
                yield f"{how} {', '.join(map(repr, found[:6]))}"

    def shared(self, task: str, row: int) -> set[str]:
        """Return the stems of the task's words that an agent has."""
        return {stem(word) for found in self._matches(task, row).values() for word in found}

    def is_coincidence(self, task: str, row: int) -> bool:
        """Tell whether an agent shares just one word, in passing, with a task on something else.

        An agent with examples repeats what it is for. One without may have only the one mention.
        """
        if not self._profiles[row].examples:
            return False
        shared = self.shared(task, row)
        if len(shared) != 1:
            return False
        others = set(map(stem, content_words(task))) - shared
        return self._words.count(row, *shared) < 2 and not all(
            self._words.knows(term) or self._instructions.knows(term) for term in others
        )

    def nearest_example(self, task: str, row: int) -> str | None:
        """Return the agent's example that shares the most telling words with the task."""
        asked = set(map(stem, words(task)))

        def shared(example: str) -> float:
            return sum(
                map(self._words.rarity, sorted(asked.intersection(map(stem, words(example)))))
            )

        nearest = max(self._profiles[row].examples, key=shared, default="")
        return nearest if shared(nearest) else None

    def _matches(self, task: str, row: int) -> dict[str, list[str]]:
        asked = sorted(
            dict.fromkeys(content_words(task)), key=lambda word: -self._words.rarity(stem(word))
        )
        matched = [word for word in asked if self._words.count(row, stem(word))]
        others = [word for word in asked if word not in matched]
        instructed = [word for word in others if self._instructions.count(row, stem(word))]
        partial = [word for word in others if word not in instructed and self._resembles(row, word)]
        return {
            "matches": matched,
            "its instructions mention": instructed,
            "partly matches": partial,
        }

    def _resembles(self, row: int, word: str) -> bool:
        held = [self._fragments.count(row, piece) > 0 for piece in fragments(word)]
        return any(held) and 2 * sum(held) >= len(held)


def _phrases(profile: Profile) -> Iterator[list[str]]:
    name = content_words(profile.name)
    yield from (name, name, content_words(profile.labels), content_words(profile.description))
    # In prose "how" and "when" are noise; in an example they tell one request from another.
    yield from map(words, profile.examples)


def _fragments(phrase: list[str]) -> list[str]:
    return [piece for word in phrase if not is_function_word(word) for piece in fragments(word)]


def _pairs(phrase: list[str]) -> Iterator[str]:
    return map(" ".join, pairwise(map(stem, phrase)))
