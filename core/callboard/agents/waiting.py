"""Waits inside an agent: for data that is sent to the run, or for a person's approval."""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from callboard.agents.schemas import TypedSchema, schema_fault
from callboard.agents.step_journal import digest_of
from callboard.durations import seconds_in
from callboard.errors import Failure, ValidationError
from callboard.events import EventName
from callboard.journal.values import storable, well_formed
from callboard.journal.waits import Wait

if TYPE_CHECKING:
    from callboard.agents.invocation import Invocation


async def wait_for_event(
    invocation: Invocation,
    name: str,
    schema: Any,
    timeout: float | str | timedelta | None,  # noqa: ASYNC109 - it outlasts the process
    message: str | None,
) -> Any:
    """Return the next data that is sent under `name` and fits the schema."""
    if not isinstance(name, str) or not name.strip():
        raise ValidationError(f"wait_for needs the event's name, not {name!r}.")
    typed = None if isinstance(schema, Mapping | None) else TypedSchema(schema)
    schema = storable(typed.json_schema if typed else schema, "The schema")
    if schema and (fault := schema_fault(schema)):
        raise ValidationError(f"The schema for '{name}' cannot be used: {fault}.")
    wait: Wait = {
        "key": "",
        "kind": "event",
        "name": name,
        "message": message or f"Waiting for {name}",
        "input": invocation.record.get("input"),
        "schema": schema,
        "since": time.time(),
        "timeout": None if timeout is None else seconds_in(timeout),
    }
    frame = invocation.frame
    # Two equal tool calls each wait for data of their own.
    place = frame.call.data.get("digest" if frame.call.data.get("lasting") else "id")
    place = None if frame is invocation.root else place
    while True:
        frame.waits[name] = frame.waits.get(name, 0) + 1
        digest = invocation.lasting_digest("event", place, name, frame.waits[name])
        data = await wait_inside(invocation, digest, wait, lasting=True)
        try:
            return typed.parse(data, f"The data for '{name}'") if typed else data
        except ValidationError as error:  # The type's validators say more than its JSON Schema.
            note = f"{error.message} The step waits for other data."
            invocation.context.emit(EventName.HANDOFF_NOTE, message=note)


async def require_approval(invocation: Invocation, doing: str, right: str | None) -> None:
    """Return once a person has approved an action, which then has `right` for itself."""
    frame = invocation.frame
    data, doing = frame.call.data, well_formed(doing)
    wait: Wait = {
        "key": "",
        "kind": "approval",
        "message": doing,
        "input": invocation.record.get("input"),
        "since": time.time(),
    }
    if "arguments" in data:
        # Bound to the arguments, not the message: a diff changes when the file does.
        wait |= {"kind": "tool", "input": {"tool": data["name"], "arguments": data["arguments"]}}
    subject = wait["input"] if wait["kind"] == "tool" else doing
    await wait_inside(invocation, digest_of("approval", subject), wait)
    frame.approved |= {right} if right else set()


async def wait_inside(
    invocation: Invocation, digest: str, wait: Wait, *, lasting: bool = False
) -> Any:
    """Return a wait's recorded result, or suspend the step until the runtime has recorded one."""
    invocation.require_running()
    journal, frame = invocation.journal, invocation.frame
    call = journal.find(frame, digest, lasting=lasting)
    if call and call.finished:
        if call.data["status"] == "failed":
            raise Failure(**call.data["error"]).to_error()
        return storable(call.data.get("result"), "The data")
    if call is None:
        name = wait.get("name", wait["kind"].replace("tool", "approval"))
        call = journal.begin(frame, "wait", digest, agent=invocation.agent.id, name=name)
        call.data.update(status="waiting", concurrent=frame.is_concurrent())
        journal.store(frame, call)
    # A deadline counts from the first time that the agent came here.
    own = wait | {"key": f"{journal.log.key}~{call.data['id']}", "since": call.data["started"]}
    return await journal.suspension.park(frame, own)
