"""Tells a project's languages from its files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

_SUFFIXES = {
    "c": ".c",
    "cpp": ".cc .cpp .cxx",
    "csharp": ".cs .csproj",
    "dart": ".dart",
    "elixir": ".ex .exs",
    "fsharp": ".fs .fsproj",
    "go": ".go",
    "java": ".java",
    "javascript": ".js .jsx .mjs .cjs",
    "kotlin": ".kt",
    "php": ".php",
    "python": ".py",
    "ruby": ".rb",
    "rust": ".rs",
    "scala": ".scala",
    "swift": ".swift",
    "typescript": ".ts .tsx",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def languages_of(files: Iterable[Path]) -> list[str]:
    """Return the languages, the one with most files first."""
    counts = Counter(_LANGUAGES[file.suffix] for file in files if file.suffix in _LANGUAGES)
    return [name for name, _ in counts.most_common()]
