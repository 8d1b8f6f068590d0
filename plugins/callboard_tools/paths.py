"""Which files the file tools may touch."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path

from pathspec import GitIgnoreSpec

from callboard import CallboardError, LimitExceededError, PermissionDeniedError
from callboard_tools.bench import Bench
from callboard_tools.rules import enforce
from callboard_tools.vocabulary import RIGHTS

# Whoever writes these can run commands later, or widen their own rights.
_GUARDED = {".git", "callboard.toml"}
_NEVER_LISTED = {".git", "node_modules", "__pycache__", ".venv"}
_MOST_CHOICES = 1000
_CHOICES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


class Reach:
    """The paths that one tool may use: those in the grant that pass its patterns."""

    def __init__(self, bench: Bench, tool: str) -> None:
        self._context = bench.context
        self._fences = bench.fences(tool)
        self._writes = RIGHTS[tool] == "write"

    def resolve(self, path: str | Path) -> Path:
        """Return where a path really leads, or raise if the tool may not go there."""
        real = self._context.path(path, write=self._writes)
        names = [Path(os.path.normpath(self._context.grant.base / path)), real]
        project = self._context.environment.project
        if self._writes and any(map(self._is_guarded, names)):
            message = f"{path} belongs to Git or to Callboard, and no tool writes there."
            raise PermissionDeniedError(message)
        enforce(
            self._fences,
            str(path),
            partial(_is_surely, real, project),
            lambda pattern: any(_may_be(name, project, pattern) for name in names),
        )
        return real

    def files(self, path: str) -> Iterator[Path]:
        """Yield the files at or under a path, in order, less those ignored or out of reach."""
        start = self._context.path(path)
        if not start.is_dir():
            start.stat()  # A missing one is an error, and not an empty listing.
            yield self.resolve(path)
            return
        project = self._context.environment.project
        above = [folder for folder in start.parents if folder.is_relative_to(project)]
        # Whoever names an ignored folder means to see what it holds.
        ignores = [each for each in map(_Ignores, above) if not each.cover(start, "/")]
        yield from self._walk(start, ignores)

    def shown(self, path: Path) -> str:
        """Spell a path as a tool takes it."""
        base = self._context.grant.base
        return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()

    def _walk(self, folder: Path, ignores: list[_Ignores]) -> Iterator[Path]:
        ignores = [*ignores, _Ignores(folder)]
        for path in sorted(folder.iterdir()):
            slash = "/" * (os.path.isdir(path) and not path.is_symlink())
            if path.name in _NEVER_LISTED or any(each.cover(path, slash) for each in ignores):
                continue
            try:
                if slash:
                    yield from self._walk(path, ignores)
                elif self.resolve(path).is_file():
                    yield path
            except (CallboardError, OSError):
                continue

    def _is_guarded(self, path: Path) -> bool:
        environment = self._context.environment
        own = [environment.data_folder, environment.cache_folder, environment.config_folder]
        # The project itself may lie in one of those folders.
        own = [each for each in own if each and not environment.project.is_relative_to(each)]
        # Some file systems ignore letter case, and a name's last dots and spaces.
        parts = {part.casefold().rstrip(". ") for part in path.parts}
        return bool(parts & _GUARDED) or any(map(path.is_relative_to, filter(None, own)))


class _Ignores:
    """One folder's `.gitignore`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        file = folder / ".gitignore"
        try:
            self._spec = _spec(file.read_text("utf-8", "replace") if file.is_file() else "")
        except (OSError, ValueError):
            self._spec = _spec("")

    def cover(self, path: Path, slash: str) -> bool:
        return self._spec.match_file(path.relative_to(self._folder).as_posix() + slash)


def matches(path: str, pattern: str) -> bool:
    """Say whether a relative path fits a pattern, read as in `.gitignore` but with `{a,b}` too."""
    anchored = pattern[1:] if pattern.startswith("./") else pattern
    try:
        return _spec(_expanded(anchored)).match_file(path)
    except ValueError:
        return False


@lru_cache(maxsize=256)
def _expanded(pattern: str) -> str:
    """Return a line for each choice. To drop those past the limit would weaken a denial."""
    done: list[str] = []
    left = [pattern]
    while left:
        if not (braces := _CHOICES.search(line := left.pop())):
            done.append(line)
            continue
        choices = braces[1].split(",")
        if len(done) + len(left) + len(choices) > _MOST_CHOICES:
            message = f"The pattern {pattern[:60]} has over {_MOST_CHOICES:,} choices."
            raise LimitExceededError(message, fix="Use fewer braces.")
        before, after = line[: braces.start()], line[braces.end() :]
        left += (before + choice.strip() + after for choice in reversed(choices))
    return "\n".join(done)


@lru_cache(maxsize=256)
def _spec(lines: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(lines.splitlines())


def _is_surely(path: Path, project: Path, pattern: str) -> bool:
    if pattern.startswith(("//", "~/", f"{project.as_posix()}/")):
        return matches(path.as_posix(), os.path.expanduser(pattern).replace("//", "/"))
    return path.is_relative_to(project) and matches(path.relative_to(project).as_posix(), pattern)


def _may_be(path: Path, project: Path, pattern: str) -> bool:
    """Match in any letter case, outside the project too, and with a `*` that crosses folders."""
    name = path.relative_to(project) if path.is_relative_to(project) else path
    loose, text = pattern.lower(), name.as_posix().lower()
    return _is_surely(path, project, pattern) or matches(text, loose) or fnmatchcase(text, loose)
