"""Works out where each agent on a path would get its input, and how sure that is."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

from callboard import Agent, CallboardError

Source = Literal["input", "field", "output", "task"]
"""The plan's input, a field of the output before, the whole of that output, or the task."""

_SURENESS: Mapping[Source, float] = {"input": 1.0, "field": 1.0, "output": 1.0, "task": 0.9}
_KEY = re.compile(r"\w[\w-]*")
_PLACE = re.compile(r"(?:.*_)?(?:path|file|dir|directory|folder|url|uri)", re.IGNORECASE)
_TYPES = {
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number", "string"},
    float: {"number", "string"},
    list: {"array"},
    dict: {"object"},
}


@dataclass
class Wiring:
    """The source of each of an agent's parameters. None is for an agent that takes anything."""

    sources: dict[str, Source] | None = None
    lacking: list[str] = field(default_factory=list)

    @property
    def fit(self) -> float:
        """From 0, when the agent could not start, to 1."""
        if self.lacking:
            return 0.0
        return min((_SURENESS[each] for each in (self.sources or {}).values()), default=1.0)


def wire_path(path: Sequence[Agent], input: Mapping[str, Any]) -> list[Wiring]:
    """Wire each agent to the one before it."""
    return [wire(agent, before, input) for before, agent in pairwise([None, *path]) if agent]


def wire(agent: Agent, before: Agent | None, input: Mapping[str, Any]) -> Wiring:
    """Wire an agent by the names and the types of its parameters."""
    try:
        schema, output = agent.input_schema, before and _output_of(before)
    except CallboardError:
        return Wiring({}, ["a schema that can be built"])
    if not schema or "properties" not in schema:
        return Wiring()
    properties, fields = schema["properties"], (output or {}).get("properties", {})
    sources: dict[str, Source] = {}
    for key in filter(_KEY.fullmatch, properties):
        if key in (output or {}).get("required", fields) and _takes(
            properties[key], _types(fields.get(key))
        ):
            sources[key] = "field"
        elif key in input and _takes(properties[key], _TYPES.get(type(input[key]), set())):
            sources[key] = "input"
    lacking = [key for key in schema.get("required", ()) if key not in sources]
    # Prose is no use to a parameter that names a file or an address.
    if len(lacking) == 1 and not _PLACE.fullmatch(key := lacking[0]):
        if output is not None and _takes(properties.get(key), _types(output)):
            return Wiring(sources | {key: "output"})
        if _takes(properties.get(key), {"string"}):
            return Wiring(sources | {key: "task"})
    return Wiring(sources, lacking)


def _output_of(agent: Agent) -> Mapping[str, Any]:
    return agent.output_schema or ({"type": "string"} if agent.runner == "model" else {})


def _takes(parameter: Any, given: set[str]) -> bool:
    taken = _types(parameter)
    return (
        not taken or not given or bool(taken & given) or ("integer" in given and "number" in taken)
    )


def _types(schema: Any) -> set[str]:
    """Return the JSON types that a schema allows. Empty means that it does not say."""
    if not isinstance(schema, Mapping):
        return set()
    if options := schema.get("anyOf") or schema.get("oneOf"):
        each = [_types(option) for option in options]
        return set().union(*each) - {"null"} if all(each) else set()
    named = schema.get("type", ())
    return {named} if isinstance(named, str) else set(named)
