"""The keys of an agent's file that bear on its model, under each format's spelling."""

from __future__ import annotations

from typing import Any

from callboard import Agent, ValidationError
from callboard.names import fold
from callboard_models.naming import qualified


def max_turns(agent: Agent) -> int | None:
    """Return how many rounds of tool calls the agent may make."""
    return _count(agent, "max_turns", "max_steps", "max_iter", "steps")


def max_tokens(agent: Agent) -> int | None:
    """Return how long each of its replies may be."""
    return _count(agent, "max_tokens", "max_output_tokens")


def time_limit(agent: Agent) -> float | None:
    """Return how many seconds it may take."""
    minutes = _number(agent, "timeout_mins")
    return 60 * minutes if minutes else _number(agent, "max_execution_time")


def base_url(agent: Agent) -> str | None:
    """Return the OpenAI-compatible server that it names."""
    return text(agent, "base_url", "model_url")


def reflects(agent: Agent) -> bool:
    """Say whether its answer is to be reviewed once."""
    return str(_find(agent, "reflection")[1]).lower() in ("true", "yes", "on")


def reflection_model(agent: Agent) -> str | None:
    """Return the model that reviews its answer, which is of its own provider unless it says."""
    model = text(agent, "reflection_model")
    return model and qualified(agent.provider, model)


def text(agent: Agent, *spellings: str) -> str | None:
    """Return the text under a key."""
    value = _find(agent, *spellings)[1]
    return value.strip() or None if isinstance(value, str) else None


def _count(agent: Agent, *spellings: str) -> int | None:
    number = _number(agent, *spellings)
    return None if number is None else max(int(number), 1)


def _number(agent: Agent, *spellings: str) -> float | None:
    key, value = _find(agent, *spellings)
    if value is None:
        return None
    if str(value).replace(".", "", 1).isdecimal() and float(value) > 0:
        return float(value)
    message = f"'{key}' of {agent.id} cannot be {value!r}."
    raise ValidationError(message, fix="Use a number above 0.", path=agent.path)


def _find(agent: Agent, *spellings: str) -> tuple[str, Any]:
    wanted = set(map(fold, spellings))
    return next(((k, v) for k, v in agent.extra.items() if fold(k) in wanted), ("", None))
