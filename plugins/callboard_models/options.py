"""The `[models]` table of the settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from callboard import Environment, ValidationError
from callboard.names import did_you_mean, fold
from callboard_models.naming import CLOUDS, ModelName, Wish

_LEAST = {
    "answer_timeout": 1,
    "max_context": 1,
    "max_tokens": 1,
    "max_turns": 1,
    "retries": 0,
    "timeout": 1,
    "token_budget": 1,
}
_KEYS = ("default", "aliases", "cloud", *_LEAST)
_SPENDING = ("max_tokens", "token_budget")
"""The user's limits on cost, which an untrusted project may lower but not raise."""


@dataclass
class Options:
    """The user's table, with the project's laid over it."""

    defaults: list[Wish] = field(default_factory=list)
    """The project's default model, then the user's."""
    aliases: dict[str, Wish] = field(default_factory=dict)
    clouds: set[str] = field(default_factory=set)
    """The cloud providers that the user's settings, or a trusted project's, name."""
    answer_timeout: int = 3600
    max_context: int | None = None
    max_tokens: int | None = None
    max_turns: int = 30
    retries: int = 3
    timeout: int = 600
    token_budget: int | None = None

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read both tables. A mistake is an error, for it could send a prompt or money astray."""
        options, trusted = cls(), environment.options("models", trusted_only=True)
        for table in environment.settings.options:
            for spelling, value in table.values.items() if fold(table.name) == "models" else ():
                key, origin = spelling.lower().replace("-", "_"), table.origin
                vouched = not origin.in_project or trusted.get(key) == value
                try:
                    options._set(key, value, origin.path, vouched=vouched)
                except ValidationError as error:
                    error.path, error.line = origin.path, origin.line
                    raise
        return options

    def _set(self, key: str, value: Any, path: str, *, vouched: bool) -> None:
        def wish(text: object) -> Wish:
            if not isinstance(text, str) or not text.strip():
                raise _bad(key, text, 'Name a model, as in "ollama:qwen2.5-coder:7b".')
            if vouched and (name := ModelName.parse(text)) and name.cloud:
                self.clouds.add(name.cloud)
            return Wish(text.strip(), "user" if vouched else "project", path)

        if key == "default":
            self.defaults.insert(0, wish(value))
        elif key == "aliases":
            if not isinstance(value, Mapping):
                raise _bad(key, value, 'Use a table, as in { sonnet = "ollama:qwen3" }.')
            self.aliases |= {alias.lower(): wish(text) for alias, text in value.items()}
        elif key == "cloud":
            if not isinstance(value, list) or any(each not in CLOUDS for each in value):
                raise _bad(key, value, f"Use a list of {', '.join(CLOUDS)}.")
            self.clouds.update(value if vouched else ())
        elif key in _LEAST:
            if type(value) is not int or value < _LEAST[key]:
                raise _bad(key, value, f"Use a whole number, at least {_LEAST[key]}.")
            ceiling = getattr(self, key) if key in _SPENDING and not vouched else None
            setattr(self, key, min(value, ceiling or value))
        else:
            fix = did_you_mean(key, _KEYS, "Remove it.")
            raise ValidationError(f"The key '{key}' under [models] is unknown.", fix=fix)


def _bad(key: str, value: object, fix: str) -> ValidationError:
    return ValidationError(f"'{key}' under [models] cannot be {value!r}.", fix=fix)
