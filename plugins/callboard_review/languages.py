"""Which files are code, and in what language."""

from __future__ import annotations

import re
from pathlib import Path, PurePath

from lizard_languages import languages as readers

from callboard import ValidationError, names

_MEASURED = {
    f".{ending.lower()}": names.language(reader.language_names[0])
    for reader in readers()
    for ending in reader.ext
}
# lizard's readers are broader or narrower than what people call a language.
_RENAMED = {
    ".c": "c",
    ".pyw": "python",
    ".jsx": "javascript",
    ".tsx": "typescript",
    ".m": "objective-c",
    ".mm": "objective-c",
    ".sql": "sql",
}
_UNMEASURED = {
    ".sh": "bash",
    ".bash": "bash",
    ".ps1": "powershell",
    ".clj": "clojure",
    ".jl": "julia",
    ".ex": "elixir",
    ".exs": "elixir",
    ".hs": "haskell",
    ".pyx": "cython",
    ".ipynb": "jupyter",
}
_LANGUAGES = _MEASURED | _RENAMED | _UNMEASURED
_ENDINGS = {language: ending for ending, language in reversed(_LANGUAGES.items())}
_SHEBANG = re.compile(r"#! ?\S*/(?:env +(?:-S +)?)?([a-z]+)")


def language_of(file: PurePath) -> str | None:
    """Return the language that a file's name shows, or None if it is not code."""
    return _LANGUAGES.get(file.suffix.lower())


def language_of_script(file: Path) -> str | None:
    """Return the language that a file's `#!` line shows, if it has one."""
    with file.open("rb") as stream:
        found = _SHEBANG.match(stream.readline(200).decode("latin-1"))
    language = names.language(found[1]) if found else None
    return language if language in _ENDINGS else None


def known_language(name: str) -> str:
    """Return the one name of a language that a user typed, or of its files' ending."""
    language = _LANGUAGES.get(f".{name.lower()}") or names.language(name)
    if language not in _ENDINGS:
        fix = names.did_you_mean(name, _ENDINGS, f"Use one of {', '.join(sorted(_ENDINGS))}.")
        raise ValidationError(f"The language {name!r} is not known.", fix=fix)
    return language


def ending_of(language: str) -> str:
    """Return the usual ending of a language's files."""
    return _ENDINGS[language]


def is_measured(language: str) -> bool:
    """Say whether lizard can find and measure a language's functions."""
    return ending_of(language) in _MEASURED
