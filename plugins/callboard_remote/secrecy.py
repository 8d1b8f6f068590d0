"""Fills `${NAME}` placeholders, and keeps what was filled in out of whatever is stored or shown."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from callboard import CallboardError, OperationError, ValidationError

_PLACEHOLDER = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^{}]*))?\}")
_SECRET_NAME = re.compile(
    r"(?i)key(?!word|board)|token(?!s|iz)|secret|passw|credential|authorization|cookie"
)
_IN_ADDRESS = re.compile(r"(?i)://[^/:@\s]*:([^/@\s]+)@|[?&][\w-]*(?:key|token|sig)\w*=([^&\s]+)")
_SHORTEST = 6
"""Hiding less than this would garble ordinary words."""
_MASK = "[hidden]"


class Secrets:
    """An error loses each value that was filled in; an answer, those that are named as secret."""

    def __init__(self) -> None:
        self._secret: set[str] = set()
        self._filled: set[str] = set()

    def fill(self, text: str, key: str = "") -> str:
        """Return the setting called `key` with its placeholders filled, once."""

        def variable(found: re.Match[str]) -> str:
            name = found["name"]
            if (value := os.environ.get(name, "").strip() or found["default"]) is None:
                message = f"It needs ${{{name}}}, which has no value."
                raise ValidationError(message, fix=f"Set the variable {name}.")
            self._filled.add(value)
            self.note(name, value)
            return value

        self.note(key, filled := _PLACEHOLDER.sub(variable, text))
        return filled

    def note(self, name: str, value: str) -> None:
        """Remember a value if its name says that it is secret, and any password inside it."""
        self._secret.update(each for found in _IN_ADDRESS.findall(value) for each in found)
        if _SECRET_NAME.search(name):
            self._secret.add(re.sub(r"(?i)^(bearer|basic) +", "", value))

    def hidden(self, answer: Any) -> Any:
        """Return JSON values without the secrets that a server repeats in them."""
        if isinstance(answer, dict):
            return {self.hidden(key): self.hidden(value) for key, value in answer.items()}
        if isinstance(answer, list):
            return [*map(self.hidden, answer)]
        return _without(answer, self._secret) if isinstance(answer, str) else answer

    @contextmanager
    def guarding(self, place: str) -> Iterator[None]:
        """Turn whatever goes wrong with a server into an error of ours that holds no secret."""
        try:
            yield
        except Exception as raised:  # noqa: BLE001 - someone else's server, client and data
            error = _innermost(raised)
            if not isinstance(error, CallboardError):
                error = OperationError(f"{place} cannot be used: {reason(error)}.")
            error.message = _without(error.message, self._secret | self._filled)
            error.args = (error.message,)
            raise error from None


def reason(error: BaseException) -> str:
    """Say in a line what a client raised."""
    error = _innermost(error)
    return str(error).partition("\n")[0].rstrip(".")[:500] or type(error).__name__


def bare(url: str) -> str:
    """Return an address without the parts that may hold a secret."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url)


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _without(text: str, values: set[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, _MASK) if len(value) >= _SHORTEST else text
    return text
