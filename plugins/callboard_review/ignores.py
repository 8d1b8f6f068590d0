"""The `.gitignore` rules that hold in one folder."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


@dataclass(frozen=True)
class _Rule:
    """One line of the `.gitignore` in `folder`."""

    folder: str
    pattern: re.Pattern[str]
    ignores: bool
    folders_only: bool

    def names(self, path: str) -> bool:
        text = path.removeprefix(self.folder).removeprefix("/")
        # pathspec also matches all that is inside a named folder, and marks that with a group.
        # That folder has had its own verdict, which another rule may have given.
        return any(not found.lastgroup for found in self.pattern.finditer(text))


@dataclass(frozen=True)
class Ignores:
    """The rules of each `.gitignore` on the way down, in the order that git reads them."""

    rules: tuple[_Rule, ...] = ()

    def beneath(self, folder: Path, text: str) -> Ignores:
        """Return the rules for the inside of `folder`, whose own `.gitignore` holds `text`."""
        rules = [*self.rules]
        for line in text.splitlines():
            with suppress(ValueError, re.error):  # git, too, passes over what it cannot read.
                pattern, ignores = GitIgnoreSpecPattern.pattern_to_regex(re.sub("/ *$", "", line))
                if pattern is not None:
                    only = line.rstrip().endswith("/")
                    rules.append(_Rule(folder.as_posix(), re.compile(pattern), bool(ignores), only))
        return Ignores(tuple(rules))

    def cover(self, path: Path, *, is_folder: bool) -> bool:
        """Say whether git would ignore a path in a folder that it does not ignore."""
        text = path.as_posix()
        rules = (rule for rule in reversed(self.rules) if is_folder or not rule.folders_only)
        return next((rule.ignores for rule in rules if rule.names(text)), False)
