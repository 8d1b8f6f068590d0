"""The nodes that have a model answer: `local_llm` and the `openai-` types."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import jsonschema

from callboard import OperationError
from callboard_orka.nodes import Answerer, Asker
from callboard_orka.state import STAMP, State, as_text
from callboard_orka.templates import prompt_of

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL)
_TRUTHS = dict.fromkeys(("true", "yes", "correct", "right", "affirmative"), True) | dict.fromkeys(
    ("false", "no", "not", "incorrect", "wrong", "negative"), False
)


async def answer(node: Answerer, state: State) -> dict[str, Any]:
    """Return the model's `response`, beside any other field that it gave."""
    prompt, schema = prompt_of(node.prompt, state), _schema(node)
    text = _THINKING.sub("", await ask(node, state, prompt, instructions=_form(node, schema)))
    given = object_in(text) if node.parse_json or schema else None
    fields = _fields(node, given or {}, text.strip(), schema)
    if schema and not jsonschema.Draft7Validator(schema).is_valid(fields):
        # Now the models plugin enforces the schema, or fails.
        given = await ask(node, state, prompt, schema=schema)
        fields = _fields(node, given, as_text(given), schema)
    if node.structured_output.strict and schema:
        kept = {"response", *schema["properties"]}
        fields = {key: value for key, value in fields.items() if key in kept}
    return fields


async def ask(node: Asker, state: State, prompt: str, **options: Any) -> Any:
    """Ask the node's model, at the node's address."""
    return await state.context.ask(
        prompt, base_url=node.base_url, max_tokens=node.max_tokens, **options
    )


def object_in(text: str) -> dict[str, Any] | None:
    """Return the JSON object that a text is, or that its one code fence holds."""
    for candidate in (text, *_FENCED.findall(text)[:1]):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(candidate), dict):
                return value
    return None


def truth_of(value: Any) -> bool | None:
    """Return what the first word of assent or denial in a text says, if it has one."""
    words = re.findall(r"[a-z]+", as_text(value).lower())
    return next((_TRUTHS[word] for word in words if word in _TRUTHS), None)


def option_in(value: Any, options: Sequence[str]) -> str | None:
    """Return the option that a text is, or else the only one that it mentions."""
    text = as_text(value).strip()
    if text in options:
        return text
    bare = text.strip("\"'`*. ").lower()
    named = [each for each in options if each.lower() == bare] or [
        each
        for each in options
        if re.search(rf"(?<![\w-]){re.escape(each)}(?![\w-])", text, re.IGNORECASE)
    ]
    return named[0] if len(named) == 1 else None


def _schema(node: Answerer) -> dict[str, Any] | None:
    """Restate `structured_output` as JSON Schema."""
    if not node.structured_output.enabled:
        return None
    shape = node.structured_output.shape
    required = shape.required or ["category" if node.options else "response"]
    types = shape.optional | shape.types
    properties: dict[str, Any] = {name: {} for name in required}
    properties |= {name: {"type": kind} for name, kind in types.items()}
    if node.options and "category" in properties:
        properties["category"] = {"enum": node.options}
    return {"type": "object", "properties": properties, "required": required}


def _form(node: Answerer, schema: Mapping[str, Any] | None) -> str | None:
    """Return the instructions that say what form the answer should take."""
    sentences = [
        node.type == "openai-binary" and "The answer is true or false.",
        node.options and f"The answer is one of: {', '.join(node.options)}.",
        schema and f"Reply with only a JSON object that fits this schema: {json.dumps(schema)}",
    ]
    return " ".join(each for each in sentences if isinstance(each, str)) or None


def _fields(
    node: Answerer, given: Mapping[str, Any], text: str, schema: Mapping[str, Any] | None
) -> dict[str, Any]:
    fields = {key: value for key, value in given.items() if key != STAMP and value is not None}
    response = fields.setdefault("response", text)
    if node.type == "openai-binary":
        verdict = truth_of(given.get("result", response))
        if verdict is None:
            raise OperationError(f"The model said neither yes nor no: {as_text(response)[:80]!r}.")
        fields["response"] = verdict
    elif node.options:
        category = option_in(fields.get("category", response), node.options)
        fields["response"] = fields["category"] = category or "not-classified"
    if schema and node.structured_output.coerce_types:
        for name in fields.keys() & schema["properties"].keys():
            fields[name] = _coerced(fields[name], schema["properties"][name].get("type"))
    return fields


def _coerced(value: Any, kind: str | None) -> Any:
    if kind == "string":
        return as_text(value)
    if kind and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value.lower() if kind == "boolean" else value)
    return value
