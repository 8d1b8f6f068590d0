"""The copies on disk: which are ours, which were edited, and how to change them safely."""

from __future__ import annotations

import difflib
import glob
import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from callboard import Agent, AgentWriter, ConflictError, Environment, LimitExceededError
from callboard.reading import ExportMarker
from callboard_contracts.skills import folder_of

MANIFEST = ".callboard-export.json"
"""Lists a skill's other files with their digests, because they cannot hold a marker."""
MAX_SKILL_FILES = 1000
_IGNORED = (
    *(".git", ".DS_Store", "Thumbs.db", "__pycache__", ".*_cache", "node_modules", ".venv"),
    *(".env", ".env*.local", MANIFEST),
)
_MARKER_BYTES = 8192


class File(NamedTuple):
    """What to write at one path."""

    content: bytes
    is_executable: bool = False


@dataclass(frozen=True)
class Change:
    """A file to write, or with no `new` to remove."""

    path: Path
    old: bytes | None
    new: File | None

    def diff(self, project: Path) -> str:
        """Return the change as a unified diff."""
        name = self.path.relative_to(project).as_posix()
        sides = [_unix(each) for each in (self.old or b"", self.new.content if self.new else b"")]
        if any(b"\0" in each for each in sides):
            return f"Binary file {name} differs\n"
        old, new = (each.decode(errors="replace").splitlines() for each in sides)
        names = (
            "/dev/null" if self.old is None else f"a/{name}",
            f"b/{name}" if self.new else "/dev/null",
        )
        return "\n".join(difflib.unified_diff(old, new, *names, lineterm="")) + "\n"

    def apply(self, top: Path) -> None:
        """Make the change in one step. Folders below `top` that it leaves empty go too."""
        if self.new is None:
            self.path.unlink()
            for folder in (each for each in self.path.parents if top in each.parents):
                with suppress(OSError):
                    folder.rmdir()
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        temporary = self.path.with_name(f".{os.urandom(6).hex()}.tmp")
        try:
            temporary.touch(0o777 if self.new.is_executable else 0o666, exist_ok=False)
            temporary.write_bytes(self.new.content)
            temporary.replace(self.path)
        finally:
            temporary.unlink(missing_ok=True)


class Folder:
    """One target's folder in the project."""

    def __init__(self, writer: AgentWriter, environment: Environment) -> None:
        self.writer, self._project = writer, environment.project
        self.path = _folder_for(writer, self._project)
        paths = sorted(self._project.glob(glob.escape(writer.path).replace("{name}", "*")))
        others = _tool_folders(environment) - {self.path, *self.path.parents}
        own = (p for p in paths if others.isdisjoint(Path(os.path.realpath(p)).parents))
        self.copies = {path: marker for path in own if (marker := read_marker(path))}
        """The marked files, edited or not. A link to another target's copy is not one of them."""
        self._spellings = {str(path).casefold(): path for path in paths}

    def path_of(self, name: str) -> Path:
        """Return the place of a copy."""
        return self._project / self.writer.path.replace("{name}", name)

    def holds(self, agent: Agent) -> bool:
        """Say whether an agent's own file is in this folder."""
        return Path(agent.path or os.sep).resolve().is_relative_to(self.path.resolve())

    def changes(self, path: Path, wanted: Mapping[Path, File]) -> list[Change]:
        """Return what turns the copy at `path` into the wanted files, which may be none.

        Raises:
            ConflictError: That would touch a file that is not ours, or that was edited.
        """
        twin = self._spellings.get(str(path).casefold(), path)
        if twin != path:
            raise self._conflict(twin, "differs from the copy's name only in letter case")
        ours = self._manifest(path)
        changes = []
        # In this order, an interrupted export never leaves a file that looks like someone else's.
        manifest = path.with_name(MANIFEST)
        others = sorted({*wanted, *ours} - {path}, key=lambda each: (each == manifest, each))
        for each in [path, *others] if wanted else [*others, path]:
            self._require_plain(each)
            old, new = each.read_bytes() if each.exists() else None, wanted.get(each)
            if (old and _unix(old)) == (new and _unix(new.content)):
                continue
            if old is not None and each != manifest:
                marker = self.copies.get(each)
                if not marker and each not in ours:
                    raise self._conflict(each, "was not written by callboard export")
                if marker.edited if marker else ours[each] != _digest(old):
                    fix = "Make the change in the origin, and delete this file."
                    fix = fix if wanted else "Delete it, or delete its 'Generated by' line."
                    raise self._conflict(each, "was edited since it was exported", fix)
            changes.append(Change(each, old, new))
        return changes

    def _manifest(self, path: Path) -> dict[Path, str]:
        manifest = path.with_name(MANIFEST)
        if not (takes_files(self.writer) and manifest.exists()):
            return {}
        self._require_plain(manifest)
        try:
            data = json.loads(manifest.read_bytes())
            files = {path.parent / name: str(digest) for name, digest in data["files"].items()}
            is_valid = data["version"] == 1
        except (ValueError, KeyError, TypeError, AttributeError):
            files, is_valid = {}, False
        if not is_valid or any(
            ".." in each.parts or path.parent not in each.parents for each in files
        ):
            raise self._conflict(manifest, "is damaged or too new", "Delete its folder.")
        return {**files, manifest: ""}

    def _require_plain(self, path: Path) -> None:
        # A link could lead out of the project, or make two targets share their files.
        for each in (path, *(folder for folder in path.parents if self._project in folder.parents)):
            if each.is_symlink():
                raise self._conflict(each, "is a symbolic link", "Export never follows one.")
        if path.exists() and not path.is_file():
            raise self._conflict(path, "is not a file")

    def _conflict(
        self, path: Path, why: str, fix: str = "Delete it, or rename the agent."
    ) -> ConflictError:
        return ConflictError(f"{path.relative_to(self._project).as_posix()} {why}.", fix=fix)


def _folder_for(writer: AgentWriter, project: Path) -> Path:
    return project / writer.path.partition("{name}")[0].rpartition("/")[0]


def _tool_folders(environment: Environment) -> set[Path]:
    """Return every folder that any target's copies go in."""
    added = environment.collect("callboard_agent_writers", AgentWriter).values()
    writers = (writer for each in added for writer in (each.record, each.record.skills) if writer)
    return {_folder_for(writer, environment.project) for writer in writers}


def takes_files(writer: AgentWriter) -> bool:
    """Say whether each copy has a folder of its own."""
    return "{name}/" in writer.path


def read_marker(path: Path) -> ExportMarker | None:
    """Return a file's marker, if it can be read and has one."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(_MARKER_BYTES)
            is_marked = ExportMarker.read(start.decode(errors="replace"))
            return is_marked and ExportMarker.read(
                (start + file.read()).decode("utf-8-sig", "replace")
            )
    except OSError:
        return None


def skill_files(
    skill: Agent, folder: Path, environment: Environment
) -> tuple[dict[Path, File], list[str]]:
    """Return a skill's other files as they go in `folder`, and the links that are left out."""
    root, files, links = folder_of(skill), {}, []
    # A skill at the top of the project has its own copies below it.
    for path in _files_below(root, _tool_folders(environment)):
        name = path.relative_to(root).as_posix()
        if name.lower() == "skill.md":
            continue
        if not (path.is_file() and path.resolve().is_relative_to(root)):
            links.append(name)
            continue
        if path.stat().st_size > environment.limits.file_bytes:
            raise environment.limits.exceeded("file_bytes", f"The skill's file {name}")
        files[name] = File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
        if len(files) > MAX_SKILL_FILES:
            message = f"The skill has more than {MAX_SKILL_FILES:,} files."
            raise LimitExceededError(message, fix="Give it a folder with only its own files.")
    if files:
        digests = {name: _digest(file.content) for name, file in files.items()}
        manifest = json.dumps({"version": 1, "files": digests}, indent=2, sort_keys=True)
        files[MANIFEST] = File(f"{manifest}\n".encode())
    return {folder / name: file for name, file in files.items()}, links


def _files_below(folder: Path, left_out: Collection[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path in left_out or any(fnmatchcase(path.name, each) for each in _IGNORED):
            continue
        is_folder = path.is_dir() and not path.is_symlink()
        yield from _files_below(path, left_out) if is_folder else [path]


def _unix(content: bytes) -> bytes:
    """Undo what git does to the line ends of a text when it checks it out on Windows."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def _digest(content: bytes) -> str:
    return hashlib.sha256(_unix(content)).hexdigest()[:16]
