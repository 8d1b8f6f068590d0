"""Keeps the copies that `callboard export` wrote from becoming second agents."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from callboard.catalog.agent import Agent
from callboard.catalog.source_file import SourceFile
from callboard.diagnostics import Diagnostic
from callboard.parsing.export_marker import ExportMarker


def as_copies(agents: list[Agent], file: SourceFile) -> list[Agent]:
    """Record the origin of a generated file's agents. An edited copy is an agent of its own."""
    # A provider may claim a file by its name, and never read it.
    marker = ExportMarker.read(file.text) if "document" in vars(file) else None
    if marker is None:
        return agents
    origin = () if marker.edited else tuple(filter(None, (marker.origin, marker.path)))
    return [each.replace(secondary=True, copy_of=origin) for each in agents]


def without_copies(found: Sequence[Agent | Diagnostic], project: Path) -> list[Agent | Diagnostic]:
    """Leave out each copy whose origin is there, with its problems and its skill's files."""
    agents = [each for each in found if isinstance(each, Agent)]
    if not (copies := [each for each in agents if each.copy_of and each.path]):
        return [*found]
    originals = {each.id for each in agents if not each.copy_of}
    files, folders = set(), set()
    for copy in copies:
        origin, *paths = copy.copy_of
        file = Path(copy.path or "")
        if origin in originals or any(
            project / p != file and os.path.isfile(project / p) for p in paths
        ):
            files.add(copy.path)
            if file.parent.name == copy.slug and not file.name.startswith(f"{copy.slug}."):
                folders.add(f"{file.parent}{os.sep}")
    inside = tuple(folders)
    return [f for f in found if not (f.path in files or (f.path or "").startswith(inside))]
