"""JSON values as the parts of a message, and back."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from typing import Any

from a2a.types import Part
from google.protobuf.json_format import MessageToDict

_JSON = "application/json"


def json_part(value: Any) -> Part:
    """Return a value as text. A data part would shuffle its keys and round its large integers."""
    return Part(text=json.dumps(value), media_type=_JSON)


def values(parts: Iterable[Part]) -> list[Any]:
    """Return what parts hold. Texts in a row are one text, for that is how one is streamed."""
    found: list[Any] = []
    for is_prose, row in groupby(parts, _is_prose):
        own = [part.text if is_prose else _value(part) for part in row]
        found += ["".join(own)] if is_prose else own
    return found


def _is_prose(part: Part) -> bool:
    return part.HasField("text") and part.media_type != _JSON


def _value(part: Part) -> Any:
    if part.HasField("data"):
        return json.loads(json.dumps(MessageToDict(part.data)), parse_float=_narrowed)
    if part.HasField("text"):
        with suppress(ValueError):
            return json.loads(part.text)
        return part.text
    content = {"url": part.url} if part.url else {"base64": b64encode(part.raw).decode()}
    return {"filename": part.filename or None, "media_type": part.media_type or None, **content}


def _narrowed(text: str) -> float:
    """Give a whole number its type back: protobuf keeps every number as a float."""
    return int(number) if (number := float(text)).is_integer() else number
