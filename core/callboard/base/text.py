"""Keeps text from acting on a terminal."""

from __future__ import annotations

import re

# Control characters but tab and line feed, the marks that reorder text, and half surrogates.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out each character that a terminal would obey rather than show."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
