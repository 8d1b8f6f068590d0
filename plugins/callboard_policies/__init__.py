"""The error policies `stop`, `continue`, `retry` and `fallback`."""

from __future__ import annotations

import callboard
from callboard import hookimpl

_MAX_BACKOFF_SECONDS = 300.0
_MAX_DOUBLINGS = 32


@hookimpl
def callboard_error_policies() -> list[callboard.ErrorPolicy]:
    """Add the four policies."""
    return [
        callboard.ErrorPolicy("stop", lambda failed: callboard.Decision("stop")),
        callboard.ErrorPolicy("continue", lambda failed: callboard.Decision("continue")),
        callboard.ErrorPolicy("retry", _retry),
        callboard.ErrorPolicy("fallback", _fall_back, requires=("fallback_agent",)),
    ]


def _retry(failed: callboard.FailedAttempt) -> callboard.Decision:
    """Retry with exponential backoff, then use the fallback agent if there is one."""
    if failed.fell_back or not failed.error.retryable or failed.attempt > failed.max_retries:
        return _fall_back(failed)
    doubled = failed.backoff * 2 ** min(failed.attempt - 1, _MAX_DOUBLINGS)
    return callboard.Decision(
        "retry", delay=min(doubled, max(failed.backoff, _MAX_BACKOFF_SECONDS))
    )


def _fall_back(failed: callboard.FailedAttempt) -> callboard.Decision:
    """Give the step to the fallback agent, once."""
    return callboard.Decision(
        "fallback" if failed.fallback_agent and not failed.fell_back else "stop"
    )
