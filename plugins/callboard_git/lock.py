"""Reads and writes `callboard.lock`, which records the commit of each git source."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from callboard import Environment, OperationError, ValidationError
from callboard.reading import Document

FORMAT_VERSION = 1
_HEADER = "# Written by Callboard. Commit this file, and change it with 'callboard update'."
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_WAIT_SECONDS = 10


class DamagedLockError(ValidationError):
    """The lock cannot be understood. Only an update of every source may replace it."""


@dataclass(frozen=True)
class Pin:
    """The commit that a source's `url` and `rev` led to."""

    url: str
    rev: str
    commit: str


def read(file: Path, environment: Environment) -> dict[str, Pin]:
    """Return the pins by source id. Nothing is repaired, since a guess could pick other agents."""
    if not file.exists():
        return {}
    text = Document.open(file, environment.limits).text
    fix = "Restore it from git, or run 'callboard update' to lock every source afresh."
    if marker := re.search(r"^(<{7}|={7}|>{7})", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        fix = "Keep one side, or run 'callboard update' to lock every source afresh."
        raise DamagedLockError("The lock has a merge conflict.", fix=fix, path=file, line=line)
    try:
        data = tomllib.loads(text)
        if (version := data["version"]) > FORMAT_VERSION:
            message = f"The lock has version {version}, from a newer Callboard."
            raise ValidationError(message, fix="Upgrade Callboard.", path=file)
        return {name: _pin(table) for name, table in data.get("sources", {}).items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else error
        raise DamagedLockError(f"The lock is damaged: {why}.", fix=fix, path=file) from error


@contextmanager
def editing(
    file: Path, environment: Environment, *, afresh: bool = False
) -> Iterator[dict[str, Pin]]:
    """Yield the pins, and store what the block makes of them. Other processes wait their turn.

    Args:
        file: The lock.
        environment: The board's environment.
        afresh: Start from no pins, without reading the file.
    """
    from filelock import FileLock

    from callboard.storage import write_atomically

    try:
        with FileLock(environment.cache_folder / "git" / "editing.lock", timeout=_WAIT_SECONDS):
            before = {} if afresh else read(file, environment)
            yield (pins := dict(before))
            if afresh or pins != before:
                write_atomically(file, _format(pins).encode())
    except OSError as error:
        message = f"The lock cannot be written: {error.strerror or 'another process is using it'}."
        fix = "Run 'callboard update' where it can be, and commit it."
        raise OperationError(message, fix=fix, path=file) from error


def _pin(table: Mapping[str, Any]) -> Pin:
    pin = Pin(table["url"], table["rev"], table["commit"])
    if not all(isinstance(value, str) and value.isprintable() for value in vars(pin).values()):
        raise ValueError("a url, a rev and a commit must each be one line of text")
    if not _COMMIT.fullmatch(pin.commit):
        raise ValueError(f"{pin.commit!r} is not a full commit id")
    return pin


def _format(pins: Mapping[str, Pin]) -> str:
    lines = [_HEADER, f"version = {FORMAT_VERSION}"]
    for name, pin in sorted(pins.items()):
        lines += ["", f"[sources.{name if re.fullmatch(r'[a-z0-9-]+', name) else _quote(name)}]"]
        lines += [f"{key} = {_quote(value)}" for key, value in vars(pin).items()]
    return "\n".join(lines) + "\n"


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
