"""A task and an input as a graph's first state, and its last state as an output."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from callboard import Context, OperationError, ValidationError

Schema = Mapping[str, Any]


def relaxed(schema: Any) -> dict[str, Any] | None:
    """Return a state's schema as a graph applies it: any key may be left out."""
    if not isinstance(schema, dict) or not schema.get("properties"):
        return None
    properties = dict(schema["properties"])
    if "messages" in properties:  # Its own schema allows far fewer forms than a graph accepts.
        properties["messages"] = {"description": "A text, or a list of {role, content}."}
    uses_definitions = "$ref" in json.dumps(properties)
    return {"properties": properties} | (
        {"$defs": schema.get("$defs", {})} if uses_definitions else {}
    )


def first_state(input: Any, context: Context, schema: Schema | None) -> dict[str, Any]:
    """Put words where the graph takes them: in `messages`, or else in its first text."""
    properties = (schema or {}).get("properties") or {"messages": {}}
    state = dict(input) if isinstance(input, dict) else {}
    words = [context.task, None if isinstance(input, dict) else input]
    if "messages" in properties:
        messages = state.get("messages") or state.pop("history", None) or []
        if not isinstance(messages, list):
            words, messages = [*words, messages], []
        turn = [{"role": "user", "content": text}] if (text := _joined(words)) else []
        return state | {"messages": [*messages, *turn]} if messages or turn or not state else state
    if not (text := _joined(words)) or any(key in state for key in properties):
        return state
    for key, own in properties.items():
        if any(each.get("type") == "string" for each in (own, *own.get("anyOf", ()))):
            return state | {key: text}
    fix = f"Give its state as the input: {', '.join(properties)}."
    raise ValidationError(f"{context.agent.id} has no place for a task in words.", fix=fix)


def configuration(context: Context) -> dict[str, Any]:
    """Return what a graph's nodes find in their `config`."""
    ours = {"idempotency_key": context.idempotency_key, "trace_id": context.trace_id}
    return {"configurable": {f"callboard_{key}": value for key, value in ours.items()}}


def output_of(state: Any) -> Any:
    """Return the last message of a state that holds only messages, and otherwise the state."""
    if not isinstance(state, dict):
        return state
    if (problem := state.get("__error__")) is not None:
        if isinstance(problem, dict):
            problem = ": ".join(str(problem[key]) for key in ("error", "message") if key in problem)
        raise OperationError(f"The graph failed: {problem}")
    if interrupts := state.get("__interrupt__"):
        error = OperationError(
            f"The graph stopped to ask: {json.dumps(interrupts[0].get('value'))}.",
            fix="Its interrupts cannot be answered from here. Ask with an approval step before it.",
        )
        error.retryable = False
        raise error
    match state:
        case {"messages": [*_, {"content": content}]} if len(state) == 1:
            return content
    return state


def _joined(values: list[Any]) -> str:
    texts = (
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
        for each in values
        if each is not None
    )
    return "\n\n".join(dict.fromkeys(texts))
