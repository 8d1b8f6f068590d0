"""The `[server]` table of the settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from callboard import Environment, Setting
from callboard_support.settings import setting, settings_of

_ADDRESSES = ("hosts", "origins")


@dataclass(frozen=True)
class Options:
    """The server's allowed addresses and its resource limits."""

    hosts: Sequence[str] = setting((), Setting.texts)
    """Accepted host names, besides loopback and its own address."""
    origins: Sequence[str] = setting((), Setting.texts)
    """Allowed web origins, besides its own."""
    max_body_bytes: int = setting(8 * 1024 * 1024, Setting.integer)
    max_runs: int = setting(256, Setting.integer)
    wait_seconds: int = setting(600, Setting.integer)
    """How long an MCP tool waits for its run, unless the call says."""

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the table. An untrusted project cannot open the server to other addresses."""
        given = environment.options("server", SETTINGS)
        trusted = environment.options("server", trusted_only=True)
        return cls(**{key: v for key, v in given.items() if key not in _ADDRESSES} | trusted)


SETTINGS = settings_of(Options)
