"""BM25, scaled so that scores mean the same for any query and any number of documents."""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from callboard_task.segments import Field, lengths_by_row

_K1 = 1.5  # Term frequency saturation.
_B = 0.75  # Length normalisation.
# IDF is computed as if this many unrelated documents were there too. Without them, a word that
# both agents of a catalog of two share would count for nothing.
_UNSEEN_DOCUMENTS = 20


class Term(NamedTuple):
    """What a catalog knows of one term.

    Attributes:
        idf: Its inverse document frequency.
        counts: How often it occurs, by the rows that have it.
        strengths: Each of those counts, saturated to between 0 and 1.
    """

    idf: float
    counts: Mapping[int, int]
    strengths: Sequence[float]


class Bm25(dict[str, Term]):
    """One field's terms, each worked out when it is first looked up.

    It is plain Python, since a query takes less time than the numerical libraries take to import.
    """

    def __init__(self, field: Field) -> None:
        self._field = [(postings, rows) for postings, rows in field if postings.terms]
        lengths = lengths_by_row(field)
        average = sum(lengths) / max(1, sum(map(bool, lengths))) or 1
        self._damping = [_K1 * (1 - _B * (1 - length / average)) for length in lengths]
        self._unknown = self._term({})

    def __missing__(self, text: str) -> Term:
        counts: dict[int, int] = {}
        for postings, rows in self._field:
            for number in postings.find(text):
                if (row := rows.get(number)) is not None:
                    counts[row] = counts.get(row, 0) + 1
        # Unknown terms are not remembered, or a server would grow with every task.
        return self.setdefault(text, self._term(counts)) if counts else self._unknown

    def add_scores(self, query: Mapping[str, float], weight: float, scores: list[float]) -> None:
        """Add `weight` times each document's score for a query of weighted terms to `scores`."""
        if not self._field:
            return
        terms = [self[text] for text in query]
        values = [share * term.idf for share, term in zip(query.values(), terms, strict=True)]
        # Terms that no document has count too: a task that is mostly unknown matches weakly.
        length = math.hypot(*values)
        for term, value in zip(terms, values, strict=True):
            factor = weight * value / length
            for row, strength in zip(term.counts, term.strengths, strict=True):
                scores[row] += factor * strength

    def _term(self, counts: Mapping[int, int]) -> Term:
        damping = self._damping
        idf = math.log((len(damping) + _UNSEEN_DOCUMENTS + 1) / (len(counts) + 0.5))
        return Term(idf, counts, array("d", [n / (n + damping[row]) for row, n in counts.items()]))
