"""The error policies `stop`, `continue`, `retry` and `fallback`."""

from __future__ import annotations

from callboard import Decision, ErrorPolicy, Setback, hookimpl

_LONGEST_BACKOFF_SECONDS = 300.0
_MOST_DOUBLINGS = 32


@hookimpl
def callboard_error_policies() -> list[ErrorPolicy]:
    """Add the four policies."""
    return [
        ErrorPolicy("stop", lambda setback: Decision("stop")),
        ErrorPolicy("continue", lambda setback: Decision("continue")),
        ErrorPolicy("retry", _retry),
        ErrorPolicy("fallback", _fall_back, requires=("fallback_agent",)),
    ]


def _retry(setback: Setback) -> Decision:
    """Try again, waiting twice as long each time; then fall back, if there is an agent for it."""
    if setback.fell_back or not setback.error.retryable or setback.attempt > setback.max_retries:
        return _fall_back(setback)
    doubled = setback.backoff * 2 ** min(setback.attempt - 1, _MOST_DOUBLINGS)
    return Decision("retry", delay=min(doubled, max(setback.backoff, _LONGEST_BACKOFF_SECONDS)))


def _fall_back(setback: Setback) -> Decision:
    """Give the step to the fallback agent, once."""
    return Decision("fallback" if setback.fallback_agent and not setback.fell_back else "stop")
