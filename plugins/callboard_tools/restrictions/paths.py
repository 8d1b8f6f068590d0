"""Decides which paths the file tools may use."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import translate
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from callboard import Dialect, LimitExceededError, PermissionDeniedError
from callboard_tools.restrictions.rules import PatternFilter, enforce
from callboard_tools.session import ToolSession

PathMatcher = Callable[[str], object]

# Writing to these would let an agent run commands later, or widen its own rights.
_PROTECTED = {".git", "callboard.toml"}
_ENV_FILE = re.compile(r".*\.env|\.envrc|\.env\..*(?<!example)(?<!sample)(?<!template)", re.DOTALL)
_ANY_NAME = "\x01" * 64
"""A name that a pattern matches only if it matches every name."""
_MAX_EXPANSIONS = 1000
_ARGUMENT = re.compile(r"""(>\s*)?(?:'([^']*)'|"([^"]*)"|([^\s;&|()<>`'"=@]+))""")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


class FileAccess:
    """The paths that one tool may use: those within the grant that pass the agent's patterns."""

    def __init__(self, session: ToolSession, tool: str, *, previewing: bool = False) -> None:
        self.context = session.context
        self._filters = session.filters(tool)
        self._project = session.context.environment.project
        self._writes = session.rules.tools[tool].right == "write"
        agent = session.context.agent
        if not self._writes and (unreadable := Dialect.of(agent).unreadable_files(agent)):
            self._filters.append(PatternFilter(f"By default, {agent.format}", None, unreadable))
        self._grant = grant = session.context.grant
        if previewing:  # The user has yet to be asked for the right.
            self._grant = replace(grant, rights=grant.ceiling)
        self._skill_folders = [] if self._writes else session.skill_folders
        self._grant = replace(self._grant, roots=(*grant.roots, *self._skill_folders))

    def locate(self, path: str | Path) -> Path:
        """Return a real path within the grant. A skill's folder has what the base folder lacks."""
        folders = (self._grant.base, *self._skill_folders)
        found = (folder / path for folder in folders if os.path.lexists(folder / path))
        wanted = next(found, path)
        try:
            return self._grant.path(wanted, write=self._writes)
        except PermissionDeniedError as error:
            real = Path(os.path.realpath(self._grant.base / wanted))
            has_right = ("write" if self._writes else "read") in self._grant.rights
            if has_right and not any(map(real.is_relative_to, self._grant.roots)):
                # The grant's advice is for the user, and a model has no command line.
                error.fix = f"Give a path relative to {self._grant.base}, with no leading slash."
            raise

    def resolve(self, path: str | Path) -> Path:
        """Return the real path, with links followed, or raise `PermissionDeniedError`."""
        real = self.locate(path)
        names = [Path(os.path.normpath(self.context.grant.base / path)), real]
        project = self._project
        if self._grant.sandbox and any(is_env_file(n.name) for n in names) and not real.is_dir():
            raise PermissionDeniedError(f"{path} may hold secrets, so the sandbox hides it.")
        if self._writes and any(map(self._is_protected, names)):
            message = f"{path} belongs to Git or to Callboard, and no tool writes there."
            raise PermissionDeniedError(message)
        enforce(
            self._filters,
            str(path),
            lambda pattern: bool(_strict_matcher(project, pattern)(real.as_posix())),
            lambda pattern: any(_matches_loosely(name, project, pattern) for name in names),
        )
        return real

    def permits(self, file: str) -> bool:
        """Return whether `resolve` would let a tool read a real path that is within the grant."""
        if self._grant.sandbox and is_env_file(file.rpartition("/")[2]):
            return False
        if self.denied_patterns and self.denies(file):
            return False
        return all(any(fits(file) for fits in each) for each in self._allowances)

    def denies(self, path: str) -> bool:
        """Return whether a denied pattern matches an absolute path."""
        return any(fits(path) for fits in self._denials)

    def denies_folder(self, path: str) -> bool:
        """Return whether a denied pattern matches whatever a folder may hold."""
        return self.denies(f"{path}/{_ANY_NAME}")

    @cached_property
    def denied_patterns(self) -> list[str]:
        """The patterns that the agent, its callers and the settings deny."""
        return [pattern for each in self._filters for pattern in each.denied]

    @cached_property
    def _denials(self) -> list[PathMatcher]:
        return [_loose_matcher(self._project, pattern) for pattern in self.denied_patterns]

    @cached_property
    def _allowances(self) -> list[list[PathMatcher]]:
        lists = (each.allowed for each in self._filters if each.allowed is not None)
        return [[_strict_matcher(self._project, pattern) for pattern in each] for each in lists]

    def _is_protected(self, path: Path) -> bool:
        environment = self.context.environment
        own = [environment.data_folder, environment.cache_folder, environment.config_folder]
        # The project itself may lie in one of those folders.
        own = [each for each in own if each and not environment.project.is_relative_to(each)]
        # Some file systems ignore letter case, and a name's last dots and spaces.
        parts = {part.casefold().rstrip(". ") for part in path.parts}
        return bool(parts & _PROTECTED) or any(map(path.is_relative_to, filter(None, own)))


def check_named_files(session: ToolSession, line: str) -> None:
    """Refuse a command that names a file it may not read, or redirects into one it may not write.

    This stops `cat .env`. It cannot stop a program that finds the file by itself.
    """
    base, project = session.context.grant.base, session.context.environment.project
    denials = {
        tool: [replace(each, allowed=None) for each in session.filters(tool) if each.denied]
        for tool in ("read_file", "write_file")
    }
    for redirects, word in _arguments(line) if any(denials.values()) else ():
        written = os.path.expanduser(word)
        found = [written] if redirects else glob.iglob(written, root_dir=base)
        for name in islice(found, _MAX_EXPANSIONS):
            for path in (os.path.normpath(base / name), os.path.realpath(base / name)):
                filters = denials["write_file" if redirects else "read_file"]
                enforce(filters, name, partial(_matches_loosely, Path(path), project))


def _arguments(line: str) -> Iterator[tuple[bool, str]]:
    """Yield each word, and whether output is redirected to it. Quotes may hold a command."""
    for redirect, single, double, bare in _ARGUMENT.findall(line.replace("\0", "")):
        yield bool(redirect), single or double or bare
        yield from _arguments(single or double)


def is_env_file(name: str) -> bool:
    """Return whether a file's name is that of a `.env` file, other than a template for one."""
    name = name.lower()
    return ".env" in name and bool(_ENV_FILE.fullmatch(name))


@lru_cache(maxsize=256)
def compile_glob(pattern: str) -> PathMatcher:
    """Return the test of a relative path against a `.gitignore` pattern, which may use `{a,b}`."""
    anchored = pattern[1:] if pattern.startswith("./") else pattern
    try:
        spec = GitIgnoreSpec.from_lines(_expand_braces(anchored).splitlines())
    except ValueError:
        return lambda path: False
    if len(spec.patterns) == 1 and (only := spec.patterns[0]).include and only.regex:
        return only.regex.search  # Several times quicker than the spec.
    return spec.match_file


@lru_cache(maxsize=256)
def _expand_braces(pattern: str) -> str:
    """Expand braces to one pattern per line. Too many raise, as dropping any weakens a denial."""
    done: list[str] = []
    pending = [pattern]
    while pending:
        if not (braces := _BRACES.search(line := pending.pop())):
            done.append(line)
            continue
        choices = braces[1].split(",")
        if len(done) + len(pending) + len(choices) > _MAX_EXPANSIONS:
            message = f"The pattern {pattern[:60]} has over {_MAX_EXPANSIONS:,} choices."
            raise LimitExceededError(message, fix="Use fewer braces.")
        before, after = line[: braces.start()], line[braces.end() :]
        pending += (before + choice.strip() + after for choice in reversed(choices))
    return "\n".join(done)


def _strict_matcher(project: Path, pattern: str) -> PathMatcher:
    inside = f"{project.as_posix().removesuffix('/')}/"
    if pattern.startswith(("//", "~/", inside)):
        fits = compile_glob(os.path.expanduser(pattern).replace("//", "/"))
        return lambda path: fits(path.removeprefix("/"))
    fits = compile_glob(pattern)
    return lambda path: path.startswith(inside) and fits(path.removeprefix(inside))


def _loose_matcher(project: Path, pattern: str) -> PathMatcher:
    """Match in any letter case, outside the project too, and with a `*` that crosses folders."""
    inside, strictly = f"{project.as_posix().removesuffix('/')}/", _strict_matcher(project, pattern)
    fits, fits_across = compile_glob(pattern.lower()), re.compile(translate(pattern.lower())).match

    def matches(path: str) -> object:
        text = path.removeprefix(inside).lower()
        return fits(text.removeprefix("/")) or fits_across(text) or strictly(path)

    return matches


def _matches_loosely(path: Path, project: Path, pattern: str) -> bool:
    return bool(_loose_matcher(project, pattern)(path.as_posix()))
