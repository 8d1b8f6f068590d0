"""The effects that the interpreter can request. They are data, so any backend can record them."""

from __future__ import annotations

from typing import Any, NamedTuple

from callboard.agents.handoff import Handoff
from callboard.errors import Failure
from callboard.selection.query import Query
from callboard.workflow.model import ErrorHandling
from callboard.workflow.plan import Scope
from callboard.workflow.policies import FailedAttempt


class CallAgent(NamedTuple):
    """Run an agent. The result is a `CallRecord`."""

    agent: str
    handoff: Handoff
    scope: Scope
    after: str | None
    """The id of the step before, for the run's graph."""


class SelectAgent(NamedTuple):
    """Select an agent. The result has `agent` and `reason`, or `error`.

    If a judge is to have the last word, it also has `judge`: that `agent`, its `input`, and
    `otherwise`, the id of the fallback agent.
    """

    query: Query
    fallback: bool
    scope: Scope
    judge: bool | None = None


class ApplyPolicy(NamedTuple):
    """Ask an error policy what follows a failure. The result has `action` and `delay`."""

    handling: ErrorHandling
    attempt: FailedAttempt


class ReportStatus(NamedTuple):
    """Record a step's status for people to see. A replay repeats it, so it needs no commit."""

    fields: dict[str, Any]


Effect = CallAgent | SelectAgent | ApplyPolicy | ReportStatus


class Stopped(Exception):  # noqa: N818 - an outcome, not a fault
    """A step failed, and its error policy said to stop."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Suspended(Exception):  # noqa: N818 - an outcome, not a fault
    """The run can go no further until it gets a signal."""
