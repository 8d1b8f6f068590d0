"""What went wrong between us and a model, in one line that holds no key."""

from __future__ import annotations

import os
import re
import time
from email.utils import parsedate_to_datetime
from typing import TypeVar

from callboard import (
    CallboardError,
    LimitExceededError,
    NotFoundError,
    OperationError,
    TimedOutError,
)

E = TypeVar("E", bound=CallboardError)

KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "deepseek": "DEEPSEEK_API_KEY",
    "openai": "OPENAI_API_KEY",
}
_LONGEST_DETAIL = 300
_SHORTEST_REAL_KEY = 12


class BusyError(OperationError):
    """A 429 or a 5xx. `wait` is the number of seconds that the server asked for, if it did."""

    wait: float | None = None


def hopeless(error: E) -> E:
    """Mark an error that no retry can mend."""
    error.retryable = False
    return error


def refused(model: object, status: int, detail: str, retry_after: str | None) -> CallboardError:
    """Build the error for an HTTP status that has no fix of its own."""
    message = f"{model} answered {status}: {brief(detail)}."
    if status == 404:
        return hopeless(NotFoundError(message, fix="Check the model's name and the address."))
    if status == 501 or (status < 500 and status not in (408, 429)):
        return hopeless(OperationError(message))
    error = BusyError(message, fix="Try again later, or choose another model with --model.")
    error.wait = _seconds(retry_after)
    return error


def blames_the_model(complaint: str) -> bool:
    """Tell the 404 of a missing model from that of a missing route."""
    return bool(re.search(r"\bmodel\b", complaint, re.IGNORECASE))


def too_long(
    model: object, detail: str, fix: str = "use a model with a larger one"
) -> LimitExceededError:
    """Build the refusal of a prompt that could only be sent cut."""
    message = f"The prompt does not fit the context of {model}: {brief(detail)}."
    return LimitExceededError(message, fix=f"Shorten it, or {fix}.")


def silent(model: object, seconds: float) -> TimedOutError:
    """Build the error for a server that stopped sending."""
    fix = "If it is only slow, raise timeout under [models] in callboard.toml."
    return TimedOutError(f"{model} sent nothing for {seconds:g} s.", fix=fix)


def brief(detail: str) -> str:
    """Make a server's words fit in our line. Some servers repeat the key that they were sent."""
    line = " ".join(without_keys(detail, shortest=4).split()).rstrip(".")
    return line[:_LONGEST_DETAIL] or "no reason was given"


def without_keys(text: str, shortest: int = _SHORTEST_REAL_KEY) -> str:
    """Put its variable's name in place of each key. A short one is a stand-in, such as `none`."""
    for variable in KEY_VARIABLES.values():
        if len(key := os.environ.get(variable, "").strip()) >= shortest:
            text = text.replace(key, f"[{variable}]")
    return text


def _seconds(retry_after: str | None) -> float | None:
    """Read `Retry-After`, which holds seconds or a date."""
    if not retry_after:
        return None
    try:
        if retry_after.replace(".", "", 1).isdecimal():
            return float(retry_after)
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except ValueError:
        return None
