"""The files that make up a project, less those that are generated, fetched or hidden."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

_FOREIGN = frozenset({"node_modules", "__pycache__", "site-packages"})
_OUTPUT = {"bin": "*.*proj", "obj": "*.*proj", "target": "Cargo.toml", "build": "setup.py"}
"""Folders that a build fills, where the file beside them is there."""
_LARGEST_TEXT = 512 * 1024


def project_files(root: Path) -> list[Path]:
    """Return the project's files in order, minding `.gitignore` and following no link."""
    return list(_walk(root, []))


def text_of(file: Path) -> str:
    """Return a file's text, or nothing if it is huge, binary or unreadable."""
    with suppress(OSError):
        if file.stat().st_size <= _LARGEST_TEXT and b"\0" not in (content := file.read_bytes()):
            return content.decode("utf-8-sig", errors="replace")
    return ""


def stamps(root: Path) -> dict[Path, tuple[int, int]]:
    """Return, for each file, something that differs once it has been written."""
    found = {}
    for file in project_files(root):
        with suppress(OSError):
            found[file] = (status := file.stat()).st_mtime_ns, status.st_size
    return found


def relative(file: Path, base: Path) -> str:
    """Name a file as a tool that starts from `base` would take it."""
    return Path(os.path.relpath(file, base)).as_posix()


def _walk(folder: Path, ignores: list[tuple[Path, GitIgnoreSpec]]) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return
    if rules := text_of(folder / ".gitignore"):
        with suppress(ValueError):  # git also carries on past patterns that it cannot read.
            ignores = [*ignores, (folder, GitIgnoreSpec.from_lines(rules.splitlines()))]
    for entry in entries:
        if entry.name.startswith(".") or entry.is_symlink():
            continue
        slash = "/" * entry.is_dir()
        if any(spec.match_file(f"{entry.relative_to(top)}{slash}") for top, spec in ignores):
            continue
        if entry.is_file():
            yield entry
        elif slash and not _is_foreign(entry):
            yield from _walk(entry, ignores)


def _is_foreign(folder: Path) -> bool:
    if folder.name in _OUTPUT and any(folder.parent.glob(_OUTPUT[folder.name])):
        return True
    return folder.name in _FOREIGN or os.path.exists(folder / "pyvenv.cfg")
