"""Inverted indexes that never change once built, so that threads and processes can share them."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, count, pairwise

Rows = Mapping[int, int]
"""Each document's row in today's catalog, by its number. One that has left it has no row."""


@dataclass(frozen=True)
class Postings:
    """Where the terms of one field occur. It is flat, so that it loads quickly.

    Attributes:
        terms: Each term's number. They are numbered in order, from 0.
        offsets: The occurrences of term `n` lie between `offsets[n]` and `offsets[n + 1]`.
        occurrences: The number of the document, for each time that a term occurs.
        lengths: How many terms each document has.
    """

    terms: Mapping[str, int]
    offsets: array[int]
    occurrences: array[int]
    lengths: array[int]

    @classmethod
    def of(cls, by_term: Mapping[str, Sequence[int]], lengths: Iterable[int]) -> Postings:
        """Flatten the occurrences of each term."""
        terms = numbered(term for term, occurrences in by_term.items() if occurrences)
        lists = [*filter(None, by_term.values())]
        offsets = accumulate(map(len, lists), initial=0)
        return cls(terms, *(array("I", each) for each in (offsets, chain(*lists), lengths)))

    def find(self, term: str) -> Sequence[int]:
        """Return the occurrences of a term."""
        n = self.terms.get(term)
        return () if n is None else self.occurrences[self.offsets[n] : self.offsets[n + 1]]


Field = Sequence[tuple[Postings, Rows]]
"""One field of a whole catalog: its postings in each segment, with that segment's rows."""


@dataclass(frozen=True)
class Segment:
    """The index of some documents, which are numbered from 0.

    Attributes:
        digests: What identifies each document's text.
        fields: The postings of each field, by its name.
    """

    digests: list[str]
    fields: Mapping[str, Postings]

    @classmethod
    def of(cls, digests: list[str], documents: Iterable[Mapping[str, Sequence[str]]]) -> Segment:
        """Index documents, each given as the terms of its fields."""
        by_term: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        lengths = defaultdict(list)
        for number, document in enumerate(documents):
            for name, terms in document.items():
                lengths[name].append(len(terms))
                occurrences = by_term[name]
                for term in terms:
                    occurrences[term].append(number)
        return cls(digests, {name: Postings.of(by_term[name], lengths[name]) for name in lengths})

    def rows_among(self, digests: Sequence[str]) -> dict[int, int]:
        """Return the rows of its documents in a catalog. Equal texts get a row each."""
        free = defaultdict(list)
        for row, digest in enumerate(digests):
            free[digest].append(row)
        return {n: free[digest].pop() for n, digest in enumerate(self.digests) if free[digest]}


def numbered(terms: Iterable[str]) -> dict[str, int]:
    """Number some terms from 0."""
    return dict(zip(terms, count()))


def lengths_by_row(field: Field) -> list[int]:
    """Return how many terms each of a catalog's documents has in a field."""
    lengths = {row: postings.lengths[n] for postings, rows in field for n, row in rows.items()}
    return [lengths[row] for row in range(len(lengths))]


def merge(field: Field) -> Postings:
    """Return one field's postings for just the catalog's documents, numbered by their rows."""
    by_term: dict[str, list[int]] = defaultdict(list)
    for postings, rows in field:
        for term, (start, end) in zip(postings.terms, pairwise(postings.offsets), strict=True):
            by_term[term] += [rows[n] for n in postings.occurrences[start:end] if n in rows]
    return Postings.of(by_term, lengths_by_row(field))
