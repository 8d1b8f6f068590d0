"""What a store keeps of a run: one header, and a journal that only grows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from callboard.base.errors import ERRORS, CallboardError, OperationError, describe

RunStatus = Literal["running", "waiting", "succeeded", "failed", "cancelled"]
ENDED: tuple[RunStatus, ...] = ("succeeded", "failed", "cancelled")
STATUSES: tuple[RunStatus, ...] = ("running", "waiting", *ENDED)

Kind = Literal["step", "call", "status", "resume", "signal"]
"""`step` is how a step stands; `call` is a selection, a policy's decision, a sleep or a halt;
`status` is how the run stands; `resume` grants fresh attempts; `signal` is a person's
approval, rejection or cancellation, of which the first for a key is the only one kept."""


class Record(NamedTuple):
    """One entry of a journal. `data` holds JSON values only."""

    key: str
    kind: Kind
    data: dict[str, Any]


def status_record(status: RunStatus, at: float, **fields: Any) -> Record:
    """Build the record of a change in a run's status."""
    return Record(":status", "status", {"status": status, "at": at, **fields})


def calls_off(signal: Record) -> bool:
    """Say whether a signal rejects or cancels its run."""
    return bool(signal.data["action"] != "approve")


@dataclass(frozen=True)
class RunHeader:
    """All that a run froze when it started."""

    id: str
    workflow: str
    trace_id: str
    created: float
    plan: dict[str, Any]
    input: Any
    task: str | None
    grant: dict[str, Any]
    board: dict[str, Any]
    """The arguments that make a board like the one that started it, `project` among them."""


@dataclass(frozen=True)
class RunSummary:
    """A run, as a list shows it. Times are seconds since the epoch."""

    id: str
    project: str
    workflow: str
    status: RunStatus
    created: float
    updated: float
    interrupted: bool = False
    """Whether it is `running` with nobody at work on it."""

    def to_json(self) -> dict[str, Any]:
        """Return the summary as `callboard runs list` shows it."""
        return {"run_id": self.id} | {key: v for key, v in vars(self).items() if key != "id"}


@dataclass(frozen=True)
class Failure:
    """An error as data. `step` is the path of the step that it stopped the run at."""

    code: str
    message: str
    retryable: bool = True
    step: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        """Describe what was raised."""
        known = error if isinstance(error, CallboardError) else OperationError
        return cls(known.code, describe(error).encode(errors="replace").decode(), known.retryable)

    def to_error(self) -> CallboardError:
        """Return an error of the same code, to raise."""
        error = ERRORS.get(self.code, OperationError)(self.message)
        error.code, error.retryable = self.code, self.retryable
        return error

    def to_json(self) -> dict[str, Any]:
        """Return the fields that apply."""
        return {key: value for key, value in vars(self).items() if value is not None}
