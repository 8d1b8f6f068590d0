"""How long a value would be if it were written out, found without writing it."""

from __future__ import annotations

from collections.abc import Mapping, MappingView
from typing import Any

_WORTH_KEEPING = 256


class Sizes:
    """Measures values that do not change. A part held twice counts twice, but is walked once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[int, object]] = {}

    def of(self, value: Any) -> int:
        """Return about as many characters as the value has in JSON."""
        if isinstance(value, str):
            return len(value)
        if isinstance(value, int):
            return 1 + value.bit_length() // 4
        if isinstance(value, range):
            return 4 * len(value)
        if not isinstance(value, list | dict | tuple | set | Mapping | MappingView):
            return 4
        if known := self._known.get(id(value)):
            return known[0]
        parts: Any = [*value, *value.values()] if isinstance(value, Mapping) else value
        size = 2 + len(parts) + sum(map(self.of, parts))
        if size > _WORTH_KEEPING:
            self._known[id(value)] = size, value  # Held, so that its id goes to no other.
        return size
