"""Collects the files to review, reading only what the run's grant allows."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from callboard import Context, PermissionDeniedError, ValidationError
from callboard.names import printable
from callboard.reading import decode
from callboard_review.languages import language_of, language_of_script, parse_language, suffix_of
from callboard_review.results import Skipped
from callboard_review.source import Source, UnreadableError, is_test
from callboard_support.gitignore import GitIgnore, holds_installed_packages

_METADATA_FOLDERS = {".git", ".hg", ".svn", ".jj", "__pycache__"}


@dataclass
class Codebase:
    """The files to analyse, and those that were skipped."""

    folder: str = ""
    """The reviewed folder's name. Empty for a single file or inline code."""
    sources: list[Source] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @classmethod
    def from_input(
        cls, path: str | None, code: str | None, language: str | None, context: Context
    ) -> Codebase:
        """Read an agent's input: either a path, or code and its language."""
        language = parse_language(language) if language else None
        if path and code is None:
            return _Collector(context, path, language).collect()
        if path or code is None or language is None:
            raise ValidationError(
                "Give either 'path', or 'code' with 'language'.",
                fix="For the working folder, add --input path=.",
            )
        codebase, file = cls(), f"code{suffix_of(language)}"
        with codebase.skip_on_error(file):
            codebase.sources.append(Source.decode(code.encode(), file, language))
        return codebase

    def is_test(self, file: str) -> bool:
        """Return whether a file is a test. Every file is if the reviewed folder is `tests`."""
        return self.folder == "tests" or is_test(file)

    def skip_if(self, skip_reason: Callable[[Source], str | None]) -> None:
        """Skip each file for which `skip_reason` returns a reason."""
        reasons = [(source, skip_reason(source)) for source in self.sources]
        self.sources = [source for source, reason in reasons if not reason]
        self.skipped += [Skipped(source.file, reason) for source, reason in reasons if reason]

    @contextmanager
    def skip_on_error(self, file: str) -> Iterator[None]:
        """Record a failure to read or analyse one file in `skipped`, and continue."""
        try:
            yield
        except UnreadableError as error:
            self.skipped.append(Skipped(file, str(error)))
        except PermissionDeniedError:
            self.skipped.append(Skipped(file, "outside what this run may read"))
        except OSError as error:
            self.skipped.append(Skipped(file, (error.strerror or str(error)).lower()))


def existing_path(path: str, context: Context) -> Path:
    """Return the real path of the file or folder to review."""
    if not os.path.exists(real := context.path(path)):
        fix = f"A relative path starts from {context.grant.base}."
        raise ValidationError(f"There is no file or folder {path!r}.", fix=fix)
    return real


class _Collector:
    """Walks a file or a folder to build a `Codebase`."""

    def __init__(self, context: Context, path: str, language: str | None) -> None:
        self._context = context
        self._language = language
        self._root = existing_path(path, context)
        self._codebase = Codebase(printable(self._root.name) if self._root.is_dir() else "")

    def collect(self) -> Codebase:
        if self._root.is_dir():
            pending = [(self._root, self._parent_gitignore())]
            while pending:
                folder, gitignore = pending.pop()
                with self._codebase.skip_on_error(f"{self._name(folder)}/"):
                    pending += self._visit(folder, gitignore)
        else:
            file = printable(self._root.name)
            with self._codebase.skip_on_error(file):
                if not (language := self._language or self._language_of(self._root)):
                    raise UnreadableError("its name shows no language; give 'language'")
                self._codebase.sources.append(Source.read(self._root, file, language))
        self._codebase.sources.sort(key=lambda source: source.file)
        return self._codebase

    def _visit(self, folder: Path, gitignore: GitIgnore) -> Iterator[tuple[Path, GitIgnore]]:
        """Read a folder's files, and yield its subfolders."""
        if holds_installed_packages(folder) and folder != self._root:
            raise UnreadableError("installed packages")
        gitignore = self._add_gitignore(folder, gitignore)
        for path in self._context.path(folder).iterdir():
            is_dir = os.path.isdir(path)
            if path.name in _METADATA_FOLDERS or gitignore.ignores(path, is_dir=is_dir):
                continue
            with self._codebase.skip_on_error(self._name(path) + "/" * is_dir):
                if not is_dir:
                    self._read(path)
                elif not path.is_symlink():
                    yield path, gitignore
                elif not self._context.path(path).is_relative_to(self._root):
                    raise UnreadableError("a link to another folder")

    def _read(self, path: Path) -> None:
        language = self._language_of(path)
        if language and self._language in (None, language):
            real = self._context.path(path)
            is_duplicate = real != path and real.is_relative_to(self._root) and language_of(real)
            if not (is_duplicate and real.exists()):
                self._codebase.sources.append(Source.read(real, self._name(path), language))

    def _language_of(self, path: Path) -> str | None:
        if path.suffix or path.is_symlink() or not path.is_file():
            return language_of(path)
        return language_of_script(self._context.path(path))

    def _parent_gitignore(self) -> GitIgnore:
        """Return the rules of the root's parents, up to the top of the repository or project."""
        ancestors = [self._root, *self._root.parents]
        tops = [folder for folder in ancestors if os.path.lexists(folder / ".git")]
        tops += [folder for folder in ancestors if folder == self._context.environment.project]
        gitignore = GitIgnore()
        for depth in range(ancestors.index(tops[0]) if tops else 0, 0, -1):
            gitignore = self._add_gitignore(ancestors[depth], gitignore)
            if gitignore.ignores(ancestors[depth - 1], is_dir=True):
                return GitIgnore()  # An ignored folder is read if the user names it.
        return gitignore

    def _add_gitignore(self, folder: Path, outer: GitIgnore) -> GitIgnore:
        if os.path.isfile(file := folder / ".gitignore"):
            with self._codebase.skip_on_error(self._name(file)):
                return outer.extend(folder, decode(self._context.path(file).read_bytes()))
        return outer

    def _name(self, path: Path) -> str:
        return printable(Path(os.path.relpath(path, self._root)).as_posix())
