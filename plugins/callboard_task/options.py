"""The `[task]` table of the settings."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from callboard import Diagnostic, Environment
from callboard.names import did_you_mean

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_KEYS = ("embeddings", "min_fit")
_OFF = ("off", "false", "no", "0")
_ON = ("on", "true", "yes", "1")


@dataclass
class Options:
    """What the user chose. A value that cannot be used is a warning, and the default stands."""

    model: str | None = DEFAULT_MODEL
    """A Hugging Face repository or a folder, or None to rank by words alone."""
    asked_for_model: bool = False
    min_fit: float = 0.5
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the table, and `CALLBOARD_EMBEDDINGS`, which overrides its `embeddings`."""
        options, table = cls(), environment.options("task")
        for key in table:
            if key not in _KEYS:
                fix = did_you_mean(key, _KEYS, "Remove it.")
                options._warn("unknown-key", f"The key '{key}' under [task] is unknown.", fix)
        options._set_min_fit(table.get("min_fit", options.min_fit))
        if variable := os.environ.get("CALLBOARD_EMBEDDINGS"):
            options._set_model(variable, trusted=True)
        elif "embeddings" in table:
            trusted = environment.options("task", trusted_only=True).get("embeddings")
            options._set_model(table["embeddings"], trusted=trusted == table["embeddings"])
        return options

    def _set_min_fit(self, value: object) -> None:
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1:
            self.min_fit = value
        else:
            message = f"'min_fit' under [task] cannot be {value!r}."
            self._warn("bad-value", message, "Use a number from 0 to 1.")

    def _set_model(self, value: object, *, trusted: bool) -> None:
        if str(value).lower() in _OFF:
            self.model = None
        elif str(value).lower() in _ON:
            self.asked_for_model = True
        elif not isinstance(value, str) or not value.strip():
            message = f"'embeddings' under [task] cannot be {value!r}."
            self._warn("bad-value", message, "Use false, a Hugging Face repository or a folder.")
        elif trusted:
            self.model, self.asked_for_model = value, True
        else:
            self.model = None
            message = f"Agents are ranked by words alone, for an untrusted project names {value}."
            self._warn("untrusted", message, "Run 'callboard trust'.")

    def _warn(self, code: str, message: str, fix: str | None) -> None:
        self.diagnostics.append(Diagnostic("warning", code, message, fix, plugin="task"))
