"""Caches the data files that every command reads, such as `callboard.toml`.

Detecting a file's encoding and importing its parser take longer than a warm command's own work.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from callboard.cache_file import CacheFile, CacheOwner
from callboard.diagnostics import Diagnostic
from callboard.limits import DEFAULT_LIMITS, Limits
from callboard.parsing.data import read_data
from callboard.parsing.document import Document
from callboard.redaction import find_secrets
from callboard.stamps import is_settled, stamp, stamps_in


def read_cached(environment: CacheOwner, path: Path, limits: Limits = DEFAULT_LIMITS) -> Document:
    """Return what `read_data` does, from the cache unless the file or the parsers have changed."""
    now, parsers = stamp(path), stamps_in(os.path.dirname(__file__))
    cache = CacheFile(environment, "data", str(path), f"{now} {limits} {[*parsers.values()]}")
    if stored := cache.load():
        return _deserialize(stored[0], path, limits)
    was_settled = is_settled(now)  # Before the read, which an edit could follow in the same tick.
    document = read_data(path, limits)
    if was_settled and _is_storable(document):
        cache.save(_serialize(document))
    return document


def _is_storable(document: Document) -> bool:
    """Say whether JSON keeps its data as it is, and it has no secret, which no cache may hold."""
    with suppress(TypeError, ValueError):
        if json.loads(json.dumps(document.data)) == document.data:
            return not (find_secrets(document.text) or find_secrets(document.data))
    return False


def _serialize(document: Document) -> list[Any]:
    lines, spellings = [*document.lines.items()], [*document.spellings.items()]
    diagnostics = [each.to_json() for each in document.diagnostics]
    return [document.text, document.data, lines, spellings, diagnostics]


def _deserialize(stored: list[Any], path: Path, limits: Limits) -> Document:
    text, data, lines, spellings, diagnostics = stored
    return Document(
        str(path),
        text,
        limits,
        data,
        lines={tuple(address): line for address, line in lines},
        spellings={tuple(address): spelling for address, spelling in spellings},
        diagnostics=[Diagnostic(**each) for each in diagnostics],
    )
