"""The `[tools]` table of the settings."""

from __future__ import annotations

from dataclasses import dataclass

from callboard import Environment, Setting

SETTINGS = [
    Setting.integer("output_chars", least=200),
    *map(Setting.number, ("command_timeout", "fetch_timeout", "mcp_timeout")),
    Setting.texts("pass_env", "a list of the variables' names"),
    Setting.flag("local_addresses"),
    Setting.text("search_url", "a web address"),
]


@dataclass(frozen=True)
class Options:
    """What the user chose. Times are in seconds."""

    output_chars: int = 20_000
    command_timeout: float = 120
    fetch_timeout: float = 30
    mcp_timeout: float = 120
    local_addresses: bool = True
    """Whether `fetch_url` may reach this machine and its private network."""
    search_url: str | None = None

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the table. An untrusted project cannot loosen what the user has set."""
        table = environment.options("tools", SETTINGS)
        table.pop("pass_env", None)  # `Environment.command_variables` applies it.
        if table.get("local_addresses"):
            trusted = environment.options("tools", trusted_only=True)
            table["local_addresses"] = trusted.get("local_addresses", True)
        return cls(**table)
