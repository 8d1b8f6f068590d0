"""Changes a project's files atomically: all the changes are made, or none."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from callboard import OperationError, PermissionDeniedError
from callboard.storage import write_atomically
from callboard_server.errors import StateError


class Transaction:
    """Replaces each file in one step, unless it changed since it was read. An error undoes all."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._seen: dict[Path, bytes | None] = {}
        self._originals: dict[Path, bytes | None] = {}
        self._deleted_links: dict[Path, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for file, content in self._originals.items() if error else ():
            with suppress(StateError):  # What somebody wrote after us is not ours to undo.
                self._replace(file, content)
        for link, target in self._deleted_links.items() if error else ():
            with suppress(FileExistsError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
        if isinstance(error, OSError):
            message, fix = f"The file cannot be changed: {error.strerror}.", "Make it writable."
            raise OperationError(message, fix=fix, path=error.filename) from error

    def read(self, path: Path) -> bytes | None:
        """Return a file's content, or None if there is no such file."""
        file = self._inside(path)
        return self._seen.setdefault(file, _content(file))

    def write(self, path: Path, content: bytes | None) -> None:
        """Replace a file's content. None deletes the file."""
        if content != (before := self.read(path)):
            self._replace(file := self._inside(path), content)
            self._originals.setdefault(file, before)

    def delete(self, path: Path) -> None:
        """Delete a file. For a symbolic link, delete only the link."""
        if path.is_symlink():
            link = self._inside(path.parent) / path.name
            self._deleted_links[link] = link.readlink()
            link.unlink()
        else:
            self.write(path, None)

    def relative(self, path: Path) -> Path:
        """Return a file's path from the project's root."""
        return self._inside(path).relative_to(self._project)

    def _replace(self, file: Path, content: bytes | None) -> None:
        if _content(file) != self._seen[file]:
            fix = "Read the agent again, and repeat the edit."
            raise StateError("The file changed while it was being edited.", fix=fix, path=file)
        if content is None:
            file.unlink()
        else:
            write_atomically(file, content)
        self._seen[file] = content

    def _inside(self, path: Path) -> Path:
        if not (file := Path(os.path.realpath(path))).is_relative_to(self._project):
            raise PermissionDeniedError(
                f"{path} leads outside the project.", fix="Edit it by hand."
            )
        return file


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None
