"""The assertion `schema`, which is stricter than JSON Schema where that would check nothing."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from callboard.names import did_you_mean

_ANNOTATIONS = """$schema $id $anchor $dynamicAnchor $defs $comment definitions title description
    default examples deprecated readOnly writeOnly contentEncoding contentMediaType"""
_MODIFIERS = "then else minContains maxContains exclusiveMinimum exclusiveMaximum"
_KEYWORDS_BY_TYPE = {
    "object": {"properties", "required", "additionalProperties", "minProperties", "maxProperties"},
    "array": {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "string": {"pattern", "format", "minLength", "maxLength"},
}


def schema_mistake(schema: Mapping[str, Any]) -> tuple[str, str | None] | None:
    """Return what is wrong with a schema and the fix. JSON Schema ignores a misspelt keyword."""
    try:
        jsonschema.Draft202012Validator.check_schema({"$schema": schema.get("$schema", "")})
        (validator := _validator_class(schema)).check_schema(dict(schema))
    except jsonschema.SchemaError as error:
        return f"This is not a JSON Schema: {error.message[:200]}.", None
    known = [*validator.VALIDATORS, *_ANNOTATIONS.split(), *_MODIFIERS.split()]
    for key in _keywords(schema, schema.get("$schema", "")):
        if key not in known and not key.startswith("x-"):
            fix = did_you_mean(key, known, "An object's keys go under 'properties'.")
            return f"JSON Schema has no keyword '{key}'.", fix
    if schema.keys().isdisjoint(validator.VALIDATORS):
        return "The schema allows anything.", "Give it at least a 'type'."
    return None


def misfit(schema: Mapping[str, Any], output: Any) -> str | None:
    """Say how an output breaks a schema. Text is read as JSON, unless the schema asks for text."""
    # With no type, `required: [id]` would accept any output that is not an object.
    implied = [name for name, keywords in _KEYWORDS_BY_TYPE.items() if keywords & schema.keys()]
    schema = {"type": implied, **schema} if implied else schema
    value = output if "string" in schema.get("type", ()) else parsed(output)
    kind = _validator_class(schema)
    # An empty registry keeps a `$ref` from fetching an address.
    validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
    try:
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError):
        return "The schema has a $ref that leads nowhere, or only to itself."
    if error is None:
        return None
    message = error.message if len(error.message) < 200 else f"...{error.message[-200:]}"
    return f"The output does not fit at {error.json_path}: {message}."


def parsed(output: Any) -> Any:
    """Return the value that a text holds as JSON, and any other output as it is."""
    try:
        return json.loads(output) if isinstance(output, str) else output
    except (ValueError, RecursionError):
        return output


def _validator_class(schema: Mapping[str, Any]) -> Any:
    return jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)


def _keywords(schema: Any, dialect: str) -> Iterator[str]:
    if isinstance(schema, Mapping):
        yield from schema
        for inner in specification_with(dialect, default=DRAFT202012).subresources_of(schema):
            yield from _keywords(inner, dialect)
