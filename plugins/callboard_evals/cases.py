"""Finds and reads eval files. A mistake in one is an error, so that no case passes by accident."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from callboard import Agent, Callboard, Diagnostic, NotFoundError, ValidationError, Workflow
from callboard.reading import Fields, read_data
from callboard_evals.expectations import Expectations, read_expectations, require_known_keys
from callboard_evals.tool_names import ToolNames

_ENDINGS = (".yaml", ".yml")
_FILE_KEYS = ("agent", "workflow", "cases", "description")
_CASE_KEYS = ("name", "agent", "workflow", "task", "input", "expect", "description")
_EXAMPLE = "Write, for example, 'cases: [{name: greets, task: Say hi, expect: {contains: hi}}]'."


@dataclass(frozen=True)
class Case:
    """One request to an agent or a workflow, and what is expected of the answer."""

    name: str
    file: Path
    line: int | None
    target: Agent | Workflow
    task: str | None
    input: Any
    expect: Expectations

    @property
    def recording(self) -> Path:
        """The file that `--record` writes for it."""
        stem = re.sub(r"[^a-z0-9]+", "-", self.name.lower())[:60].strip("-")
        if stem.replace("-", " ") != self.name:  # Another name could give the same stem.
            stem = f"{stem or 'case'}.{hashlib.sha256(self.name.encode()).hexdigest()[:6]}"
        return self.file.parent / "recordings" / self.file.stem / f"{stem}.yaml"

    def file_in(self, project: Path) -> str:
        """Return its file as reports name it: relative to the project, if it is inside."""
        inside = self.file.is_relative_to(project)
        return (self.file.relative_to(project) if inside else self.file).as_posix()


def read_cases(
    board: Callboard, paths: Sequence[str], warn: Callable[[Iterable[Diagnostic]], object]
) -> list[Case]:
    """Read the cases in these files and folders, or else in the project's `evals` folder.

    Raises:
        ValidationError: There is no eval file, or one has a mistake.
    """
    places = [*map(Path, paths)] or [board.environment.project / "evals"]
    files = [file for place in places for file in _files_at(place, named=bool(paths))]
    warn(warning for place in places for warning in _unread_below(place, files))
    tools, cases = ToolNames(board.environment), list[Case]()
    for file in dict.fromkeys(files):
        document = read_data(file, board.environment.limits)
        warn(document.diagnostics)
        cases += _read_file(Fields(document, document.data), board, tools)
    return cases


def _files_at(place: Path, *, named: bool) -> list[Path]:
    if named and not place.is_dir():
        return [Path(os.path.realpath(place.parent), place.name)]
    visible = sorted(place.resolve().glob("[!.]*"))
    if files := [each for each in visible if each.suffix.lower() in _ENDINGS]:
        return files
    fix = "Write your cases in a .yaml file there, or name a file."
    raise ValidationError(f"There are no eval files in {place}.", fix=fix)


def _unread_below(place: Path, read: Sequence[Path]) -> Iterator[Diagnostic]:
    """Warn of eval files one folder down. Other YAML there may be what the cases work on."""
    for file in sorted({*place.resolve().glob("[!.]*/[!.]*")}.difference(read)):
        with suppress(ValidationError):
            if file.suffix.lower() in _ENDINGS and _has_cases(read_data(file).data):
                message = "These cases are in a subfolder, so they are not run."
                fix = "Move the file up, or name its folder."
                yield Diagnostic("warning", "not-read", message, fix, str(file))


def _has_cases(data: object) -> bool:
    return isinstance(data, dict) and "cases" in data


def _read_file(top: Fields, board: Callboard, tools: ToolNames) -> Iterator[Case]:
    require_known_keys(top, _FILE_KEYS, "key")
    default, names = _read_target(top, board), set()
    if not (tables := top.tables("cases")):
        raise top.error("cases", "The file has no cases.", _EXAMPLE)
    for number, table in enumerate(tables, 1):
        require_known_keys(table, _CASE_KEYS, "key")
        name = " ".join((table.text("name") or f"case {number}").split())
        if name in names:
            raise table.error("name", f"Two cases are called '{name}'.", "Rename one of them.")
        names.add(name)
        if (target := _read_target(table, board) or default) is None:
            fix = "Add 'agent' or 'workflow' to it, or to the top of the file."
            raise table.error(None, f"The case '{name}' has nothing to run.", fix)
        yield Case(
            name=name,
            file=Path(top.document.path),
            line=table.line(),
            target=target,
            task=table.text("task"),
            input=table.get("input"),
            expect=read_expectations(table.table("expect"), tools),
        )


def _read_target(table: Fields, board: Callboard) -> Agent | Workflow | None:
    keys = [key for key in ("agent", "workflow") if key in table]
    if not keys:
        return None
    if len(keys) > 1:
        raise table.error("workflow", "This names both an agent and a workflow.", "Keep one.")
    if not (name := table.text(key := keys[0])):
        raise table.error(key, f"'{key}' is empty.", "Name one, or remove the key.")
    try:
        return board.agent(name) if key == "agent" else board.workflow(name)
    except (NotFoundError, ValidationError) as error:
        if error.path or error.diagnostics:  # The mistake is in the workflow's own file.
            raise
        raise table.error(key, error.message, error.fix) from error
