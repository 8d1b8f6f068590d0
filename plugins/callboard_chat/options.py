"""The `[chat]` table of the settings."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields

from callboard import Environment, ValidationError
from callboard.names import did_you_mean


@dataclass(frozen=True)
class Options:
    """What the user chose."""

    history_turns: float = 20
    """How many earlier messages, each with its reply, an agent is told of."""
    retention_days: float = math.inf

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the table."""
        table, known = environment.options("chat"), [field.name for field in fields(cls)]
        for key, value in table.items():
            if key not in known:
                fix = did_you_mean(key, known, "Remove it from callboard.toml.")
                raise ValidationError(f"'{key}' under [chat] is unknown.", fix=fix)
            if type(value) not in (int, float) or not value > 0:
                message = f"'{key}' under [chat] cannot be {value!r}."
                raise ValidationError(message, fix="Use a number above 0.")
        return cls(**table)
