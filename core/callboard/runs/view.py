"""A run and its steps as users see them, computed from the journal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from callboard.errors import Failure, OperationError
from callboard.journal import keys
from callboard.journal.calls import InnerCall, call_trees
from callboard.journal.charges import Charge, cost_in, total_cost
from callboard.journal.records import ENDED, Record, RunHeader, RunStatus
from callboard.journal.waits import WaitKind, deadline_of
from callboard.runs.graph import graph_of

StepStatus = Literal["running", "waiting", "succeeded", "failed", "cancelled", "skipped"]
_UNFINISHED = ("running", "waiting")
_AUDITED = ("action", "step", "message", "by", "at", "comment")


@dataclass(slots=True)
class StepRun:
    """One step of a run. Its fields are those of its last attempt."""

    key: str
    status: StepStatus
    history: dict[str, dict[str, Any]]
    """What was recorded of each attempt, by journal key."""
    transcript: list[dict[str, Any]] = field(default_factory=list)
    """Each model turn, tool call, handoff, `once` and wait of every attempt, in order."""
    _charges: dict[str, list[Charge]] = field(default_factory=dict, init=False, repr=False)

    @property
    def id(self) -> str:
        """Its id in the workflow."""
        return self.key.rpartition("/")[2]

    @property
    def kind(self) -> str:
        """The key that sets its kind in the workflow, such as `agent`, `approval` or `loop`."""
        return str(self._last("kind", "agent"))

    @property
    def agent(self) -> str | None:
        """The id of the agent that ran it."""
        agent: str | None = self._last("agent")
        return agent

    @property
    def output(self) -> Any:
        """Its output, as JSON values."""
        return self._last("output")

    @property
    def attempts(self) -> int:
        """How often it was tried."""
        return 0 if self.status == "skipped" else len(self.history)

    @property
    def error(self) -> Failure | None:
        """Why it failed."""
        error = self._last("error")
        return Failure(**error) if error else None

    @property
    def usage(self) -> dict[str, int]:
        """The tokens of all its attempts, their handoffs included."""
        return _total(attempt.get("usage", {}) for attempt in self.history.values())

    @property
    def cost(self) -> float | None:
        """What those tokens cost when they were spent, in US dollars. None is unknown."""
        return total_cost(map(cost_in, self.history.values()))

    @property
    def models(self) -> list[str]:
        """The models that answered it and its handoffs."""
        named = (model for each in self.history.values() for model in each.get("models", ()))
        return [*dict.fromkeys(named)]

    @property
    def charges(self) -> list[Charge]:
        """Its usage in parts, each with its `agent`, `model`, `usage` and `cost`."""
        charges = []
        for key, attempt in self.history.items():
            if key in self._charges:
                charges += self._charges[key]
            elif usage := attempt.get("usage"):  # Format 1 has no record of a step's calls.
                charges.append(Charge(attempt.get("agent"), None, usage, cost_in(attempt)))
        return charges

    def to_json(self) -> dict[str, Any]:
        """Return the step as `callboard runs show` gives it."""
        brief = ("agent", "status", "error", "seconds")
        return {
            **{name: getattr(self, name) for name in ("key", "id", "kind", "agent", "status")},
            "attempts": self.attempts,
            **{name: self._last(name) for name in ("task", "reason", "input", "output", "error")},
            **{name: self._last(name) for name in ("after", "started", "seconds")},
            **{name: getattr(self, name) for name in ("usage", "cost", "models")},
            "handoffs": self._last("handoffs", []),
            "transcript": self.transcript,
            "reused": self._last("reused", False),
            "history": [{name: each.get(name) for name in brief} for each in self.history.values()],
        }

    def _last(self, name: str, default: Any = None) -> Any:
        return next(reversed(self.history.values())).get(name, default)


@dataclass(frozen=True)
class Waiting:
    """Something that a run waits for.

    Attributes:
        key: Names it for `approve` and `reject`.
        message: The question, or what the run waits for.
        kind: `approval`, `tool` for the approval of one tool call, or `event` for data.
        input: The step's input, or for `tool` the `tool` and its `arguments`.
        schema: The JSON Schema that an event's data must fit.
        name: The event's name, for `send`.
        deadline: When an event's wait times out, in seconds since the epoch.
    """

    key: str
    message: str
    kind: WaitKind = "approval"
    input: Any = None
    schema: Mapping[str, Any] | None = None
    name: str | None = None
    deadline: float | None = None


@dataclass
class Run:
    """A run at one moment. Times are seconds since the epoch."""

    id: str
    board: Mapping[str, Any]
    """The arguments of `Callboard` that give the catalog that it started with."""
    workflow: str
    trace_id: str
    created: float
    input: Any
    presentation: Mapping[str, Any] | None
    """The workflow's `output`: the renderers that make a document of the run."""
    status: RunStatus = "running"
    output: Any = None
    error: Failure | None = None
    steps: Sequence[StepRun] = ()
    waiting: Sequence[Waiting] = ()
    audit: list[dict[str, Any]] = field(default_factory=list)
    """Who approved, rejected, cancelled or resumed, when, and with what comment."""
    interrupted: bool = False
    """Whether it is `running` but no process is executing it, as after a crash."""
    task: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    rerun_of: str | None = None
    """The id of the run that this one is a rerun of."""
    updated: float = 0
    """When its status last changed."""

    @property
    def ended(self) -> bool:
        """Whether it has succeeded, failed or been cancelled."""
        return self.status in ENDED

    @property
    def run_id(self) -> str:
        """The id, under the name that it has in JSON."""
        return self.id

    @property
    def project(self) -> str:
        """The folder of its project."""
        return str(self.board["project"])

    @property
    def usage(self) -> dict[str, int]:
        """The tokens of every step."""
        return _total(step.usage for step in self.steps)

    @property
    def cost(self) -> float | None:
        """What those tokens cost when they were spent, in US dollars. None is unknown."""
        return total_cost(step.cost for step in self.steps)

    @property
    def models(self) -> list[str]:
        """The models that answered."""
        return [*dict.fromkeys(model for step in self.steps for model in step.models)]

    def result(self) -> Any:
        """Return the output of a run that succeeded.

        Raises:
            CallboardError: The error that failed the run, or one that says it has not ended.
        """
        if self.error:
            raise self.error.to_error()
        if self.status != "succeeded":
            fix = f"'callboard runs show {self.id}' says more."
            raise OperationError(f"The run {self.id} is {self.status}.", fix=fix)
        return self.output

    def to_json(self) -> dict[str, Any]:
        """Return the run as `callboard runs show` gives it."""
        steps = [step.to_json() for step in self.steps]
        return {
            "run_id": self.id,
            "status": self.status,
            "output": self.output,
            "error": self.error and self.error.to_json(),
            "waiting": [vars(each) for each in self.waiting],
            "steps": steps,
            **{
                name: getattr(self, name)
                for name in (
                    "project",
                    "workflow",
                    "trace_id",
                    "created",
                    "input",
                    "metadata",
                    "rerun_of",
                )
            },
            "interrupted": self.interrupted,
            **{name: getattr(self, name) for name in ("usage", "cost", "models")},
            "audit": self.audit,
            "graph": graph_of(steps).to_json(),
        }


def run_of(header: RunHeader, journal: Sequence[Record]) -> Run:
    """Compute the state of a run from its journal."""
    presentation = header.plan["workflow"].get("output")
    run = Run(
        header.id,
        header.board,
        header.workflow,
        header.trace_id,
        header.created,
        header.input,
        presentation,
        task=header.task,
        metadata=header.metadata,
        rerun_of=header.rerun_of,
        updated=header.created,
    )
    steps: dict[str, StepRun] = {}
    for key, kind, data in journal:
        if kind == "step":
            _update_step(steps, key.partition(":")[0], data)
        elif kind == "status":
            run.status, run.output = data["status"], data.get("output")
            run.updated = data.get("at", run.updated)
            run.error = Failure(**data["error"]) if data.get("error") else None
        elif kind in ("signal", "resume"):
            refused = {"refused": True} if data.get("refused") else {}
            sent = {"data": data["data"]} if data["action"] == "send" else {}
            run.audit.append({name: data.get(name) for name in _AUDITED} | refused | sent)
            if data["action"] in ("send", "approve") and not refused and run.status == "waiting":
                run.status = "running"  # What it leads to is for the next pass to say.
            for void in data.get("void", ()):
                if void.endswith(":failed"):  # So what waits inside it can be answered.
                    _update_step(steps, void.partition(":")[0], {"status": "running"})
    run.steps = sorted(steps.values(), key=_started)
    _resolve_unfinished(run, steps)
    for attempt, tree in call_trees(journal).items():
        _add_calls(steps.get(keys.path_of(attempt)), attempt, tree)
    return run


def _resolve_unfinished(run: Run, steps: Mapping[str, StepRun]) -> None:
    """Work out what became of the steps that never recorded an end."""
    answered = {entry["step"] for entry in run.audit}
    waiting: list[Waiting] = []
    for step in run.steps:
        if step.status not in _UNFINISHED:
            continue
        outer = [steps[path] for path in keys.enclosing(step.key)[:-1] if path in steps]
        if run.status in ENDED or any(each.status not in _UNFINISHED for each in outer):
            step.status = "cancelled"
        elif own := [each for each in _waits_of(step) if each.key not in answered]:
            waiting += own
            for each in outer if run.status == "waiting" else ():
                each.status = "waiting"
    run.waiting = waiting
    if run.status == "waiting" and not waiting:  # Answered, but not yet continued.
        run.status = "running"


def _waits_of(step: StepRun) -> list[Waiting]:
    attempt, data = next(reversed(step.history.items()))
    if data["status"] != "waiting":
        return []
    if "waits" not in data:  # An approval in a run of format 1.
        return [Waiting(attempt, data["task"])]
    return [
        Waiting(
            w["key"],
            w["message"],
            w["kind"],
            w["input"],
            w.get("schema"),
            w.get("name"),
            deadline_of(w),
        )
        for w in data["waits"]
    ]


def _add_calls(step: StepRun | None, attempt: str, tree: InnerCall) -> None:
    if step and attempt in step.history:
        number = {"attempt": [*step.history].index(attempt) + 1}
        is_over = step.status not in _UNFINISHED or number["attempt"] < len(step.history)
        _resolve_calls(tree, is_over=is_over)
        step.transcript += [entry | number for entry in tree.transcript()]
        # The calls have the last word: a cancelled handoff may be billed after its caller ends.
        step.history[attempt] = step.history[attempt] | tree.totals()
        step._charges[attempt] = [*tree.charges()]


def _resolve_calls(outer: InnerCall, *, is_over: bool) -> None:
    """Work out what became of the calls that never recorded an end."""
    for call in outer.children:
        has_ended = is_over or call.finished or "discarded" in call.data | outer.data
        if outer.data.get("discarded"):
            call.data["discarded"] = True
        _resolve_calls(call, is_over=has_ended)
        if call.data.get("status") not in _UNFINISHED:
            continue
        if has_ended:
            call.data["status"] = "cancelled"
        elif any(each.data.get("status") == "waiting" for each in call.children):
            call.data["status"] = "waiting"
        if "record" in call.data:
            call.data["record"] = call.data["record"] | {"status": call.data["status"]}


def _update_step(steps: dict[str, StepRun], attempt: str, data: dict[str, Any]) -> None:
    path = keys.path_of(attempt)
    if (step := steps.get(path)) is None:
        steps[path] = StepRun(path, data["status"], {attempt: data})
        return
    step.status = data["status"]
    if before := step.history.pop(attempt, None):
        data = before | {"error": None} | data | {"started": before["started"]}
        if "ended" in data:
            data["seconds"] = round(data["ended"] - data["started"], 6)
    step.history[attempt] = data


def _started(step: StepRun) -> float:
    return float(next(iter(step.history.values()))["started"])


def _total(usages: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: dict[str, int] = {}
    for usage in usages:
        for name, count in usage.items():
            total[name] = total.get(name, 0) + count
    return total
