"""Detects a file's language from its suffix or its `#!` line."""

from __future__ import annotations

import re
from pathlib import Path, PurePath

from lizard_languages import languages as readers

from callboard import ValidationError, names
from callboard_support.languages import LANGUAGES

_MEASURED = {
    f".{suffix.lower()}": names.language(reader.language_names[0])
    for reader in readers()
    for suffix in reader.ext
}
# Ours take precedence: lizard reads C as C++, for example, and both JSX and TSX as TSX.
_LANGUAGES = _MEASURED | LANGUAGES | {".mts": "typescript", ".cts": "typescript"}
_SUFFIXES = {language: suffix for suffix, language in reversed(_LANGUAGES.items())}
_SHEBANG = re.compile(rb"#! ?\S*/(?:env +(?:-S +)?)?([a-z]+)")


def language_of(file: PurePath) -> str | None:
    """Return the language of a file's suffix, or None if it is not code."""
    return _LANGUAGES.get(file.suffix.lower())


def language_of_script(file: Path) -> str | None:
    """Return the language that a file's `#!` line names, if any."""
    with file.open("rb") as stream:
        match = _SHEBANG.match(stream.readline(200))
    language = names.language(match[1].decode()) if match else None
    return language if language in _SUFFIXES else None


def parse_language(name: str) -> str:
    """Return the canonical name for a language or a suffix that a user typed."""
    language = _LANGUAGES.get(f".{name.lower()}") or names.language(name)
    if language not in _SUFFIXES:
        fix = names.did_you_mean(name, _SUFFIXES, f"Use one of {', '.join(sorted(_SUFFIXES))}.")
        raise ValidationError(f"The language {name!r} is not known.", fix=fix)
    return language


def suffix_of(language: str) -> str:
    """Return the usual suffix of a language's files."""
    return _SUFFIXES[language]


def is_measured(language: str) -> bool:
    """Return whether lizard can measure a language's functions."""
    return suffix_of(language) in _MEASURED
