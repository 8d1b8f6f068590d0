"""Reads the workflow's result, and decides whether it passes `fail_on`."""

from __future__ import annotations

from typing import Any

import pydantic

from callboard_review.results import SEVERITIES, Review, Severity

_REVIEW = pydantic.TypeAdapter(Review)


def read_review(output: Any) -> Review | None:
    """Return a run's output as a review, or None if it is something else."""
    try:
        return _REVIEW.validate_python(output)
    except pydantic.ValidationError:
        return None


def failure(result: dict[str, Any], fail_on: Severity) -> str | None:
    """Return why a review fails, or None if no finding is as severe as `fail_on`."""
    review, failing = _REVIEW.validate_python(result), SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    if not (count := sum(each.severity in failing for each in review.findings)):
        return None
    findings = f"{'new ' * bool(review.change)}finding{'s' * (count != 1)}"
    return f"The review fails on {count:,} {findings} (fail_on={fail_on})."
