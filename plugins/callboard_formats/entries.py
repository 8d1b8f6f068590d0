"""What the readers of several formats share."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from callboard import CallboardError, Diagnostic, SourceFile


def has_keys(file: SourceFile, *keys: str) -> bool:
    """Say whether the text seems to hold each key, so that other files need never be parsed."""
    try:
        text = file.text
    except CallboardError:
        # A huge or binary file is worth a word only where agents are kept.
        if "agent" in os.path.relpath(file.path, file.root.parent).lower():
            raise
        return False
    return all(re.search(rf"(?i)\b(?:{key})\W?\s*[:=\uff1a]", text) for key in keys)


def parses(file: SourceFile) -> bool:
    """Say whether the file can be parsed."""
    try:
        file.data  # noqa: B018 - parsed on first use
    except CallboardError:
        return False
    return True


@contextmanager
def on_its_own(file: SourceFile) -> Iterator[None]:
    """Read one entry of a file, so that a fault in it loses no other."""
    try:
        yield
    except CallboardError as error:
        file.report(error)


def leave_out(file: SourceFile, why: str, fix: str, *, was_meant: bool = False) -> None:
    """Say why a claimed file is not an agent."""
    message, path = f"The file {why}, so it is not an agent.", str(file.path)
    found = Diagnostic("warning" if was_meant else "note", "not-an-agent", message, fix, path)
    file.document.diagnostics.append(found)


def split_model(model: str | None) -> dict[str, str | None]:
    """Return `provider/name` as the arguments of `Agent`."""
    provider, slash, name = (model or "").partition("/")
    return {"provider": provider, "model": name} if slash else {"model": model}
