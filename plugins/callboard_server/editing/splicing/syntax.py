"""What the syntaxes have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from callboard.names import fold
from callboard_server.errors import StateError

Address = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


class Name(str):
    """A key that a user chose, and so matches only as it is spelt."""


class Syntax(ABC):
    """Reads and changes the text of one data language."""

    name: str

    def read(self, text: str) -> Any:
        """Return the text's data, or raise a `StateError`."""
        try:
            return self._parse(text)
        except (ValueError, RecursionError):
            fix = "Mend it by hand; 'callboard check' says where."
            raise StateError(f"The file is not valid {self.name}.", fix=fix) from None

    def write(self, text: str, address: Address, value: Any) -> str:
        """Return the text with a value set, or with None removed. Keys match in any spelling.

        Each way to write it is read back, and the first that changes nothing else is taken.
        """
        data = self.read(text)
        address = spelled(data, address)
        if value is None and not holds(data, address):
            return text
        wanted = _comparable(_changed(data, address, value))
        if value is not None and holds(data, address) and wanted == _comparable(data):
            return text
        with suppress(ValueError):
            for candidate in self._candidates(text, address, value):
                with suppress(StateError):
                    if _comparable(self.read(candidate)) == wanted:
                        return candidate
        message = f"'{address[-1]}' cannot be changed without changing more of the file."
        raise StateError(message, fix="Edit it by hand.")

    @abstractmethod
    def _parse(self, text: str) -> Any:
        """Return the text's data, or raise a `ValueError`."""

    @abstractmethod
    def _candidates(self, text: str, address: Address, value: Any) -> Iterable[str]:
        """Yield the text with the change, the closest to the file's own style first."""


def spelled(data: Any, address: Address) -> Address:
    """Return an address with each key that exists as the data spells it."""
    if not address:
        return ()
    key = address[0]
    if isinstance(data, dict) and key not in data and not isinstance(key, Name):
        key = next((each for each in data if fold(each) == fold(str(key))), key)
    return key, *spelled(_child(data, key), address[1:])


def value_at(data: Any, address: Address) -> Any:
    """Return the value at an address, or None."""
    for key in spelled(data, address):
        data = _child(data, key)
    return data


def holds(data: Any, address: Address) -> bool:
    """Say whether an address exists, even if its value is empty."""
    parent, key = value_at(data, address[:-1]), spelled(data, address)[-1]
    return key in parent if isinstance(parent, dict) else _child(parent, key) is not None


def _child(data: Any, key: str | int) -> Any:
    if isinstance(data, list) and isinstance(key, int):
        return data[key]
    return data.get(key) if isinstance(data, dict) else None


def _changed(data: Any, address: Address, value: Any) -> Any:
    key, rest = address[0], address[1:]
    copy: Any = data.copy() if isinstance(data, dict | list) else {}
    if rest or value is not None:
        copy[key] = _changed(_child(data, key), rest, value) if rest else value
    else:
        del copy[key]
    return copy


def _comparable(value: Any) -> object:
    """Drop what the readers ignore: a scalar's type, its outer white space, and empty tables."""
    if isinstance(value, dict):
        return {key: each for key in value if (each := _comparable(value[key])) != {}}
    if isinstance(value, list):
        return [*map(_comparable, value)]
    return {} if value is None else str(value).strip()
