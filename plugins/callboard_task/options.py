"""The `[task]` table of the settings."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from callboard import Diagnostic, Environment, Setting
from callboard_support.settings import setting, settings_of

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TASK_CHARACTERS = 4000
"""The request comes first in a long task; the rest is usually pasted code or logs."""
_OFF = ("off", "false", "no", "0")
_ON = ("on", "true", "yes", "1")


def _is_switch(value: object) -> bool:
    return str(value).lower() in _ON + _OFF


@dataclass(frozen=True)
class Options:
    """The keys of `[task]`. `embeddings` is None when the user has not set it."""

    embeddings: str | int | None = setting(
        None,
        Setting,
        expects="true, false, a Hugging Face repository or a folder",
        accepts=lambda value: value.strip() if isinstance(value, str) else _is_switch(value),
    )
    min_fit: float = setting(
        0.5,
        Setting,
        expects="a number from 0 to 1",
        accepts=lambda value: type(value) in (int, float) and 0 <= value <= 1,
        from_text=float,
    )
    judge: bool = setting(False, Setting.flag)

    @property
    def model(self) -> str | None:
        """A Hugging Face repository or a folder, or None to rank by words alone."""
        if self.embeddings is None or _is_switch(self.embeddings):
            return None if str(self.embeddings).lower() in _OFF else DEFAULT_MODEL
        return str(self.embeddings)


def read_options(environment: Environment, warn: Callable[[Diagnostic], None]) -> Options:
    """Read `[task]` and `CALLBOARD_EMBEDDINGS`. A bad value warns, and keeps its default."""
    options = Options(**environment.options("task", settings_of(Options), on_mistake=warn))
    if variable := os.environ.get("CALLBOARD_EMBEDDINGS"):
        return replace(options, embeddings=variable)
    value = options.embeddings
    if value is None or _is_switch(value):
        return options
    if value == environment.options("task", trusted_only=True).get("embeddings"):
        return options
    message = f"Agents are ranked by words alone, for an untrusted project names {value}."
    warn(Diagnostic("warning", "untrusted", message, "Run 'callboard trust'."))
    return replace(options, embeddings=False)
