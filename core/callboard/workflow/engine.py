"""All that the interpreter can ask for. The calls are data, so any engine can record them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from callboard.execution.handoff import Handoff
from callboard.execution.policies import Setback
from callboard.runs.records import Failure
from callboard.selection.query import Query
from callboard.workflow.model import ErrorHandling
from callboard.workflow.plan import Scope

T = TypeVar("T")


class Invoke(NamedTuple):
    """Run an agent. Gives its record: `status`, then `output`, `error`, or a `plan` to expand."""

    agent: str
    handoff: Handoff
    scope: Scope
    after: str | None


class Choose(NamedTuple):
    """Select an agent. Gives `agent` and `reason`, or `error`."""

    query: Query
    fallback: bool
    scope: Scope


class Consult(NamedTuple):
    """Ask an error policy. Gives `action` and `delay`."""

    handling: ErrorHandling
    setback: Setback


class Note(NamedTuple):
    """Record how a step stands, for people. A replay would say it again, so it needs no sync."""

    fields: dict[str, Any]


Call = Invoke | Choose | Consult | Note


class Stopped(Exception):  # noqa: N818 - an outcome, not a fault
    """A step failed, and its error policy said to stop."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Suspended(Exception):  # noqa: N818 - an outcome, not a fault
    """Nothing more can be done until a person answers."""


class Engine(Protocol):
    """Does each thing once: asked again under the same key, it gives the recorded answer."""

    async def step(self, key: str, call: Call) -> dict[str, Any]:
        """Make a call, and return its outcome once that is safe."""

    async def wait(self, key: str) -> None:
        """Return if a person has approved the step, and otherwise raise `Suspended`."""

    async def sleep(self, key: str, seconds: float) -> None:
        """Let time pass."""

    async def branches(
        self, key: str, branches: Sequence[Callable[[], Awaitable[T]]], limit: int
    ) -> list[T]:
        """Run branches, `limit` at a time, and return their values in order.

        One that is `Stopped` cancels the others. One that is `Suspended` lets them finish.
        """

    async def within(self, key: str, work: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Return the value of `work`, or cancel it and raise `TimeoutError`."""
