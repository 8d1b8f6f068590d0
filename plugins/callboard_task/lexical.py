"""Lexical relevance: BM25 over the words that a task shares with each agent."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from callboard_task.agent_text import AgentText
from callboard_task.bm25 import Bm25
from callboard_task.words import char_ngrams, content_words, is_stop_word, stem, words

# Weights relative to a whole word of the name, description or examples.
_STOP_WORD_WEIGHT = 0.5
_NGRAM_WEIGHT = 0.3
_BIGRAM_WEIGHT = 0.5
_INSTRUCTION_WEIGHT = 1.5
_MAX_INCIDENTAL_OTHERS = 3


class LexicalIndex:
    """Four BM25 indexes: words, character n-grams, word bigrams and instructions."""

    def __init__(self, agent_texts: Sequence[AgentText]) -> None:
        self._agent_texts = agent_texts
        phrases = [list(_phrases(agent)) for agent in agent_texts]
        self._words = Bm25(map(stem, chain.from_iterable(each)) for each in phrases)
        self._ngrams = Bm25(chain.from_iterable(map(_ngrams, each)) for each in phrases)
        self._bigrams = Bm25(chain.from_iterable(map(_bigrams, each)) for each in phrases)
        self._instructions = Bm25(map(stem, content_words(each.opening)) for each in agent_texts)

    def scores(self, task: str) -> list[float]:
        """Return each agent's score, which is 0 when it shares nothing with the task."""
        asked, content = words(task), content_words(task)
        topics = {term: math.sqrt(times) for term, times in Counter(map(stem, content)).items()}
        bigrams = [*_bigrams(asked), *_bigrams(content)]
        scores = [0.0] * len(self._agent_texts)
        stems = dict.fromkeys(map(stem, asked), _STOP_WORD_WEIGHT) | topics
        self._words.add_scores(stems, 1, scores)
        self._ngrams.add_scores(dict.fromkeys(_ngrams(asked), 1), _NGRAM_WEIGHT, scores)
        self._bigrams.add_scores(dict.fromkeys(bigrams, 1), _BIGRAM_WEIGHT, scores)
        self._instructions.add_scores(topics, _INSTRUCTION_WEIGHT, scores)
        return scores

    def reasons(self, task: str, row: int) -> Iterator[str]:
        """Name the words of the task that an agent has, the rarest first."""
        for how, found in self._matches(task, row).items():
            if found:
                yield f"{how} {', '.join(map(repr, found[:6]))}"

    def shared(self, task: str, row: int) -> set[str]:
        """Return the stems of the task's words that an agent has."""
        return {stem(word) for found in self._matches(task, row).values() for word in found}

    def is_incidental(self, task: str, row: int) -> bool:
        """Tell whether a match rests on one word that the agent mentions only once.

        This applies only to agents with examples, which repeat the words that matter.
        """
        if not self._agent_texts[row].examples:
            return False
        shared = self.shared(task, row)
        if len(shared) != 1:
            return False
        others = set(map(stem, content_words(task))) - shared
        if len(others) > _MAX_INCIDENTAL_OTHERS:  # A long task always has a word that is unknown.
            return False
        return self._words.count(row, *shared) < 2 and not all(
            self._words.has_term(term) or self._instructions.has_term(term) for term in others
        )

    def nearest_example(self, task: str, row: int) -> str | None:
        """Return the agent's example whose words in common with the task have the most IDF."""
        asked = set(map(stem, words(task)))

        def shared(example: str) -> float:
            return sum(map(self._words.idf, sorted(asked.intersection(map(stem, words(example))))))

        nearest = max(self._agent_texts[row].examples, key=shared, default="")
        return nearest if shared(nearest) else None

    def _matches(self, task: str, row: int) -> dict[str, list[str]]:
        asked = sorted(
            dict.fromkeys(content_words(task)), key=lambda word: -self._words.idf(stem(word))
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
        held = [self._ngrams.count(row, piece) > 0 for piece in char_ngrams(word)]
        return any(held) and 2 * sum(held) >= len(held)


def _phrases(agent: AgentText) -> Iterator[list[str]]:
    name = content_words(agent.name)
    yield from (name, name, content_words(agent.labels), content_words(agent.description))
    # In prose "how" and "when" are noise; in an example they tell one request from another.
    yield from map(words, agent.examples)


def _ngrams(phrase: list[str]) -> list[str]:
    return [piece for word in phrase if not is_stop_word(word) for piece in char_ngrams(word)]


def _bigrams(phrase: list[str]) -> Iterator[str]:
    return map(" ".join, pairwise(map(stem, phrase)))
