"""Makes a tool of a method: its name, its docstring and its parameters."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

import pydantic

from callboard import OperationError, Tool, ValidationError

# Models that were trained on other assistants' tools use those tools' words.
_SYNONYMS = {"file_path": "path", "old_string": "old", "new_string": "new", "replace_all": "all"}


def tool_of(owner: object, name: str, more: str = "") -> Tool:
    """Describe a method to a model, with `more` after its docstring."""
    method: Callable[..., Awaitable[str]] = getattr(type(owner), name)
    model, schema = _parameters(method)

    async def call(arguments: dict[str, Any]) -> str:
        # Models send null for what they mean to leave out.
        sent = {_SYNONYMS.get(k, k): value for k, value in arguments.items() if value is not None}
        try:
            given = model.model_validate(sent)
        except pydantic.ValidationError as error:
            problems = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise ValidationError(f"The arguments of {name} do not fit. {problems}.") from error
        try:
            return await method(owner, **dict(given))
        except (OSError, ValueError) as error:
            raise OperationError(f"{name} failed: {error}") from error

    return Tool(name, f"{inspect.getdoc(method)}\n{more}".strip(), schema, call)


@cache
def _parameters(method: Callable[..., Any]) -> tuple[type[pydantic.BaseModel], dict[str, Any]]:
    _, *parameters = inspect.signature(method, eval_str=True).parameters.values()
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
    }
    model = pydantic.create_model(method.__name__, __config__={"extra": "forbid"}, **fields)
    schema = model.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]  # It only repeats the name, in every request.
    return model, schema
