"""`--changed`: decides which cases the differences from a git revision can affect."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from callboard import Agent, Callboard, Dialect
from callboard.names import fold, slug
from callboard_contracts.skills import is_skill
from callboard_evals.cases import Case
from callboard_evals.dependencies import Dependencies, text_of
from callboard_evals.git import Revision

_SETTINGS = "callboard.toml"
_SHARED_FILES = (
    *("callboardfile.py", "callboard.lock", "callboard.examples.yaml", ".mcp.json"),
    *(".claude/settings.json", ".cursor/cli.json", ".codex/config.toml", ".codex/rules"),
    *(".gemini/settings.json", ".gemini/policies", ".gooseignore", ".rooignore", ".kilocodeignore"),
    *(
        f"{folder}{tool}.{ending}"
        for tool in ("opencode", "kilo")
        for folder in ("", f".{tool}/")
        for ending in ("json", "jsonc")
    ),
)
"""The project's files and folders that can change an agent whose own file stays the same."""
_UNRELATED_TABLES = ("check", "server", "runs", "temporal")


class Changes:
    """The differences between a project's working tree and a revision."""

    def __init__(self, board: Callboard, revision: str) -> None:
        self._board = board
        project, old = board.environment.project, Revision(board.environment.project, revision)
        self._files = old.changed_files()
        self._places = self._files | {folder for file in self._files for folder in file.parents}
        self._affects_all = any(self._differs(project / name) for name in _SHARED_FILES)
        self._overlays: list[str] = []
        for file in self._files:
            if file.parent == project and file.name.lower() == _SETTINGS:
                self._compare_settings(old.text_of(file), text_of(str(file)))
        # A file that is deleted or broken is in no catalog, so only its name links it to a case.
        problems = [*board.catalog.diagnostics, *board.workflows()[1]]
        broken = {each.path for each in problems if each.level == "error"}
        self._lost = {_name_of(f) for f in self._files if str(f) in broken or not os.path.exists(f)}
        self._verdicts: dict[int, bool] = {}

    def affect(self, case: Case) -> bool:
        """Say whether the case, its recording, or anything that it may run has changed."""
        if self._affects_all or self._differs(case.file) or self._differs(case.recording):
            return True
        if id(case.target) not in self._verdicts:
            self._verdicts[id(case.target)] = self._reach(Dependencies(self._board, case.target))
        return self._verdicts[id(case.target)]

    def _reach(self, reached: Dependencies) -> bool:
        workflows = (each.origin.path for each in reached.workflows.values())
        return (
            any(self._differs(Path(path)) for path in workflows if path)
            or any(map(self._agent_differs, reached.agents.values()))
            or any(fnmatchcase(lost, name) for lost in self._lost for name in reached.names)
        )

    def _agent_differs(self, agent: Agent) -> bool:
        for pattern in self._overlays:
            if fnmatchcase(slug(agent.id) if ":" in pattern else agent.slug, pattern):
                return True
        return any(map(self._differs, self._files_of(agent)))

    def _files_of(self, agent: Agent) -> Iterator[Path]:
        if not agent.path:
            return
        yield (path := Path(agent.path))
        if is_skill(agent) or Dialect.of(agent).layout == "folder":
            yield path.parent
        if agent.tier != "built-in":
            # Some formats take the prompt from another file, which the agent's own file names.
            own, prompt = text_of(agent.path), agent.instructions or ""
            yield from (f for f in self._files if f.name in own and f.name not in prompt)

    def _differs(self, place: Path) -> bool:
        """Say whether a file, or anything in a folder, has changed, through a link or not."""
        # git lists a link to a folder, or a submodule, as one file.
        spellings = (Path(os.path.abspath(place)), Path(os.path.realpath(place)))
        return any(p in self._places or not self._files.isdisjoint(p.parents) for p in spellings)

    def _compare_settings(self, old: str, new: str) -> None:
        """Note the overlays that differ. A change to another table may affect any case."""
        try:
            (old_overlays, old_rest), (overlays, rest) = _split(old), _split(new)
        except (tomllib.TOMLDecodeError, TypeError, ValueError):
            self._affects_all = True
            return
        self._affects_all |= old_rest != rest
        patterns = old_overlays.keys() | overlays.keys()
        self._overlays += [slug(p) for p in patterns if old_overlays.get(p) != overlays.get(p)]


def _split(settings: str) -> tuple[dict[str, Any], dict[str, Any]]:
    tables = {fold(name): table for name, table in tomllib.loads(settings).items()}
    overlays = dict(tables.pop("agents", {}))
    return overlays, {name: v for name, v in tables.items() if name not in _UNRELATED_TABLES}


def _name_of(file: Path) -> str:
    stem = slug(file.name.partition(".")[0])
    return slug(file.parent.name) if stem in ("skill", "agent") else stem
