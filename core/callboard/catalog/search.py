"""The view of the disk that a `SourceFinder` gets, and what it answers with."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from callboard.catalog.index import IgnoreRules
from callboard.catalog.sources import UserFolders
from callboard.catalog.walk import IGNORED_FOLDERS, is_leftover
from callboard.diagnostics import Diagnostic
from callboard.errors import CallboardError
from callboard.files import is_within
from callboard.limits import Limits
from callboard.parsing.data import read_data
from callboard.parsing.document import Document
from callboard.parsing.fields import Fields
from callboard.stamps import Stamp, stamp


@dataclass(frozen=True)
class FoundSource:
    """Agent files that belong together, such as those of one plugin or one crew.

    Attributes:
        id: The source id of their agents. Several found sources may share one.
        folder: The folder that holds them, which becomes `SourceFile.root`.
        files: Their absolute paths.
        tool: The name of the `FileProvider` whose folder this is, if any.
        base: The part of the project that they belong to, whose tool settings bind them as well.
        user: Whether the user installed them. Otherwise they are the project's.
        certain: If false, the files are not read, and a note says how to have them read.
    """

    id: str
    folder: str
    files: Sequence[str]
    tool: str | None = None
    base: str | None = None
    user: bool = False
    certain: bool = True


class Search:
    """What a `SourceFinder` may look at. Its answer is cached until something it saw changes.

    Attributes:
        root: The project, or the folder of a given source.
        matches: The sorted files below `root` that match each of the finder's patterns.
        stamps: The state of each file and folder that the answer depends on, for the cache.
        diagnostics: The problems reported so far.
    """

    def __init__(
        self,
        root: Path,
        matches: Mapping[str, Sequence[Path]],
        user: UserFolders,
        rules: IgnoreRules,
        limits: Limits,
    ) -> None:
        self.root = root
        self.matches = matches
        self.stamps: dict[str, Stamp] = {}
        self.diagnostics: list[Diagnostic] = []
        self._user = user
        self._rules = rules
        self._limits = limits

    def user_paths(self, path: str) -> list[Path]:
        """Return a path in the user's home, then where a variable has moved it, if one has.

        The list is empty when the user's folders are left out.
        """
        return self._user.paths(path)

    def exists(self, path: Path) -> bool:
        """Say whether there is such a file or folder."""
        return self.stamps.setdefault(str(path), stamp(path)) is not None

    def read(self, path: Path) -> Fields:
        """Return the mapping in a data file. It is empty if the file is missing or broken."""
        leaves = is_within(path, self.root) and not is_within(
            os.path.realpath(path), os.path.realpath(self.root)
        )
        if self.exists(path) and not leaves:
            try:
                document = read_data(path, self._limits)
                return Fields(document, document.data)
            except CallboardError as error:
                self.report(error)
        return Fields(Document(str(path), ""), None)

    def report(self, error: CallboardError) -> None:
        """Record a warning, so that the search can go on."""
        self.diagnostics.append(replace(error.to_diagnostic("unreadable"), level="warning"))

    def folders_in(self, folder: Path) -> list[Path]:
        """Return the folders directly in a folder, sorted."""
        return [Path(each) for each in self._entries(folder) if os.path.isdir(each)]

    def files_in(self, folder: Path) -> list[Path]:
        """Return the files below a folder, sorted. Links are followed.

        What git ignores is left out, unless that is the folder itself.
        """
        rules, files, queue, visited = self._rules, list[Path](), [folder], set[str]()
        obeys = not any(rules.ignores(str(f), is_folder=True) for f in (folder, *folder.parents))
        for current in queue:
            if (real := os.path.realpath(current)) in visited:
                continue
            visited.add(real)
            for entry in self._entries(current):
                is_folder = os.path.isdir(entry)
                if not (obeys and rules.ignores(entry.path, is_folder=is_folder)):
                    (queue if is_folder else files).append(Path(entry))
            if len(files) + len(queue) > self._limits.files_per_source:
                self.report(self._limits.exceeded("files_per_source", "The folder", str(folder)))
                return []
        return sorted(files)

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        if self.exists(folder):
            with suppress(NotADirectoryError, PermissionError), os.scandir(folder) as entries:
                wanted = (e for e in entries if e.name not in IGNORED_FOLDERS)
                return sorted((e for e in wanted if not is_leftover(e.name)), key=lambda e: e.name)
        return []
