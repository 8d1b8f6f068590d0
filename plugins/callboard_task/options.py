"""The `[task]` table of the settings."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

from callboard import Diagnostic, Environment, Setting

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_OFF = ("off", "false", "no", "0")
_ON = ("on", "true", "yes", "1")
SETTINGS = [
    Setting(
        "embeddings",
        "true, false, a Hugging Face repository or a folder",
        lambda value: value.strip() if isinstance(value, str) else str(value).lower() in _ON + _OFF,
    ),
    Setting(
        "min_fit",
        "a number from 0 to 1",
        lambda value: type(value) in (int, float) and 0 <= value <= 1,
        from_text=float,
    ),
]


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
        options = cls()
        table = environment.options("task", SETTINGS, on_mistake=options._warn)
        options.min_fit = table.get("min_fit", options.min_fit)
        if variable := os.environ.get("CALLBOARD_EMBEDDINGS"):
            options._set_model(variable, trusted=True)
        elif "embeddings" in table:
            trusted = environment.options("task", trusted_only=True).get("embeddings")
            options._set_model(str(table["embeddings"]), trusted=trusted == table["embeddings"])
        return options

    def _set_model(self, value: str, *, trusted: bool) -> None:
        if value.lower() in _OFF:
            self.model = None
        elif value.lower() in _ON:
            self.asked_for_model = True
        elif trusted:
            self.model, self.asked_for_model = value, True
        else:
            self.model = None
            message = f"Agents are ranked by words alone, for an untrusted project names {value}."
            self._warn(Diagnostic("warning", "untrusted", message, "Run 'callboard trust'."))

    def _warn(self, diagnostic: Diagnostic) -> None:
        self.diagnostics.append(replace(diagnostic, level="warning", plugin="task"))
