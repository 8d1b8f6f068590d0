"""The `[tools]` table of the settings."""

from __future__ import annotations

import pydantic

from callboard import Environment, ValidationError
from callboard.names import did_you_mean


class Options(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What the user chose. Times are in seconds."""

    output_chars: int = pydantic.Field(default=20_000, ge=200)
    command_timeout: pydantic.PositiveFloat = 120
    fetch_timeout: pydantic.PositiveFloat = 30
    mcp_timeout: pydantic.PositiveFloat = 120
    pass_env: tuple[str, ...] = ()
    """Only checked here: `Environment.command_variables` applies it."""
    local_addresses: bool = True
    """Whether `fetch_url` may reach this machine and its private network."""
    search_url: str = "https://html.duckduckgo.com/html/"

    @classmethod
    def read(cls, environment: Environment) -> Options:
        """Read the table. An untrusted project cannot loosen what the user has set."""
        table = environment.options("tools")
        trusted = environment.options("tools", trusted_only=True)
        if table.get("local_addresses", False) is not False:
            table["local_addresses"] = trusted.get("local_addresses", True)
        try:
            return cls.model_validate(table)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            key = str(problem["loc"][0])
            if key not in cls.model_fields:
                fix = did_you_mean(key, cls.model_fields, "Remove it from callboard.toml.")
                raise ValidationError(f"'{key}' under [tools] is unknown.", fix=fix) from error
            message = f"'{key}' under [tools] cannot be {problem['input']!r}."
            raise ValidationError(message, fix=f"{problem['msg']}.") from error
