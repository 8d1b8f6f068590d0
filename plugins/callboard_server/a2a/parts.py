"""JSON values as the parts of a message, and back."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from a2a.helpers import new_data_part
from a2a.types import Part
from a2a.utils.errors import ContentTypeNotSupportedError
from google.protobuf.json_format import MessageToDict, ParseError

from callboard import ValidationError

_JSON = "application/json"


def part_of(value: Any, *, exact: bool) -> Part:
    """Return a text part for a text, and else a data part.

    That shuffles keys and rounds large integers, so JSON goes as text where it must be `exact`,
    or would come back unequal.
    """
    if isinstance(value, str):
        return Part(text=value)
    with suppress(ParseError, OverflowError):
        if not exact and value_of(part := new_data_part(value)) == value:
            return part
    return Part(text=json.dumps(value), media_type=_JSON)


def is_prose(part: Part) -> bool:
    """Say whether a part holds words rather than a value."""
    return part.HasField("text") and part.media_type != _JSON


def value_of(part: Part) -> Any:
    """Return the value in a part that is not prose."""
    if not (part.HasField("data") or part.HasField("text")):
        raise ContentTypeNotSupportedError("Files are not accepted. Send text and data parts.")
    try:
        if part.HasField("text"):
            return json.loads(part.text)
        return json.loads(json.dumps(MessageToDict(part.data)), parse_float=_narrowed)
    except (ValueError, RecursionError) as error:
        raise ValidationError(f"A part does not hold valid JSON: {error}.") from error


def _narrowed(text: str) -> float:
    """Give a whole number its type back: protobuf keeps every number as a float."""
    return int(number) if (number := float(text)).is_integer() else number
