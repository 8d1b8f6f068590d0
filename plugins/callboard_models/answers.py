"""Reads a value that fits a schema out of what a model wrote."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import jsonschema
import referencing
import referencing.exceptions

from callboard import ValidationError

_MOST_FAULTS = 5
_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*?)```", re.DOTALL)


class MisfitError(Exception):
    """Says, to the model first, why what it wrote does not fit."""


class Shape:
    """A JSON Schema that a model's words must fit."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self.schema = dict(schema)
        kind = jsonschema.validators.validator_for(self.schema, jsonschema.Draft7Validator)
        try:
            kind.check_schema(self.schema)
        except jsonschema.SchemaError as error:
            raise _unusable(error.message) from error
        # An empty registry keeps a `$ref` from fetching an address.
        self._validator = kind(self.schema, registry=referencing.Registry())

    def read(self, text: str) -> Any:
        """Return the value in a text, which may stand in a code fence or among remarks."""
        text = _REASONING.sub("", text).strip()
        first = None
        for value in _values(text):
            if not (faults := self._faults(value)):
                return value
            first = first or faults
        if self.schema.get("type") == "string" and not self._faults(text):
            return text
        raise MisfitError(first or "it is not JSON")

    def _faults(self, value: Any) -> str:
        try:
            errors = list(self._validator.iter_errors(value))[:_MOST_FAULTS]
        except referencing.exceptions.Unresolvable as error:
            raise _unusable(str(error)) from error
        places = [".".join(map(str, each.path)) for each in errors]
        return "; ".join(
            f"'{place}': " * bool(place) + each.message[:200]
            for place, each in zip(places, errors, strict=True)
        )


def _values(text: str) -> Iterator[Any]:
    outermost = [text[text.find(start) : text.rfind(end) + 1] for start, end in ("{}", "[]")]
    # The longer comes first, and alone: a list inside a broken object is not the answer.
    for candidate in (text, *_FENCED.findall(text), max(outermost, key=len)):
        try:
            yield json.loads(candidate, parse_constant=str)
        except (ValueError, RecursionError):
            continue


def _unusable(reason: str) -> ValidationError:
    return ValidationError(f"The schema is not usable: {reason[:200]}.", fix="Correct it.")
