"""The table `[server]` of `callboard.toml`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from callboard import Environment, ValidationError
from callboard.names import did_you_mean

_ADDRESSES = ("hosts", "origins")


@dataclass(frozen=True)
class Settings:
    """Whom the server answers, and how much it takes on."""

    hosts: Sequence[str] = ()
    """The names that it answers to, besides loopback and its own address."""
    origins: Sequence[str] = ()
    """The web pages that may call it, besides its own."""
    max_body_bytes: int = 8 * 1024 * 1024
    max_runs: int = 256

    @classmethod
    def read(cls, environment: Environment) -> Settings:
        """Read the settings. An untrusted project cannot open the server to other addresses."""
        given = environment.options("server")
        for key, value in given.items():
            _check(key, value)
        trusted = environment.options("server", trusted_only=True)
        return cls(**{key: v for key, v in given.items() if key not in _ADDRESSES} | trusted)


def _check(key: str, value: Any) -> None:
    known = [each.name for each in fields(Settings)]
    if key not in known:
        fix = did_you_mean(key, known, f"The keys are {', '.join(known)}.")
        raise ValidationError(f"[server] in callboard.toml has no key '{key}'.", fix=fix)
    if key in _ADDRESSES:
        fits = isinstance(value, list) and all(isinstance(each, str) for each in value)
        wanted = "a list of texts"
    else:
        fits, wanted = type(value) is int and value > 0, "a whole number above 0"
    if not fits:
        message = f"[server] {key} in callboard.toml cannot be {value!r}."
        raise ValidationError(message, fix=f"Write {wanted}.")
