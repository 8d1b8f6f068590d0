"""Asks git how the working tree differs from a revision."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from callboard import OperationError, ValidationError
from callboard.reading import decode


class Revision:
    """One commit of the repository that holds a project.

    Raises:
        ValidationError: The project is in no repository, or that has no such revision.
    """

    def __init__(self, project: Path, name: str) -> None:
        self._root = project
        try:
            self._root = Path(self._line("rev-parse", "--show-toplevel"))
        except OperationError as error:
            message = f"--changed needs a git repository. {error.message}"
            raise ValidationError(message, fix=error.fix) from error
        try:
            self._commit = self._line(
                "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
            )
        except OperationError as error:
            fix = "Name a branch, a tag or a commit. In a shallow clone, fetch it first."
            raise ValidationError(f"git knows no revision '{name}'.", fix=fix) from error

    def changed_files(self) -> set[Path]:
        """Return the files that differ now, including deleted and untracked ones."""
        listed = self._git("diff", "--name-only", "--no-renames", "-z", self._commit, "--")
        listed += self._git("ls-files", "--others", "--exclude-standard", "-z")
        return {self._root / os.fsdecode(name) for name in listed.split(b"\0") if name}

    def text_of(self, file: Path) -> str:
        """Return what a file held at the revision, which is nothing if it did not exist."""
        name = f"{self._commit}:{file.relative_to(self._root).as_posix()}"
        try:
            return decode(self._git("cat-file", "blob", name))
        except OperationError:
            return ""

    def _line(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).rstrip("\r\n")

    def _git(self, *arguments: str) -> bytes:
        # A repository's own configuration may name a program as its fsmonitor.
        command = ["git", "-c", "core.fsmonitor=false", *arguments]
        try:
            done = subprocess.run(command, cwd=self._root, capture_output=True, check=False)  # noqa: S603
        except OSError as error:
            raise OperationError(
                f"git cannot start: {error.strerror}.", fix="Install it."
            ) from error
        if done.returncode:
            raise OperationError(f"git says: {decode(done.stderr).strip()}")
        return done.stdout
