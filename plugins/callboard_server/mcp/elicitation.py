"""Turns what a run waits for into a form for the client's user, and their answer into a signal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from mcp.types import (
    ClientCapabilities,
    ElicitationCapability,
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitResult,
    FormElicitationCapability,
)

from callboard import Run, Waiting
from callboard.names import printable
from callboard_server.auth.caller import Caller
from callboard_server.facade.runs import CallerRuns
from callboard_server.facade.waits import wait_to_answer
from callboard_server.mcp import results
from callboard_server.mcp.server import McpRequest

_FORMS = ClientCapabilities(elicitation=ElicitationCapability(form=FormElicitationCapability()))
_APPROVAL_FORM = {
    "type": "object",
    "properties": {"comment": {"type": "string", "title": "Comment"}},
}
_TEXT_KEYS = ("minLength", "maxLength")
_NUMBER_KEYS = ("minimum", "maximum")
_FIELD_KEYS = {"string": _TEXT_KEYS, "number": _NUMBER_KEYS, "integer": _NUMBER_KEYS, "boolean": ()}
"""What a form can say of a field. The run checks the data against the rest of the schema."""


def questions(request: McpRequest, caller: Caller, run: Run) -> dict[str, ElicitRequest]:
    """Return a form for each wait that this caller may answer, and that their client can show."""
    if not (caller.has_role("run") and request.session.check_client_capability(_FORMS)):
        return {}
    return {
        _key(each): ElicitRequest(
            params=ElicitRequestFormParams(message=_message(run, each), requested_schema=form)
        )
        for each in run.waiting
        if (form := _form(each.schema) if each.kind == "event" else _APPROVAL_FORM)
    }


async def deliver(runs: CallerRuns, caller: Caller, run_id: str, key: str, answer: object) -> bool:
    """Act on the answer to the question with this key.

    Returns:
        False if the person decided nothing, so that the run still waits.

    Raises:
        CallboardError: The data does not fit, or that wait is over.
    """
    if not isinstance(answer, ElicitResult) or answer.action == "cancel":
        return False
    kind, _, wait_key = key.partition(":")
    content = answer.content or {}
    if kind == "approval":
        act = runs.approve if answer.action == "accept" else runs.reject
        await act(caller, run_id, key=wait_key, comment=str(content.get("comment") or "") or None)
        return True
    if answer.action == "decline":  # A wait for data cannot be rejected.
        return False
    wait = wait_to_answer(await runs.get(caller, run_id), wait_key, "send")
    data = content if _is_object(wait.schema or {}) else content.get("value")
    await runs.send(caller, run_id, wait.name or "", data, key=wait_key)
    return True


def _key(waiting: Waiting) -> str:
    return f"{'data' if waiting.kind == 'event' else 'approval'}:{waiting.key}"


def _message(run: Run, waiting: Waiting) -> str:
    shown = results.truncated(run, waiting.input, results.WAITING_CHARS)
    details = "" if shown in (None, {}) else results.as_json(shown)
    choice = "Accept to approve. Decline to reject, which stops the run."
    if waiting.kind == "event":
        choice = f"It waits for '{waiting.name}'."
    lines = [*map(printable, waiting.message.splitlines()), "", printable(details)]
    return "\n".join(lines).rstrip() + f"\n\nRun {run.id}. {choice}"


def _form(schema: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Return a form for data of this schema, or None. A form is flat, and has plain fields."""
    if not schema:
        return None
    if not _is_object(schema):
        schema = {"properties": {"value": schema}, "required": ["value"]}
    parts, required = schema.get("properties", {}), [*schema.get("required", ())]
    fields = {name: field for name, part in parts.items() if (field := _field(part))}
    if not fields or not fields.keys() >= {*required}:
        return None
    return {"type": "object", "properties": fields, "required": required}


def _is_object(schema: Mapping[str, Any]) -> bool:
    return schema.get("type") == "object" or "properties" in schema


def _field(schema: Any) -> dict[str, Any] | None:
    if not isinstance(schema, Mapping):
        return None
    said = {key: schema[key] for key in ("title", "description", "default") if key in schema}
    said = {key: value for key, value in said.items() if value is not None}
    if options := schema.get("anyOf"):  # pydantic writes an optional field so.
        plain = [each for each in options if each != {"type": "null"}]
        return (field := _field(plain[0]) if len(plain) == 1 else None) and field | said
    if choices := _choices(schema):
        return said | choices
    if schema.get("type") == "array" and (choices := _choices(schema.get("items"))):
        return said | {"type": "array", "items": choices}
    if (kind := str(schema.get("type"))) not in _FIELD_KEYS:
        return None
    return said | {key: schema[key] for key in ("type", *_FIELD_KEYS[kind]) if key in schema}


def _choices(schema: Any) -> dict[str, Any] | None:
    values = schema.get("enum") if isinstance(schema, Mapping) else None
    are_texts = values and all(isinstance(each, str) for each in values)
    return {"type": "string", "enum": values} if are_texts else None
