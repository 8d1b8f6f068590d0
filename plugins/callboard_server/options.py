"""The `[server]` table of the settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from callboard import Environment, Setting

_ADDRESSES = ("hosts", "origins")
SETTINGS = [*map(Setting.texts, _ADDRESSES), *map(Setting.integer, ("max_body_bytes", "max_runs"))]


@dataclass(frozen=True)
class Options:
    """Whom the server answers, and how much it takes on."""

    hosts: Sequence[str] = ()
    """The names that it answers to, besides loopback and its own address."""
    origins: Sequence[str] = ()
    """The web pages that may call it, besides its own."""
    max_body_bytes: int = 8 * 1024 * 1024
    max_runs: int = 256

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the table. An untrusted project cannot open the server to other addresses."""
        given = environment.options("server", SETTINGS)
        trusted = environment.options("server", trusted_only=True)
        return cls(**{key: v for key, v in given.items() if key not in _ADDRESSES} | trusted)
