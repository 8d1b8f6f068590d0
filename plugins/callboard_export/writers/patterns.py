"""Respells Callboard's patterns on commands as plain globs of a whole command."""

from __future__ import annotations

import re


def has_only_stars(pattern: str) -> bool:
    """Say whether a pattern uses nothing that tools read in different ways."""
    return not re.search(r"[\[\]{}()\\$!,]|^~|^//|\.\./", pattern)


def command_glob(pattern: str, *, denies: bool) -> str:
    """A denial covers whatever follows it. An allowance covers only what it spells out."""
    if denies:
        return re.sub(r"[ :]?\*$", "", pattern) + "*"
    return re.sub(r":\*$", " *", pattern)
