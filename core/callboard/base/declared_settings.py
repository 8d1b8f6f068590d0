"""A key that a plugin reads from its table in `callboard.toml`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Setting:
    """One key of the table that is named after the plugin, and the values that it takes."""

    name: str
    expects: str
    """What to write, as it would follow the word "Use": `a list of languages`."""
    accepts: Callable[[Any], object]

    @classmethod
    def text(cls, name: str, expects: str = "a text") -> Setting:
        """Declare a text that is not blank."""
        return cls(name, expects, _is_text)

    @classmethod
    def texts(cls, name: str, expects: str = "a list of texts") -> Setting:
        """Declare a list of texts."""
        return cls(name, expects, lambda v: isinstance(v, list) and all(map(_is_text, v)))

    @classmethod
    def flag(cls, name: str) -> Setting:
        """Declare a boolean."""
        return cls(name, "true or false", lambda v: isinstance(v, bool))

    @classmethod
    def integer(cls, name: str, *, least: int = 1) -> Setting:
        """Declare a whole number."""
        return cls(name, f"a whole number from {least:,}", lambda v: type(v) is int and v >= least)

    @classmethod
    def number(cls, name: str) -> Setting:
        """Declare a number above 0, such as a time."""
        return cls(name, "a number above 0", lambda v: type(v) in (int, float) and v > 0)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
