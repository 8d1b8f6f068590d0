"""What a run's agents may touch."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from callboard.catalog.agent import RIGHTS
from callboard.environment import StrPath
from callboard.errors import PermissionDeniedError, ValidationError
from callboard.files import each_path
from callboard.names import did_you_mean
from callboard.plugin.single_file import PROJECT_FILE

VERBS = {"read": "read files", "write": "write files", "exec": "run commands", "net": "go online"}


@dataclass(frozen=True)
class Grant:
    """The rights of a run, fixed when it starts. Along a chain of agents they only shrink."""

    base: Path
    """What a relative path is relative to."""
    roots: tuple[Path, ...]
    """The files and folders within reach: the project, then those that the user named."""
    rights: frozenset[str]
    ceiling: frozenset[str] = frozenset(RIGHTS)
    """The most rights that the user could give it. Its and its callers' restrictions lower it."""
    ask: frozenset[str] = frozenset()
    """The rights that each tool call gets only once a person approves it."""
    sandbox: bool = False
    """Whether commands, scripts and builds are confined to these rights."""

    @classmethod
    def of(
        cls,
        project: Path,
        allow: Iterable[str] = (),
        paths: Iterable[StrPath] = (),
        base: StrPath | None = None,
        *,
        ask: Iterable[str] = (),
        sandbox: bool = False,
    ) -> Grant:
        """Build a grant.

        Args:
            project: The folder that the run may read.
            allow: Rights besides `read`: `write`, `exec`, `net`.
            paths: Files and folders outside the project that it may reach too.
            base: What relative paths are relative to. By default the project.
            ask: Rights whose every use waits for approval, even if `allow` has them too.
            sandbox: Confine commands, scripts and builds to the rights.

        Raises:
            ValidationError: A right is unknown.
        """
        rights, asked = parse_rights(allow), parse_rights(ask)
        start = Path(base or project).resolve()
        roots = dict.fromkeys([project, *(_real(start, path) for path in each_path(paths))])
        return cls(start, tuple(roots), (rights | {"read"}) - asked, ask=asked, sandbox=sandbox)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Grant:
        """Read a stored grant."""
        roots, ask = tuple(map(Path, data["roots"])), frozenset(data.get("ask", ()))
        rights, sandbox = frozenset(data["rights"]), data.get("sandbox", False)
        return cls(Path(data["base"]), roots, rights, ask=ask, sandbox=sandbox)

    def to_json(self) -> dict[str, Any]:
        """Return the grant as it is stored with a run."""
        roots = [str(root) for root in self.roots]
        ask = {"ask": sorted(self.ask)} if self.ask else {}
        stored = {"base": str(self.base), "roots": roots, "rights": sorted(self.rights), **ask}
        return stored | {"sandbox": True} if self.sandbox else stored

    def narrowed(self, rights: Iterable[str] | None) -> Grant:
        """Return a grant with no more than `rights`. None keeps them all."""
        if rights is None:
            return self
        ceiling = self.ceiling.intersection([rights] if isinstance(rights, str) else rights)
        return replace(self, rights=self.rights & ceiling, ceiling=ceiling, ask=self.ask & ceiling)

    def require(self, right: str) -> None:
        """Raise `PermissionDeniedError` unless the grant holds `right`."""
        if right not in self.rights:
            limited = "Its own limits, or those of an agent that called it, rule that out."
            fix = f"Run it with --allow {right}." if right in self.ceiling else limited
            if right in self.ask:
                fix = f"It does not ask for approval first, so use --allow {right}, not --ask."
            raise PermissionDeniedError(f"The agent may not {VERBS.get(right, right)}.", fix=fix)

    def path(self, path: StrPath, *, write: bool = False) -> Path:
        """Return the real path, with links followed.

        Raises:
            PermissionDeniedError: It is outside `roots`, or the grant lacks `read` or `write`.
        """
        self.require("write" if write else "read")
        real = _real(self.base, path)
        if not any(map(real.is_relative_to, self.roots)):
            raise PermissionDeniedError(
                f"{real} is outside the project, {self.roots[0]}.",
                fix="If it exists, name it on the command line, or use a --project that holds it.",
            )
        if write and self._is_plugin(self.base / path, real):
            message = f"Callboard runs the code in {PROJECT_FILE}, so no agent may write it."
            raise PermissionDeniedError(message, fix="Make the change yourself.")
        return real

    def _is_plugin(self, named: Path, real: Path) -> bool:
        # Some file systems ignore letter case, and a name's last dots and spaces.
        names = {each.name.casefold().rstrip(". ") for each in (named, real)}
        return PROJECT_FILE in names or real == _real(self.roots[0], PROJECT_FILE)


def parse_rights(given: Iterable[str]) -> frozenset[str]:
    """Read rights, given one by one or with commas. An unknown one is a `ValidationError`."""
    texts = [given] if isinstance(given, str) else given
    rights = {word.strip().lower() for text in texts for word in text.split(",")} - {""}
    for right in sorted(rights.difference(RIGHTS)):
        fix = did_you_mean(right, RIGHTS, "Use write, exec or net.")
        raise ValidationError(f"There is no right '{right}'.", fix=fix)
    return frozenset(rights)


def _real(base: Path, path: StrPath) -> Path:
    try:
        return Path(os.path.realpath(base / os.path.expanduser(path)))
    except (OSError, ValueError) as error:
        raise ValidationError(f"{os.fspath(path)[:80]!r} is not a path: {error}.") from error
