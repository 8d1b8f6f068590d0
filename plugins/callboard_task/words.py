"""Tokenises text in any script: words, stop words, stems and character n-grams."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise

from Stemmer import Stemmer

from callboard.names import LANGUAGES
from callboard_task.languages import AMBIGUOUS_NAMES

# English, then the most common in German, French, Spanish, Portuguese and Italian.
# Libraries' lists include words that matter for routing, such as "system", "bill", "ai" and "ci".
_STOP_WORDS = frozenset(
    """
    a able about above after again all also am an and any anyone anything are as assist assistance
    at available based be because been before being below best better between both but by can
    certain could currently d did different do does doing don down during each easily even ever
    every everything few find for from further get give going good got great had has have having he
    help her here hers him his how however i if in include including information interested into is
    it its just kind kindly know let like ll looking lot m make many may maybe me might more most
    much must my myself need new no nor not now of off on once one only or other our ours out over
    own particular please possible provide re really regarding related s same see several shall she
    should show since so some someone something specific specifically still such sure t take tell
    than that the their them then there these they thing things think this those through to too try
    trying under until up us use using various ve very want was way we well were what when where
    whether which while who whom why will with within without would yet you your yours yourself

    auf aus bitte das dem den der die du ein eine einen es fur ich ist mein meine mir mit nicht sie
    und von wie zu au aux avec ce dans de des en est et je la le les ma mes mon pas pour que qui sur
    un une vous como con del el las los mi para por se su una y da em meu minha nao um uma che di il
    """.split()  # noqa: SIM905
)

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off the words.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
_INDIC_LETTERS = r"\u0900-\u0963\u0970-\u0dff"
_TOKEN = re.compile(
    rf"[{_UNSPACED}]+|(?:[cf]#|c\+\+|\.net\b)|(?:[^\W_{_UNSPACED}]+|[{_INDIC_LETTERS}])+"
)
_IS_UNSPACED = re.compile(rf"[{_UNSPACED}]")
_IS_HIRAGANA = re.compile(r"[\u3041-\u309f]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_CAMEL_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CAMEL_CASE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")


def spaced(name: str) -> str:
    """Return a name as words: `PDFReader_tool` is `PDF Reader tool`."""
    return re.sub(r"[-_]+", " ", _CAMEL_BOUNDARY.sub(" ", name))


def words(text: str) -> list[str]:
    """Return the words of a text, without case or accents.

    `WebSocket` counts whole and in parts. A script without spaces gives overlapping pairs.
    """
    return [*chain.from_iterable(map(_words_of, text.split()))]


def content_words(text: str) -> list[str]:
    """Return the words of a text, without stop words."""
    return [word for word in words(text) if not is_stop_word(word)]


def content_stems(text: str) -> list[str]:
    """Return the stems of a text's words, without stop words. It is quick for a long text."""
    return [*chain.from_iterable(map(_content_stems_of, text.split()))]


def is_stop_word(word: str) -> bool:
    """Tell whether a word is too common to indicate a topic."""
    return word in _STOP_WORDS or (not word.isascii() and bool(_IS_HIRAGANA.fullmatch(word)))


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Return an English word's stem, or a programming language's canonical name."""
    if word in LANGUAGES and word not in AMBIGUOUS_NAMES:
        return LANGUAGES[word]
    # A stemmer is not safe to share between threads, and costs next to nothing to make.
    return str(Stemmer("english", 0).stemWord(word))


@lru_cache(maxsize=1 << 16)
def char_ngrams(word: str) -> tuple[str, ...]:
    """Return a word's 4-grams, so that compounds, typos and inflections still match."""
    padded = f" {word} "
    return tuple(padded[start : start + 4] for start in range(len(padded) - 3))


def ngrams(phrase: Iterable[str]) -> list[str]:
    """Return the character n-grams of some words, other than stop words."""
    return [piece for word in phrase if not is_stop_word(word) for piece in char_ngrams(word)]


def bigrams(phrase: Iterable[str]) -> Iterator[str]:
    """Yield the stems of each two neighbouring words."""
    return map(" ".join, pairwise(map(stem, phrase)))


@lru_cache(maxsize=1 << 16)
def _words_of(chunk: str) -> tuple[str, ...]:
    if not chunk.isascii():
        chunk = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", chunk)))
    tokens = _TOKEN.findall(chunk.casefold())
    if _CAMEL_CASE.search(chunk) and not all(token in LANGUAGES for token in tokens):
        tokens += [part for part in _TOKEN.findall(spaced(chunk).casefold()) if part not in tokens]
    return tuple(word for token in tokens for word in _segments(token))


@lru_cache(maxsize=1 << 16)
def _content_stems_of(chunk: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in _words_of(chunk) if not is_stop_word(word))


def _segments(token: str) -> list[str]:
    if len(token) > 2 and _IS_UNSPACED.match(token):
        return [token[start : start + 2] for start in range(len(token) - 1)]
    return [token]
