"""Presents a run as an A2A task. Tasks are not stored, so each lasts as long as its run."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from a2a.types import (
    Message,
    Part,
    Role,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)

from callboard import Event, EventName, Run, Waiting
from callboard_server.a2a.messages import HOW_TO_ANSWER, context_of
from callboard_server.a2a.parts import part_of
from callboard_server.auth.caller import METADATA_KEY

STATES = {
    "running": TaskState.TASK_STATE_WORKING,
    "waiting": TaskState.TASK_STATE_INPUT_REQUIRED,
    "succeeded": TaskState.TASK_STATE_COMPLETED,
    "failed": TaskState.TASK_STATE_FAILED,
    "cancelled": TaskState.TASK_STATE_CANCELED,
}
_PROGRESS_TEMPLATES: dict[str, str] = {
    EventName.HANDOFF_START: "{to} is at work.",
    EventName.HANDOFF_NOTE: "{message}",
    EventName.HANDOFF_TEXT: "{text}",
}


def task_of(run: Run, *, artifacts: bool = True, exact: bool = False) -> Task:
    """Return the task for a run's current state."""
    agents = [*dict.fromkeys(step.agent for step in run.steps if step.agent)]
    task = Task(
        id=run.id,
        context_id=context_of(run.id),
        status=_status(run.status, run.updated, _status_message(run)),
        metadata={"agents": agents, "traceId": run.trace_id},
    )
    if run.metadata:
        part = part_of(dict(run.metadata), exact=False)
        task.metadata.update({METADATA_KEY: part.text or dict(run.metadata)})
    if artifacts and run.status == "succeeded":
        task.artifacts.add(
            artifact_id="output", name="output", parts=[part_of(run.output, exact=exact)]
        )
    return task


def initial_task(run: Run) -> Task:
    """Return the task that opens a message's stream. It is `working`, even if the run is not."""
    task = task_of(run, artifacts=False)
    task.status.CopyFrom(_status("running", run.updated))
    return task


def progress(event: Event) -> TaskStatusUpdateEvent | None:
    """Return the update for an event that a client would show."""
    if not (template := _PROGRESS_TEMPLATES.get(event.name)):
        return None
    text = template.format_map({"message": "", "text": "", **event.data})
    message = _message(
        event.run_id,
        _message_id(event.run_id, event.time, event.data.get("key"), text),
        text,
        event=event.name,
        step=event.data.get("key"),
    )
    status = _status("running", event.time, message)
    return TaskStatusUpdateEvent(task_id=event.run_id, context_id=message.context_id, status=status)


def outcome(run: Run, *, exact: bool) -> Iterator[TaskArtifactUpdateEvent | TaskStatusUpdateEvent]:
    """Yield the updates that close a stream."""
    task = task_of(run, exact=exact)
    for artifact in task.artifacts:
        yield TaskArtifactUpdateEvent(
            task_id=task.id, context_id=task.context_id, artifact=artifact, last_chunk=True
        )
    yield TaskStatusUpdateEvent(task_id=task.id, context_id=task.context_id, status=task.status)


def _status(status: str, at: float, message: Message | None = None) -> TaskStatus:
    when = datetime.fromtimestamp(at, UTC)
    return TaskStatus(state=STATES[status], message=message, timestamp=when)


def _message_id(*about: object) -> str:
    """Return an id that is the same for every client and every poll that gets this message."""
    return uuid5(NAMESPACE_URL, repr(about)).hex


def _status_message(run: Run) -> Message | None:
    if error := run.error:
        id = _message_id(run.id, run.updated)
        return _message(run.id, id, error.message, code=error.code, retryable=error.retryable)
    if run.status != "waiting":
        return None
    advice = dict.fromkeys(_how_to_answer(run, each) for each in run.waiting)
    text = "\n".join([*(each.message for each in run.waiting), *advice])
    id = _message_id(run.id, run.created, *(each.key for each in run.waiting))
    return _message(run.id, id, text, waiting=[*map(_waiting, run.waiting)])


def _how_to_answer(run: Run, waiting: Waiting) -> str:
    if waiting.kind != "event":
        return HOW_TO_ANSWER
    if all(each.name == waiting.name for each in run.waiting):
        return f"Send '{waiting.name}' as a data part."
    return f"Send '{waiting.name}' as a data part, with that name as the metadata 'event'."


def _waiting(waiting: Waiting) -> dict[str, Any]:
    """Describe a wait. A value that A2A's data cannot hold exactly is given as JSON text."""
    known: dict[str, Any] = {"event": waiting.name, "deadline": waiting.deadline}
    for name, value in (("input", waiting.input), ("schema", waiting.schema)):
        known[name] = None if value is None else part_of(value, exact=False).text or value
    entry = {"step": waiting.key, "message": waiting.message, "kind": waiting.kind}
    return entry | {name: value for name, value in known.items() if value is not None}


def _message(run_id: str, id: str, text: str, **metadata: Any) -> Message:
    return Message(
        message_id=id,
        task_id=run_id,
        context_id=context_of(run_id),
        role=Role.ROLE_AGENT,
        parts=[Part(text=text)],
        metadata=metadata,
    )
