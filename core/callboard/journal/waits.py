"""What a run can wait for, and which signal or deadline ends a wait."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NotRequired, TypedDict

from callboard.journal.records import Record

WaitKind = Literal["approval", "tool", "event"]


class Wait(TypedDict):
    """One thing that a step waits for, as its record has it."""

    key: str
    """The step's key, or for a wait inside an agent that key, `~`, and the id of the call."""
    kind: WaitKind
    message: str
    input: Any
    since: float
    name: NotRequired[str]
    """The event's name."""
    schema: NotRequired[dict[str, Any] | None]
    timeout: NotRequired[float | None]


def deadline_of(wait: Wait) -> float | None:
    """Return when the wait times out, in seconds since the epoch."""
    timeout = wait.get("timeout")
    return None if timeout is None else wait["since"] + timeout


def answer_key(wait_key: str) -> str:
    """Return the key of the signal that approves or rejects a wait."""
    return f"{wait_key}:answer"


def sent_in_time(wait: Wait, signals: Iterable[Record]) -> list[Record]:
    """Return the `send` signals that are meant for the wait and came before its deadline."""
    deadline = deadline_of(wait)
    named = (each for each in signals if each.data["name"] == wait["name"])
    meant = (each for each in named if each.data.get("step") in (None, wait["key"]))
    return [each for each in meant if deadline is None or each.data["at"] <= deadline]
