"""Finds the places in a project that share rare words with a text."""

from __future__ import annotations

import heapq
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from Stemmer import Stemmer

from callboard_team.files import project_files, relative, text_of

_FILES = 6
_PLACES_IN_A_FILE = 3
_LINES_AROUND = 3
_WIDEST_LINE = 200
_NAME = re.compile(r"\w{3,}")
_PART = re.compile(r"[A-Z]{3,}(?![a-z])|[A-Z][a-z]{2,}|[a-z]{3,}")
_FILLER = frozenset(
    {"and", "are", "but", "for", "from", "has", "have", "into", "not", "should", "that", "the"}
    | {"then", "there", "this", "was", "what", "when", "which", "will", "with", "you"}
)


class Hit(NamedTuple):
    """A file, its best line, and its best passages with their lines numbered."""

    file: Path
    line: int
    excerpt: str


def search(root: Path, query: str) -> list[Hit]:
    """Return the best files. A word in a path counts double, and a file that is named wins."""
    terms_in = _term_reader()
    wanted = terms_in(query)
    found = {}
    for file in project_files(root):
        if text := text_of(file):
            found[file] = wanted & terms_in(text), wanted & terms_in(relative(file, root))
    spread = Counter(term for inside, in_path in found.values() for term in inside | in_path)

    def weight(terms: Iterable[str]) -> float:
        return math.fsum(math.log(1 + len(found) / spread[term]) for term in terms if spread[term])

    named = {word.rstrip(".") for word in re.findall(r"(?<![\w.-])[\w.-]+\.\w+", query)}
    ranks = {
        file: (file.name in named, weight(inside) + 2 * weight(in_path))
        for file, (inside, in_path) in found.items()
        if inside or in_path
    }
    best = heapq.nlargest(_FILES, ranks, key=ranks.__getitem__)
    return [_hit(file, lambda line: weight(wanted & terms_in(line))) for file in best]


def _term_reader() -> Callable[[str], set[str]]:
    """Return a function that gives the stems of names, whole and in their parts."""
    stemmer = Stemmer("english")

    @cache
    def stems(name: str) -> list[str]:
        words = {word.lower() for word in (name, *_PART.findall(name))}
        return list(stemmer.stemWords(words - _FILLER))

    return lambda text: {stem for name in set(_NAME.findall(text)) for stem in stems(name)}


def _hit(file: Path, weigh: Callable[[str], float]) -> Hit:
    lines = text_of(file).removesuffix("\n").split("\n")
    weights = {number: weight for number, line in enumerate(lines, 1) if (weight := weigh(line))}
    best = heapq.nlargest(_PLACES_IN_A_FILE, weights, key=weights.__getitem__) or [1]
    excerpt = "\n".join(
        f"{number}: {line[:_WIDEST_LINE].rstrip()}"
        for number, line in enumerate(lines, 1)
        if any(abs(number - place) <= _LINES_AROUND for place in best)
    )
    return Hit(file, best[0], excerpt)
