"""The `[chat]` table of the settings."""

from __future__ import annotations

import math
from dataclasses import dataclass

from callboard import Environment, Setting

SETTINGS = [Setting.integer("history_turns"), Setting.number("retention_days")]


@dataclass(frozen=True)
class Options:
    """What the user chose."""

    history_turns: int = 20
    """How many earlier messages, each with its reply, an agent is told of."""
    retention_days: float = math.inf

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the table."""
        return cls(**environment.options("chat", SETTINGS))
