"""Finds the files of a project that may define agents, listing only the folders that changed."""

from __future__ import annotations

import heapq
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from callboard.catalog.walk import IGNORED_FOLDERS, is_leftover
from callboard.parsing.document import decode
from callboard.stamps import change_time, is_settled_time

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_OTHER_PEOPLES = frozenset({"vendor", "third_party", "bower_components"})
_FIXTURES = re.compile(r"(?i)_*(tests?|e2e|(test[_-]?)?fixtures?|test[_-]?data|snapshots|mocks)_*")
_COLLECTIONS = ("agents", "skills", "plugins")
"""In one of these, a folder called `test` is about testing, and is no fixture."""
_HEAD_BYTES = 32_768
_RECENT_FILES = 1000
"""An edit does not change a file's folder, so this many of the newest files are checked too."""

Listing = tuple[int | None, list[str], dict[str, str], int | None]
"""A folder's change time, its subfolders, its files' kinds, and its `.gitignore`'s change time."""


class IgnoreRules:
    """The `.gitignore` files below a root, each read on first use."""

    def __init__(self, root: str) -> None:
        self._root = os.path.join(root, "")
        self._rules: dict[str, list[tuple[int, GitIgnoreSpec]]] = {}

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        """Say whether git's rules ignore a path. The nearest file that mentions it decides."""
        if not path.startswith(self._root):
            return False
        for start, spec in self._of(os.path.join(os.path.dirname(path), "")):
            if (verdict := spec.check_file(path[start:] + "/" * is_folder).include) is not None:
                return verdict
        return False

    def _of(self, folder: str) -> list[tuple[int, GitIgnoreSpec]]:
        if folder not in self._rules:
            at_root = folder == self._root
            names = (".gitignore", ".git/info/exclude")[: 1 + at_root]
            own = [(len(folder), spec) for name in names if (spec := _rules_in(folder + name))]
            above = [] if at_root else self._of(os.path.join(os.path.dirname(folder[:-1]), ""))
            self._rules[folder] = own + above
        return self._rules[folder]


class Index:
    """The files below a root that match some patterns, less what is ignored or a test's.

    Args:
        root: The folder to search.
        patterns: As in `SourceFinder`.
        endings: The file name endings that any provider reads. Other files are not tried.
        skipped: Folders to stay out of.
        stored: What `to_json` gave for the same arguments, if anything.
    """

    def __init__(
        self,
        root: Path,
        patterns: Mapping[str, tuple[str, str]],
        endings: tuple[str, ...],
        skipped: Collection[str],
        stored: Any = None,
    ) -> None:
        self._root = os.path.join(root, "")
        self._patterns = patterns
        self._endings = endings
        self._skipped = skipped
        self._listings: dict[str, Listing]
        self._recent: dict[str, int | None]
        self._excludes: int | None
        self._listings, self._recent, self._excludes = stored or ({}, {}, None)
        self.rules = IgnoreRules(self._root)
        self.is_complete = True

    def refresh(self, max_folders: int) -> bool:
        """Catch up with the disk, and say whether anything had changed."""
        root, known, changed = self._root, self._listings, False
        self.rules, self._listings = IgnoreRules(root), {}
        for path in [p for p, was in self._recent.items() if change_time(root + p) != was]:
            del self._recent[path]
            known.pop(path[: path.rfind("/") + 1], None)
        before, self._excludes = self._excludes, change_time(f"{root}.git/info/exclude")
        queue = [("", before != self._excludes)]
        for folder, rules_changed in queue:
            if len(self._listings) == max_folders:
                break
            old = listing = known.get(folder)
            now = change_time(root + folder)
            is_current = old and old[0] == now and not rules_changed
            if old and old[3] is not None and old[3] != change_time(f"{root}{folder}.gitignore"):
                is_current = False
            if listing is None or not is_current:
                listing, changed = self._list(folder, now), True
            self._listings[folder] = listing
            if listing[1]:
                below = rules_changed or (old[3] if old else None) != listing[3]
                queue += [(f"{folder}{name}/", below) for name in listing[1]]
        self.is_complete = len(queue) == len(self._listings)
        if len(self._recent) > _RECENT_FILES:
            newest = heapq.nlargest(_RECENT_FILES, self._recent.items(), lambda item: item[1] or 0)
            self._recent = dict(newest)
        return changed

    def folders(self) -> Iterator[str]:
        """Yield each folder that was searched, the shallowest first."""
        return (os.path.normpath(self._root + folder) for folder in self._listings)

    def covers(self, folder: Path) -> bool:
        """Say whether a folder was searched."""
        path = os.path.join(folder, "")
        return path.startswith(self._root) and path[len(self._root) :] in self._listings

    def files(self) -> dict[str, str]:
        """Return the kind of each file that matched, by its path from the root."""
        found = ((folder, each[2]) for folder, each in self._listings.items() if each[2])
        return {folder + name: kind for folder, kinds in found for name, kind in kinds.items()}

    def rule_times(self) -> list[int | None]:
        """Return something that changes whenever a rule of what to ignore does."""
        return [self._excludes, *(each[3] for each in self._listings.values() if each[3])]

    def to_json(self) -> Any:
        """Return the state, from which another process can go on."""
        return self._listings, self._recent, self._excludes

    def _list(self, folder: str, now: int | None) -> Listing:
        entries: dict[str, os.DirEntry[str]] = {}
        with suppress(OSError), os.scandir(self._root + folder) as found:
            entries = {entry.name: entry for entry in found}
        time = now if is_settled_time(now) else 0
        if folder and ("pyvenv.cfg" in entries or _is_another_repository(entries.get(".git"))):
            return time, [], {}, None
        subfolders, kinds = [], {}
        for name, entry in sorted(entries.items()):
            if entry.is_dir(follow_symlinks=False):
                if self._may_enter(folder, entry):
                    subfolders.append(name)
            elif name.lower().endswith(self._endings) and (
                kind := self._kind(folder + name, entry)
            ):
                kinds[name] = kind
        rules = change_time(entries[".gitignore"].path) if ".gitignore" in entries else None
        return time, subfolders, kinds, rules

    def _may_enter(self, parent: str, entry: os.DirEntry[str]) -> bool:
        if entry.name in IGNORED_FOLDERS or entry.path in self._skipped:
            return False
        is_member = parent[:-1].rpartition("/")[2] in _COLLECTIONS
        if not is_member and (entry.name in _OTHER_PEOPLES or _FIXTURES.fullmatch(entry.name)):
            return False
        return not self.rules.ignores(entry.path, is_folder=True)

    def _kind(self, path: str, entry: os.DirEntry[str]) -> str | None:
        head = None
        for kind, (name, content) in self._patterns.items():
            if not re.search(name, path, re.IGNORECASE):
                continue
            if content and head is None:
                time = change_time(entry.path)
                self._recent[path] = time if is_settled_time(time) else (time or 0) + 1
                head = b"" if entry.is_symlink() else _head(entry.path)
            if not content or re.search(content.encode(), head or b"", re.MULTILINE):
                is_out = is_leftover(entry.name) or self.rules.ignores(entry.path, is_folder=False)
                return None if is_out else kind
        return None


def _is_another_repository(git: os.DirEntry[str] | None) -> bool:
    """Say whether a `.git` marks a clone or a worktree. A submodule is part of the project."""
    return git is not None and b"/modules/" not in _head(git.path)


def _head(path: str, size: int = _HEAD_BYTES) -> bytes:
    # Opening a pipe or a device could block for ever.
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(size)
    return b""


def _rules_in(path: str) -> GitIgnoreSpec | None:
    if not (content := _head(path, 32 * _HEAD_BYTES)):
        return None
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in decode(content).splitlines():
        with suppress(ValueError, re.error):  # Git skips a malformed line too.
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    return GitIgnoreSpec(patterns, backend="simple")
