"""Works out which wait an approval, a rejection or sent data is meant for, or why none takes it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from callboard.agents.schemas import against_schema, summary
from callboard.errors import ConflictError, ValidationError
from callboard.journal import keys
from callboard.journal.values import storable
from callboard.limits import Limits
from callboard.runs.view import Run, Waiting


def find_approval(run: Run, step: str | Waiting | None) -> Waiting | None:
    """Return the approval that `step` names, or None if it has been answered already."""
    approvals = [each for each in run.waiting if each.kind != "event"]
    meant = [each for each in approvals if _names(step, each.key)]
    if len(meant) == 1:
        return meant[0]
    if not meant and first_answer(run, step):
        return None
    if not meant and (
        events := [each for each in run.waiting if each.kind == "event" and _names(step, each.key)]
    ):
        fix = f"Send it with 'callboard runs send {run.id} {events[0].name} --data JSON'."
        raise ValidationError("The run waits for data, not for an approval.", fix=fix)
    if not meant and step is None:
        return None
    options = ", ".join(each.key for each in meant or approvals) or "none"
    name = step.key if isinstance(step, Waiting) else step
    problem = f"{len(meant)} steps are waiting." if meant else f"No step '{name}' is waiting."
    raise ValidationError(problem, fix=f"Name one with --step: {options}.")


def find_event(run: Run, wait: Waiting, name: str) -> Waiting:
    """Return a wait as it stands, or raise unless it still waits for data of this name."""
    if found := next((w for w in run.waiting if (w.key, w.name) == (wait.key, name)), None):
        return found
    raise ConflictError(f"'{wait.key}' does not wait for '{name}'.")


def first_answer(run: Run, step: str | Waiting | None) -> dict[str, Any] | None:
    """Return the audit entry that decided the latest approval that `step` names."""
    answers = (
        e for e in run.audit if e["action"] in ("approve", "reject") and not e.get("refused")
    )
    return next((e for e in reversed([*answers]) if _names(step, e["step"])), None)


def contrary_answer(run: Run, first: Mapping[str, Any]) -> ConflictError:
    """Build the refusal of an answer that contradicts the first."""
    did = "approved" if first["action"] == "approve" else "rejected"
    when = datetime.fromtimestamp(first["at"], UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    message = f"{first['by']} {did} '{first['step']}' first, at {when}, and that answer stands."
    fix = f"To stop the run, use 'callboard runs cancel {run.id}'."
    if run.ended:
        fix = f"The run is over ({run.status}), so 'callboard runs cancel' has nothing to stop."
    return ConflictError(message, fix=fix if did == "approved" else "Start a new run.")


def data_signal(
    run: Run, plan: Mapping[str, Any], name: str, data: Any, limits: Limits
) -> dict[str, Any]:
    """Return the fields of a `send` signal, or raise if the run can take no such data."""
    name, data = storable([name, data], f"The data for {name!r}", limits)
    if not isinstance(name, str) or not name.strip():
        fix = "Use the name that the run waits for."
        raise ValidationError(f"{name!r} cannot name an event.", fix=fix)
    if run.ended:
        raise ConflictError(f"The run {run.id} is over ({run.status}), so it takes no more data.")
    _check_data(run, plan, name, data)
    return {"message": name, "name": name, "data": data}


def is_overdue(run: Run, name: str) -> bool:
    """Say whether every open wait for an event has passed its deadline."""
    deadlines = [each.deadline for each in run.waiting if each.name == name]
    return bool(deadlines) and all(each is not None and each < time.time() for each in deadlines)


def _check_data(run: Run, plan: Mapping[str, Any], name: str, data: Any) -> None:
    """Raise if the data fits none of the waits for it: those open now, or else those planned."""
    schemas = [each.schema for each in run.waiting if each.name == name] or [*_planned(plan, name)]
    problems = [against_schema(schema, data) if schema else [] for schema in schemas]
    if problems and all(problems):
        message = f"The data for '{name}' does not fit its schema: {summary(problems[0])}."
        raise ValidationError(message, fix=f"'callboard runs show {run.id}' shows the schema.")


def _planned(plan: Mapping[str, Any], name: str) -> Iterator[Mapping[str, Any] | None]:
    steps = [*plan["workflow"]["steps"]]
    for step in steps:
        steps += [*(step.get("steps") or ()), *(step.get("parallel") or ())]
        if step.get("wait_for") == name:
            yield step.get("schema")
    for inner in plan["workflows"].values():
        yield from _planned(inner, name)


def _names(step: str | Waiting | None, key: str) -> bool:
    """Say whether `step` is a wait's key, or the key, the path or the id of its step."""
    if isinstance(step, Waiting):
        return step.key == key
    own = key.partition("~")[0]
    return step in (None, key, own, keys.path_of(own), keys.path_of(own).rpartition("/")[2])
