"""Recognises the placeholder that a client sends when its variable is not set."""

from __future__ import annotations

from callboard_support.connections import AGENT_FILE_SYNTAX


def expanded(value: str | None) -> str:
    """Return a header's or a variable's value, or nothing if it is still `${NAME}`."""
    return "" if value is None or AGENT_FILE_SYNTAX.fullmatch(value.strip()) else value
