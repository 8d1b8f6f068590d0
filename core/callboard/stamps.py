"""Tells whether a file has changed, without reading it."""

from __future__ import annotations

import os
import time

Stamp = list[int] | None
"""Size, modification time, change time and inode; None for a file that is absent."""

_SECOND = 1_000_000_000


def stamp(path: str | os.PathLike[str]) -> Stamp:
    """Return the file's stamp. The change time catches an edit that keeps the size and date."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def stamps_in(folder: str | os.PathLike[str], ending: str = "") -> dict[str, Stamp]:
    """Return the stamps of a package's files with an ending, at any depth, by sorted path."""
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        paths += [os.path.join(parent, name) for name in names if name.endswith(ending)]
    return {path: stamp(path) for path in sorted(paths)}


def change_time(path: str) -> int | None:
    """Return when a file, or a folder's list of names, last changed. None if it is absent."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns


def is_settled(taken: Stamp) -> bool:
    """Say whether a stamp is old enough to trust: an edit in the same clock tick would not show."""
    return taken is None or is_settled_time(max(taken[1:3]))


def is_settled_time(changed: int | None) -> bool:
    """Say the same of a change time."""
    if changed is None:
        return True
    tick = 2 * _SECOND if changed % _SECOND == 0 else _SECOND // 50
    return abs(time.time_ns() - changed) > tick
