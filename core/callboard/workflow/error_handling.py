"""How a step inherits `error_handling` from the steps and the workflow around it."""

from __future__ import annotations

from functools import cache

from callboard.workflow.model import ErrorHandling


@cache
def default_handling() -> ErrorHandling:
    """Return what applies where a workflow sets nothing."""
    return ErrorHandling()


def merge_handling(outer: ErrorHandling, inner: ErrorHandling | None) -> ErrorHandling:
    """Return `outer`, overridden by the keys that `inner` sets explicitly."""
    if inner is None:
        return outer
    changes = {name: getattr(inner, name) for name in inner.model_fields_set}
    if "fallback_agent" in changes and "policy" not in changes and outer.policy != "retry":
        changes["policy"] = "fallback"
    return outer.model_copy(update=changes)


def only_retries(handling: ErrorHandling) -> ErrorHandling | None:
    """Return only the retry settings, or None if the policy is not `retry`."""
    if handling.policy != "retry":
        return None
    return ErrorHandling(policy="retry", max_retries=handling.max_retries, backoff=handling.backoff)
