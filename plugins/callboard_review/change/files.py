"""Collects both versions of each file that a change touches, within the run's grant."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path, PurePosixPath

from callboard import Context, PermissionDeniedError
from callboard.names import printable
from callboard_review.change.edits import Edit, squeeze
from callboard_review.change.git import Entry, Repository
from callboard_review.codebase import Codebase, existing_path
from callboard_review.languages import language_of, language_of_script
from callboard_review.source import MAX_BYTES, Source, UnreadableError
from callboard_support.gitignore import holds_installed_packages

NOT_CODE = "text"
"""The language of a file that only a reviewer reads."""
_RENAME_SIMILARITY = 0.5
_MAX_RENAME_PAIRS = 250_000


class ChangedFiles:
    """The files that differ from the merge base, named from the repository's root.

    Attributes:
        edits: Those outside the reviewed path too, since code may have moved in from there.
        skipped: The changed files that cannot be read as text.
    """

    def __init__(self, context: Context, path: str, base: str, language: str | None) -> None:
        self._context, self._path, self._only = context, existing_path(path, context), language
        self._repository = Repository.around(self._path)
        self._is_installed = cache(holds_installed_packages)
        self.root = self._repository.root
        self.merge_base = self._repository.merge_base(base)
        self._scope = printable(self._path.relative_to(self.root).as_posix())
        self._entries = self._repository.entries(self.merge_base)
        self._touched = self._repository.touched_since(self.merge_base)
        self._unreadable = Codebase()
        self.edits = _join_renames([*self._edits()])
        self.skipped = sorted({s for s in self._unreadable.skipped if self.covers(s.file)})

    def covers(self, file: str) -> bool:
        """Return whether a file is in the reviewed path."""
        return PurePosixPath(file).is_relative_to(self._scope)

    def neighbours(self, edits: Sequence[Edit]) -> Iterator[Source]:
        """Yield the other code that may decide which of the names in `edits` are public."""
        edited = [source for edit in edits for source in edit.sources]
        wanted = {(_top(each.file), each.language) for each in edited if self.covers(each.file)}
        taken = {source.file for source in edited}
        for name in sorted(self._entries.keys() | self._touched):
            file, language = printable(name), language_of(PurePosixPath(name))
            if language and (_top(file), language) in wanted and file not in taken:
                with suppress(UnreadableError, PermissionDeniedError, OSError):
                    if self._is_own(name) and not (path := self.root / name).is_symlink():
                        yield Source.read(self._context.path(path), file, language)

    def _edits(self) -> Iterator[Edit]:
        names = [name for name in sorted(self._touched) if self._is_own(name)]
        stored = {name: self._entries[name] for name in names if name in self._entries}
        ids = [each.id for each in stored.values() if each.regular and each.size <= MAX_BYTES]
        blobs = dict(zip(ids, self._repository.contents(ids), strict=True))
        for name in names:
            with self._unreadable.skip_on_error(printable(name)):
                if edit := self._edit(name, stored.get(name), blobs):
                    yield edit

    def _is_own(self, name: str) -> bool:
        """Return False for a file among installed packages, whose folder is then skipped."""
        for folder in reversed(PurePosixPath(name).parents[:-1]):
            with self._unreadable.skip_on_error(f"{printable(str(folder))}/"):
                if self._is_installed(self.root / folder):
                    raise UnreadableError("installed packages")
                continue
            return False
        return True

    def _edit(self, name: str, entry: Entry | None, blobs: dict[str, bytes]) -> Edit | None:
        path, file = self.root / name, printable(name)
        new, old = self._read(path, entry), blobs.get(entry.id) if entry else None
        if new is not None and new == old:  # Git also lists a file whose time alone has changed.
            return None
        language = self._language_of(path, exists=new is not None)
        if self._only not in (None, language):
            return None
        before = None
        with suppress(UnreadableError):  # Then all of the new version is new.
            before = None if old is None else Source.decode(old, file, language)
        after = None if new is None else Source.decode(new, file, language)
        if entry and not (before or after):
            raise UnreadableError("deleted, and not readable as text")
        return None if before == after else Edit(before, after)

    def _read(self, path: Path, entry: Entry | None) -> bytes | None:
        """Return a file's content in the working tree, or None if it was deleted."""
        if path.is_symlink():
            raise UnreadableError("a symbolic link")
        real = self._context.path(path)
        if os.path.lexists(real / ".git") or (real.is_dir() and entry and not entry.regular):
            raise UnreadableError("another repository")
        if not real.is_file():
            return None
        with real.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)

    def _language_of(self, path: Path, *, exists: bool) -> str:
        if self._only and path == self._path:
            return self._only
        is_script = exists and not path.suffix
        return (language_of_script(path) if is_script else language_of(path)) or NOT_CODE


def _top(file: str) -> str:
    return file.partition("/")[0]


def _join_renames(edits: list[Edit]) -> list[Edit]:
    """Join each deleted file to the added file that is most like it.

    Git cannot do this for untracked files without a change to the index.
    """
    deleted = {edit.file: edit.before for edit in edits if edit.before and not edit.after}
    added = {edit.file: edit.after for edit in edits if edit.after and not edit.before}
    joined = [edit for edit in edits if edit.before and edit.after]
    for old, new in _similar(dict(deleted), dict(added)):
        if old in deleted and new in added:
            joined.append(Edit(deleted.pop(old), added.pop(new)))
    joined += [Edit(source, None) for source in deleted.values()]
    joined += [Edit(None, source) for source in added.values()]
    return sorted(joined, key=lambda edit: edit.file)


def _similar(deleted: dict[str, Source], added: dict[str, Source]) -> list[tuple[str, str]]:
    """Return the pairs of files that share most of their lines, the most alike first."""
    lines = {file: {*map(squeeze, each.lines)} - {""} for file, each in (deleted | added).items()}
    if len(deleted) * len(added) <= _MAX_RENAME_PAIRS:
        pairs = [*product(deleted, added)]
    else:
        by_text = {source.text: file for file, source in added.items()}
        pairs = [(file, by_text[s.text]) for file, s in deleted.items() if s.text in by_text]
    scores = {
        (old, new): len(lines[old] & lines[new]) / max(len(lines[old]), len(lines[new]), 1)
        for old, new in pairs
    }
    alike = (pair for pair in pairs if scores[pair] >= _RENAME_SIMILARITY)
    return sorted(alike, key=lambda pair: -scores[pair])
