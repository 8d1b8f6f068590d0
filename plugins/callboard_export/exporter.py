"""Brings the copies in each target's folder into step with their origins."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from callboard import Agent, AgentWriter, Callboard, CallboardError, ConflictError, Loss
from callboard_contracts.skills import has_files, is_skill
from callboard_export.copies import Change, File, Folder, skill_files, takes_files
from callboard_export.origins import Origins, why_not_copied
from callboard_export.translation import Translator, exported_name

Entry = dict[str, Any]


@dataclass
class Outcome:
    """What an export did, or under `--check` would do. It is the command's JSON."""

    written: list[Entry] = field(default_factory=list)
    refused: list[Entry] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)
    skipped: list[Entry] = field(default_factory=list)
    diff: str = ""


class Exporter:
    """One run of `callboard export`. Each agent succeeds or is refused on its own."""

    def __init__(
        self, board: Callboard, origins: Origins, *, check: bool, allow_loss: bool
    ) -> None:
        self.outcome = Outcome()
        self._environment, self._origins = board.environment, origins
        self._check, self._allow_loss = check, allow_loss
        self._catalog = board.catalog
        self._translator = Translator(board)

    def export(self, writer: AgentWriter, *, only_existing: bool) -> None:
        """Write the chosen agents for one target, and remove the copies that must go."""
        origins = self._origins
        folders = [Folder(each, self._environment) for each in (writer, writer.skills) if each]
        markers = (marker for folder in folders for marker in folder.copies.values())
        copied = [*filter(None, map(origins.find, filter(origins.covers, markers)))]
        placed: dict[Folder, list[Agent]] = {folder: [] for folder in folders}
        for agent in dict.fromkeys(copied if only_existing else [*origins.agents, *copied]):
            if any(folder.holds(agent) for folder in folders):
                self._add(
                    "skipped", agent.id, writer, reason="It is in that tool's folder already."
                )
            elif reason := why_not_copied(agent):
                kind = "refused" if origins.are_named else "skipped"
                self._add(kind, agent.id, writer, reason=reason)
            elif (
                writer.skills and is_skill(agent) and self._translator.is_safe(agent, writer.skills)
            ):
                placed[folders[1]].append(agent)
            else:
                placed[folders[0]].append(agent)
        for folder, agents in placed.items():
            self._fill(folder, agents)

    def _fill(self, folder: Folder, agents: Iterable[Agent]) -> None:
        """Write these agents' copies, and remove the others that this export covers."""
        writer, origins, owners = folder.writer, self._origins, self._owners(folder)
        handled = set()
        for agent in agents:
            path = folder.path_of(exported_name(agent.slug))
            if (owner := owners.setdefault(path, agent.id)) != agent.id:
                reason = f"Its name is taken by {owner}. Rename one of them."
                self._add("refused", agent.id, writer, reason=reason)
            elif (marker := folder.copies.get(path)) and origins.has_lost_its_id(marker):
                reason = f"Its name is taken by the agent in {marker.path}. Rename one of them."
                self._add("refused", agent.id, writer, reason=reason)
                handled.add(path)
            elif self._write(agent, folder, path):
                handled.add(path)
        for path, marker in folder.copies.items():
            if path in handled or not origins.covers(marker):
                continue
            if origins.find(marker) or origins.is_gone(marker):
                self._remove(marker.origin, folder, path)
            elif self._check and marker.path:
                reason = (
                    f"No agent was read from {marker.path}, so its copy cannot be checked. "
                    "Mend that file, give its --source, or delete the copy."
                )
                self._add("refused", marker.origin, writer, reason=reason)
            else:
                reason = "It cannot be read here, so its copy stays as it is."
                self._add("skipped", marker.origin, writer, reason=reason)

    def _owners(self, folder: Folder) -> dict[Path, str]:
        """Return who has each name: an agent that lives in the folder, or a copy's origin."""
        residents = (
            agent
            for agent in self._catalog.agents
            if agent.path
            and (file := Path(agent.path)).is_relative_to(folder.path)
            and file not in folder.copies
        )
        owners = {folder.path_of(exported_name(agent.slug)): agent.id for agent in residents}
        for path, marker in folder.copies.items():
            origin = self._origins.find(marker)
            if not (why_not_copied(origin) if origin else self._origins.is_gone(marker)):
                owners.setdefault(path, marker.origin)
        return owners

    def _write(self, agent: Agent, folder: Folder, path: Path) -> bool:
        """Write one copy. Return False if an earlier copy must not stay in its place."""
        writer = folder.writer
        try:
            files, losses = self._files(agent, writer, path)
            unsafe = " ".join(loss.message for loss in losses if loss.kind == "unsafe")
            changes = folder.changes(path, files)
            if unsafe and not self._allow_loss:
                reason = f"{unsafe} --allow-loss writes it all the same."
                self._add("refused", agent.id, writer, reason=reason)
                # An outdated copy may have rights that its origin has lost since.
                return not changes
            self._apply(changes, folder)
        except (CallboardError, OSError) as error:
            self._add("refused", agent.id, writer, reason=self._reason(error))
        else:
            details = {"changed": bool(changes), "losses": [*map(asdict, losses)]}
            self._add("written", agent.id, writer, path=self._relative(path), **details)
        return True

    def _files(
        self, agent: Agent, writer: AgentWriter, path: Path
    ) -> tuple[Mapping[Path, File], list[Loss]]:
        text, losses = self._translator.translate(agent, writer)
        files = {path: File(self._origins.marker(agent).mark(text, writer.comment).encode())}
        if takes_files(writer) and is_skill(agent) and has_files(agent):
            others, links = skill_files(agent, path.parent, self._environment)
            files = others | files
            if links:
                losses.append(Loss("files", f"These links are left out: {', '.join(links)}."))
        return files, losses

    def _remove(self, origin: str, folder: Folder, path: Path) -> None:
        writer = folder.writer
        try:
            self._apply(folder.changes(path, {}), folder)
        except (ConflictError, OSError) as error:
            self._add(
                "refused", origin, writer, reason=f"Its copy should go, but {self._reason(error)}"
            )
        else:
            self._add("removed", origin, writer, path=self._relative(path))

    def _apply(self, changes: Iterable[Change], folder: Folder) -> None:
        for change in changes:
            if self._check:
                self.outcome.diff += change.diff(self._environment.project)
            else:
                change.apply(folder.path)

    def _add(self, kind: str, agent: str, writer: AgentWriter, **details: object) -> None:
        getattr(self.outcome, kind).append({"agent": agent, "tool": writer.name, **details})

    def _relative(self, path: Path) -> str:
        return path.relative_to(self._environment.project).as_posix()

    def _reason(self, error: CallboardError | OSError) -> str:
        if isinstance(error, OSError):
            return f"{error.filename or 'A file'}: {error.strerror}."
        return " ".join(filter(None, [error.message, error.fix]))
