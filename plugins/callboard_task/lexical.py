"""Lexical relevance: BM25 over the words that a task shares with each agent."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from callboard_task.agent_text import AgentText
from callboard_task.bm25 import Bm25
from callboard_task.segments import Field
from callboard_task.words import bigrams, char_ngrams, is_stop_word, ngrams, stem, words

# Weights relative to a whole word of the name, description or examples.
_STOP_WORD_WEIGHT = 0.5
_NGRAM_WEIGHT = 0.3
_BIGRAM_WEIGHT = 0.5
_INSTRUCTION_WEIGHT = 1.5
_MAX_INCIDENTAL_OTHERS = 3


class LexicalIndex:
    """Four BM25 indexes: words, character n-grams, word bigrams and instructions."""

    def __init__(self, agent_texts: Sequence[AgentText], fields: Mapping[str, Field]) -> None:
        self.agent_texts = agent_texts
        self.words = Bm25(fields["words"])
        self.ngrams = Bm25(fields["ngrams"])
        self.bigrams = Bm25(fields["bigrams"])
        self.instructions = Bm25(fields["instructions"])


class LexicalMatch:
    """What one task shares with the agents of an index.

    Attributes:
        words: The task's words.
        content: The same without stop words.
    """

    def __init__(self, index: LexicalIndex, task: str) -> None:
        self._index = index
        self.words = words(task)
        self.content = [word for word in self.words if not is_stop_word(word)]
        terms = {word: index.words[stem(word)] for word in self.content}
        self._holders = [
            (
                word,
                terms[word].counts,
                index.instructions[stem(word)].counts,
                [index.ngrams[piece].counts for piece in char_ngrams(word)],
            )
            for word in sorted(terms, key=lambda word: -terms[word].idf)
        ]
        """Each word, rarest first, with the rows that have it, mention it, or have its pieces."""

    def scores(self) -> list[float]:
        """Return each agent's score, which is 0 when it shares nothing with the task."""
        index, asked, content = self._index, self.words, self.content
        topics = {term: math.sqrt(times) for term, times in Counter(map(stem, content)).items()}
        pairs = [*bigrams(asked), *bigrams(content)]
        scores = [0.0] * len(index.agent_texts)
        stems = dict.fromkeys(map(stem, asked), _STOP_WORD_WEIGHT) | topics
        index.words.add_scores(stems, 1, scores)
        index.ngrams.add_scores(dict.fromkeys(ngrams(content), 1), _NGRAM_WEIGHT, scores)
        index.bigrams.add_scores(dict.fromkeys(pairs, 1), _BIGRAM_WEIGHT, scores)
        index.instructions.add_scores(topics, _INSTRUCTION_WEIGHT, scores)
        return scores

    def reasons(self, row: int) -> Iterator[str]:
        """Name the words of the task that an agent has, the rarest first."""
        for how, found in self._matches(row).items():
            if found:
                yield f"{how} {', '.join(map(repr, found[:6]))}"

    def shared(self, row: int) -> set[str]:
        """Return the stems of the task's words that an agent has."""
        return {stem(word) for found in self._matches(row).values() for word in found}

    def is_incidental(self, row: int) -> bool:
        """Tell whether a match rests on one word that the agent mentions only once.

        This applies only to agents with examples, which repeat the words that matter.
        """
        index = self._index
        if not index.agent_texts[row].examples:
            return False
        shared = self.shared(row)
        if len(shared) != 1:
            return False
        others = set(map(stem, self.content)) - shared
        if len(others) > _MAX_INCIDENTAL_OTHERS:  # A long task always has a word that is unknown.
            return False
        return index.words[shared.pop()].counts.get(row, 0) < 2 and not all(
            index.words[term].counts or index.instructions[term].counts for term in others
        )

    def nearest_example(self, row: int) -> str | None:
        """Return the agent's example whose words in common with the task have the most IDF."""
        if not (examples := self._index.agent_texts[row].examples):
            return None
        asked = set(map(stem, self.words))

        def shared(example: str) -> float:
            common = sorted(asked.intersection(map(stem, words(example))))
            return sum(self._index.words[term].idf for term in common)

        nearest = max(examples, key=shared)
        return nearest if shared(nearest) else None

    def _matches(self, row: int) -> dict[str, list[str]]:
        matched, instructed, partial = [], [], []
        for word, having, mentioning, pieces in self._holders:
            if row in having:
                matched.append(word)
            elif row in mentioning:
                instructed.append(word)
            elif (held := [row in each for each in pieces].count(True)) and 2 * held >= len(pieces):
                partial.append(word)
        return {
            "matches": matched,
            "its instructions mention": instructed,
            "partly matches": partial,
        }
