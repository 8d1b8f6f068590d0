"""Reads a case's `expect`, and refuses an assertion that is misspelt or could never fail."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from callboard.names import did_you_mean, fold
from callboard.reading import Fields
from callboard_evals.schemas import schema_mistake
from callboard_evals.tool_names import ToolNames


@dataclass(frozen=True)
class Expected:
    """The value of `equals`, and the text that it was written as, unless it is a collection."""

    value: Any
    text: str | None


@dataclass(frozen=True)
class Expectations:
    """The assertions of one case. Each field is the key of that name."""

    contains: Sequence[str]
    not_contains: Sequence[str]
    equals: Expected | None
    matches: Sequence[str]
    schema: Mapping[str, Any] | None
    calls: Sequence[str]
    never_calls: Sequence[str]
    max_cost: float | None
    max_seconds: float | None
    rubric: Sequence[str]


_KEYS = tuple(each.name for each in fields(Expectations))


def require_known_keys(table: Fields, known: Sequence[str], noun: str) -> None:
    """Raise at the line of the first key that is not among `known`."""
    for key in table:
        if fold(key) not in map(fold, known):
            fix = did_you_mean(key, known, f"Use {', '.join(known)}.")
            if known != _KEYS and fold(key) in map(fold, _KEYS):
                fix = "Put it under a case's 'expect'."
            raise table.error(key, f"There is no {noun} '{key}'.", fix)


def read_expectations(table: Fields, tools: ToolNames) -> Expectations:
    """Read the mapping under `expect`.

    Raises:
        ValidationError: It is empty, or has an unknown key or an unusable value.
    """
    require_known_keys(table, _KEYS, "assertion")
    if not table:
        fix = "Give it an assertion, such as 'expect: {contains: hello}'."
        raise table.error(None, "The case expects nothing, so it could never fail.", fix)
    return Expectations(
        contains=_texts(table, "contains"),
        not_contains=_texts(table, "not_contains"),
        equals=_equals(table),
        matches=_patterns(table),
        schema=_schema(table),
        calls=_tools(table, "calls", tools),
        never_calls=_tools(table, "never_calls", tools),
        max_cost=_limit(table, "max_cost", "US dollars, such as 0.05"),
        max_seconds=_limit(table, "max_seconds", "seconds, such as 30"),
        rubric=_texts(table, "rubric"),
    )


def _texts(table: Fields, key: str) -> list[str]:
    """Read one text or a list. Unlike `Fields.texts`, it keeps spaces and drops no empty item."""
    if key not in table:
        return []
    value = table.get(key)
    items = value if isinstance(value, list) else [value]
    if not items or any(item is None or not str(item).strip() for item in items):
        fix = "Fill it in, or remove it. Put a text such as null or #1 in quotes."
        raise table.error(key, f"'{key}' has an empty value, which checks nothing.", fix)
    spelled = zip(items, table.texts(key) or (), strict=True)
    return [item if isinstance(item, str) else text for item, text in spelled]


def _equals(table: Fields) -> Expected | None:
    if "equals" not in table:
        return None
    if (value := table.get("equals")) is None:
        fix = "Give the whole output. For no output, write 'schema: {type: \"null\"}'."
        raise table.error("equals", "'equals' has no value.", fix)
    return Expected(value, None if isinstance(value, list | dict) else table.text("equals") or "")


def _patterns(table: Fields) -> list[str]:
    patterns = _texts(table, "matches")
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            message = f"'{pattern}' is not a regular expression: {error}."
            raise table.error("matches", message, "For plain text, use 'contains'.") from error
    return patterns


def _schema(table: Fields) -> Mapping[str, Any] | None:
    if "schema" not in table:
        return None
    schema = table.table("schema").data
    if mistake := schema_mistake(schema):
        raise table.error("schema", *mistake)
    return schema


def _tools(table: Fields, key: str, tools: ToolNames) -> Sequence[str]:
    names = _texts(table, key) and table.names(key)
    if key in table and not names:
        raise table.error(key, f"'{key}' names no tool.", "Name one, such as read_file.")
    for name in names or ():
        if {*"(*"} & {*name}:
            raise table.error(key, f"'{name}' has a pattern.", "Give only the tool's name.")
        if meant := tools.misspelling_of(name):
            raise table.error(key, f"There is no tool '{name}'.", f"Did you mean {meant}?")
    return names or ()


def _limit(table: Fields, key: str, unit: str) -> float | None:
    if key not in table:
        return None
    try:
        number = float(table.text(key) or "")
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise table.error(key, f"'{key}' must be a number, 0 or more.", f"Give {unit}.")
    return number
