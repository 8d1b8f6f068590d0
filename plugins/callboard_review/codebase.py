"""Gathers the code that an agent was pointed at, reading only what its grant covers."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from callboard import Context, PermissionDeniedError, ValidationError
from callboard.names import printable
from callboard_review.ignores import Ignores
from callboard_review.languages import ending_of, known_language, language_of, language_of_script
from callboard_review.results import Skipped
from callboard_review.source import Source, UnreadableError, is_test

_NEVER_CODE = {".git", ".hg", ".svn", ".jj", "__pycache__"}
_INSTALLED = {"node_modules", "site-packages", ".tox", ".nox"}


@dataclass
class Codebase:
    """The files to analyse, and those that had to be left out."""

    folder: str = ""
    """The name of the folder that was given, or nothing for one file or a text."""
    sources: list[Source] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @classmethod
    def of(
        cls, path: str | None, code: str | None, language: str | None, context: Context
    ) -> Codebase:
        """Read an agent's input: a file or a folder, or else code and its language."""
        language = known_language(language) if language else None
        if path and code is None:
            return _Walk(context, path, language).gather()
        if path or code is None or language is None:
            raise ValidationError(
                "Give either 'path', or 'code' with 'language'.",
                fix="For the working folder, add --input path=.",
            )
        codebase, file = cls(), f"code{ending_of(language)}"
        with codebase.skipping(file):
            codebase.sources.append(Source.decode(code.encode(), file, language))
        return codebase

    def is_test(self, file: str) -> bool:
        """Say whether a file belongs to a test suite, which may be the folder that was given."""
        return self.folder == "tests" or is_test(file)

    def keep(self, objection: Callable[[Source], str | None]) -> None:
        """Skip each file for which `objection` returns a reason."""
        verdicts = [(source, objection(source)) for source in self.sources]
        self.sources = [source for source, reason in verdicts if not reason]
        self.skipped += [Skipped(source.file, reason) for source, reason in verdicts if reason]

    @contextmanager
    def skipping(self, file: str) -> Iterator[None]:
        """Turn a failure to read or to analyse one file into a line of `skipped`."""
        try:
            yield
        except UnreadableError as error:
            self.skipped.append(Skipped(file, str(error)))
        except PermissionDeniedError:
            self.skipped.append(Skipped(file, "outside what this run may read"))
        except OSError as error:
            self.skipped.append(Skipped(file, (error.strerror or str(error)).lower()))


class _Walk:
    """One pass over a file or a folder."""

    def __init__(self, context: Context, path: str, language: str | None) -> None:
        self._context = context
        self._language = language
        self._root = context.path(path)
        if not os.path.exists(self._root):
            fix = f"A relative path starts from {context.grant.base}."
            raise ValidationError(f"There is no file or folder {path!r}.", fix=fix)
        self._codebase = Codebase(printable(self._root.name) if self._root.is_dir() else "")

    def gather(self) -> Codebase:
        if self._root.is_dir():
            pending = [(self._root, self._ignores_above())]
            while pending:
                folder, ignores = pending.pop()
                with self._codebase.skipping(f"{self._name(folder)}/"):
                    pending += self._visit(folder, ignores)
        else:
            file = printable(self._root.name)
            with self._codebase.skipping(file):
                if not (language := self._language or self._language_of(self._root)):
                    raise UnreadableError("its name shows no language; give 'language'")
                self._codebase.sources.append(Source.read(self._root, file, language))
        self._codebase.sources.sort(key=lambda source: source.file)
        return self._codebase

    def _visit(self, folder: Path, ignores: Ignores) -> Iterator[tuple[Path, Ignores]]:
        """Read a folder's files, and yield its folders."""
        installed = folder.name in _INSTALLED or (folder / "pyvenv.cfg").exists()
        if installed and folder != self._root:
            raise UnreadableError("installed packages")
        ignores = self._ignores_in(folder, ignores)
        for path in self._context.path(folder).iterdir():
            is_folder = os.path.isdir(path)
            if path.name in _NEVER_CODE or ignores.cover(path, is_folder=is_folder):
                continue
            with self._codebase.skipping(self._name(path) + "/" * is_folder):
                if not is_folder:
                    self._read(path)
                elif not path.is_symlink():
                    yield path, ignores
                elif not self._context.path(path).is_relative_to(self._root):
                    raise UnreadableError("a link to another folder")

    def _read(self, path: Path) -> None:
        language = self._language_of(path)
        if language and self._language in (None, language):
            real = self._context.path(path)
            read_elsewhere = real != path and real.is_relative_to(self._root) and language_of(real)
            if not (read_elsewhere and real.exists()):
                self._codebase.sources.append(Source.read(real, self._name(path), language))

    def _language_of(self, path: Path) -> str | None:
        if path.suffix or path.is_symlink() or not path.is_file():
            return language_of(path)
        return language_of_script(self._context.path(path))

    def _ignores_above(self) -> Ignores:
        """Return the rules that reach the root from the top of its repository, or the project."""
        line = [self._root, *self._root.parents]
        tops = [folder for folder in line if os.path.lexists(folder / ".git")]
        tops += [folder for folder in line if folder == self._context.environment.project]
        ignores = Ignores()
        for depth in range(line.index(tops[0]) if tops else 0, 0, -1):
            ignores = self._ignores_in(line[depth], ignores)
            if ignores.cover(line[depth - 1], is_folder=True):
                return Ignores()  # Whoever names an ignored folder wants it read.
        return ignores

    def _ignores_in(self, folder: Path, outer: Ignores) -> Ignores:
        if os.path.isfile(file := folder / ".gitignore"):
            with self._codebase.skipping(self._name(file)):
                text = self._context.path(file).read_text("utf-8-sig", "replace")
                return outer.beneath(folder, text)
        return outer

    def _name(self, path: Path) -> str:
        return printable(Path(os.path.relpath(path, self._root)).as_posix())
