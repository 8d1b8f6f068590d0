"""What a store keeps of a run: one header, and a journal that only grows."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypedDict

RunStatus = Literal["running", "waiting", "succeeded", "failed", "cancelled"]
ENDED: tuple[RunStatus, ...] = ("succeeded", "failed", "cancelled")
STATUSES: tuple[RunStatus, ...] = ("running", "waiting", *ENDED)

Kind = Literal["step", "call", "inner", "status", "resume", "signal"]
"""What a record is about.

- `step`: the state of a step. For a step that calls an agent, the data is a `CallRecord`.
- `inner`: a call that a step's agent made, such as one of a model or a tool.
- `call`: any other result that a replay needs. That is a selection, a policy's decision, a sleep,
  the failure that stopped parallel branches, or the end of a wait.
- `status`: the state of the run.
- `resume`: a failed run was resumed, so its failed steps get fresh attempts.
- `signal`: an approval, a rejection, a cancellation, sent data or consent. Only the first signal
  with a key is kept.
"""
_LISTED_CHARACTERS = 500
FORMAT_VERSION = 2
"""In format 1, an item or a branch that waits gives up its slot to the next."""


class Record(NamedTuple):
    """One entry of a journal. `data` holds JSON values only."""

    key: str
    kind: Kind
    data: dict[str, Any]


CallRecord = TypedDict(
    "CallRecord",
    {
        "agent": str,
        "from": str,  # The agent that the work came from, or `user`.
        "status": str,
        "started": float,
        "seconds": float,
        "task": str,
        "reason": str,
        "input": Any,
        "output": Any,
        "error": dict[str, Any],
        "usage": dict[str, int],  # Its handoffs' tokens are included.
        "cost": float | None,  # US dollars for those tokens, or None if a price is unknown.
        "models": list[str],  # The models that answered.
        "handoffs": list["CallRecord"],
        "plan": dict[str, Any],  # The workflow that the agent returned, if it did.
        "rights": list[str],  # The most rights that the plan's steps may have.
        "waits": list[Any],  # What it waits for, if its status is `waiting`.
        "inner": list[Record],  # Records that a worker had no other way to send.
        "streamed": dict[str, Any],  # On a remote engine, the text that it streamed.
    },
    total=False,
)
"""The data of a `step` record that is about one call of an agent."""


def _in_words(input: Any) -> str:
    if isinstance(input, dict):
        return ", ".join(f"{key}: {_as_text(value)}" for key, value in input.items())
    return "" if input is None else _as_text(input)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def status_record(status: RunStatus, at: float, **fields: Any) -> Record:
    """Build the record of a change in a run's status."""
    return Record(":status", "status", {"status": status, "at": at, **fields})


def last_status(records: Sequence[Record]) -> RunStatus | None:
    """Return the status that these records leave a run in, if they set one."""
    return next((r.data["status"] for r in reversed(records) if r.kind == "status"), None)


def cancels_run(signal: Record) -> bool:
    """Say whether a signal rejects or cancels its run."""
    return signal.data["action"] in ("reject", "cancel") and not signal.data.get("refused")


@dataclass(frozen=True)
class RunHeader:
    """What is fixed when a run starts: its plan, its input, its grant and its board."""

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
    metadata: dict[str, Any] = field(default_factory=dict)
    version: int = 1
    """The `FORMAT_VERSION` that it was started with, whose rules it keeps to the end."""
    rerun_of: str | None = None
    reused: Sequence[Sequence[Any]] = ()
    """The records that a rerun takes over from that run."""

    def summary(self) -> RunSummary:
        """Return the run as a list shows it when it starts."""
        return RunSummary(
            self.id,
            self.board["project"],
            self.workflow,
            "running",
            self.created,
            self.created,
            metadata=self.metadata,
            task=(self.task or _in_words(self.input))[:_LISTED_CHARACTERS],
            agents=[*dict.fromkeys(self.plan.get("agents", {}).values())],
        )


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
    """Whether it is `running` but no process is executing it, as after a crash."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    task: str = ""
    """The first 500 characters of its task or, if it has none, of its input."""
    agents: Sequence[str] = ()
    """The ids of the agents that its workflow names, and of those that it has called."""

    def to_json(self) -> dict[str, Any]:
        """Return the summary as `callboard runs list` shows it."""
        return {"run_id": self.id} | {key: v for key, v in vars(self).items() if key != "id"}
