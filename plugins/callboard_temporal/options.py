"""The `[temporal]` table of the settings."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from callboard import (
    Environment,
    LimitExceededError,
    PermissionDeniedError,
    Setting,
    ValidationError,
)
from callboard_support.settings import setting, settings_of

_MEGABYTE = 1024 * 1024
_VARIABLES = {
    "address": "TEMPORAL_ADDRESS",
    "namespace": "TEMPORAL_NAMESPACE",
    "task_queue": "TEMPORAL_TASK_QUEUE",
    "payload_folder": "CALLBOARD_PAYLOAD_FOLDER",
}


@dataclass(frozen=True)
class Bounds:
    """Temporal's limits for one run. They are stored with it, so every worker replays it alike."""

    fan_out: int = setting(64, Setting.integer)
    heartbeat_timeout: int = setting(10, Setting.integer)
    history_events: int = setting(51_200, Setting.integer)
    payload_bytes: int = setting(2 * _MEGABYTE, Setting.integer, least=16_384)
    history_bytes: int = setting(50 * _MEGABYTE, Setting.integer, least=16_384)
    journal_bytes: int = setting(256 * _MEGABYTE, Setting.integer, least=16_384)

    @property
    def page_bytes(self) -> int:
        """The most that goes in one payload, with room left for what Temporal wraps it in."""
        return self.payload_bytes * 15 // 16

    @property
    def large_bytes(self) -> int:
        """The size from which a payload may go by reference."""
        return self.payload_bytes // 16

    @property
    def inline_bytes(self) -> int:
        """How much of large payloads one process puts in a history, if no folder is shared."""
        return self.history_bytes * 2 // 5

    @property
    def text_bytes(self) -> int:
        """The most text in a step's heartbeat, which is too little to go to a file.

        Temporal ends a workflow whose state, with the heartbeats of all its steps, is over 8 MiB.
        """
        return min(self.large_bytes // 2, 4 * _MEGABYTE // self.fan_out)

    def is_long(self, events: int, size: int) -> bool:
        """Say whether a history should end, while there is room for the steps that are at work."""
        return events > self.history_events // 5 or size > self.history_bytes * 3 // 5

    def takes_signals(self, events: int, size: int) -> bool:
        """Say whether steps may go on adding records. Temporal refuses the 10,001st signal."""
        return events <= self.history_events // 6 and not self.is_long(events, size)

    def too_long(self) -> LimitExceededError:
        """Build the refusal for a run that has recorded too much."""
        return LimitExceededError(
            f"The run has recorded over {self.journal_bytes:,} bytes.",
            fix="Raise journal_bytes under [temporal] and resume it, or split it up.",
        )


SETTINGS = [*map(Setting.text, _VARIABLES), *settings_of(Bounds)]


@dataclass(frozen=True)
class Options:
    """Where Temporal is. What is None here comes from Temporal's own configuration file."""

    bounds: Bounds
    address: str | None = None
    namespace: str | None = None
    task_queue: str = "callboard"
    payload_folder: str | None = None

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the settings, with the process's variables laid over them."""
        if any(re.search("key|tls|cert", key) for key in environment.options("temporal")):
            fix = "Secrets go in TEMPORAL_API_KEY and the TEMPORAL_TLS variables."
            raise ValidationError("[temporal] in callboard.toml takes no secret.", fix=fix)
        given = environment.options("temporal", SETTINGS)
        trusted = environment.options("temporal", trusted_only=True)
        places = {key: value for key, name in _VARIABLES.items() if (value := os.environ.get(name))}
        for key in _VARIABLES.keys() & given.keys() - places.keys():
            if trusted.get(key) != given[key]:
                message = f"The project names Temporal's {key}, and is not trusted with it."
                raise PermissionDeniedError(message, fix="Look it over with 'callboard trust'.")
            places[key] = given[key]
        bounds = Bounds(**{key: value for key, value in given.items() if key not in _VARIABLES})
        return cls(bounds, **places)
