"""The `[models]` table of the settings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from callboard import Environment, Setting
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
_DEFAULT = Setting.text("default", 'a model, as in "ollama:qwen2.5-coder:7b"')
SETTINGS = [
    _DEFAULT,
    Setting(
        "aliases",
        'a table of models, as in { sonnet = "ollama:qwen3" }',
        lambda value: isinstance(value, dict) and all(map(_DEFAULT.accepts, value.values())),
    ),
    Setting(
        "cloud",
        f"a list of {', '.join(CLOUDS)}",
        lambda value: isinstance(value, list) and all(each in CLOUDS for each in value),
        from_text=Setting.texts("cloud").from_text,
    ),
    *(Setting.integer(name, least=least) for name, least in _LEAST.items()),
]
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
        options, trusted = cls(), environment.options("models", SETTINGS, trusted_only=True)
        for table in environment.settings.tables_of("models"):
            for each in table.options:
                vouched = not each.origin.in_project or trusted.get(each.name) == each.value
                options._set(each.name, each.value, each.origin.path, vouched=vouched)
        return options

    def _set(self, key: str, value: Any, path: str, *, vouched: bool) -> None:
        def wish(text: str) -> Wish:
            if vouched and (name := ModelName.parse(text)) and name.cloud:
                self.clouds.add(name.cloud)
            return Wish(text.strip(), "user" if vouched else "project", path)

        if key == "default":
            self.defaults.insert(0, wish(value))
        elif key == "aliases":
            self.aliases |= {alias.lower(): wish(text) for alias, text in value.items()}
        elif key == "cloud":
            self.clouds.update(value if vouched else ())
        else:
            ceiling = getattr(self, key) if key in _SPENDING and not vouched else None
            setattr(self, key, min(value, ceiling or value))
