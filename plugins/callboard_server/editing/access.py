"""Works out what can be changed of an agent, in which file, and why the rest cannot."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from callboard import Agent, Dialect
from callboard_server.editing.agent_file import AgentFile
from callboard_server.editing.blueprint_folder import BlueprintFolder
from callboard_server.editing.data_file import DataFile
from callboard_server.editing.fields import LABELS, REMOVABLE
from callboard_server.editing.front_matter_file import FrontMatterFile
from callboard_server.editing.sectioned_file import SectionedFile
from callboard_server.errors import StateError


@dataclass(frozen=True)
class Access:
    """What an editor may do with one agent. Its labels can always change, in the overlay."""

    file: AgentFile | None
    locked: dict[str, str]
    """Why each field that cannot be changed cannot."""
    written: dict[str, Any] = field(default_factory=dict)
    refusal: str | None = None
    """Why there is no `file`, and so no deleting."""

    @classmethod
    def of(cls, agent: Agent, project: Path) -> Access:
        """Look at the agent's file as it is now."""
        try:
            file = _file_of(agent, project)
            lacking = dict.fromkeys(REMOVABLE - file.keys, _no_such_key(agent))
            return cls(file, lacking | file.locked(), file.written())
        except StateError as error:
            refusal = f"{error.message} {error.fix}"
        except OSError as error:
            refusal = f"Its file cannot be read: {error.strerror}."
        return cls(None, dict.fromkeys(REMOVABLE, refusal), refusal=refusal)

    @property
    def editable(self) -> frozenset[str]:
        """The keys that can be changed."""
        return LABELS | {"visibility"} | (REMOVABLE - self.locked.keys())


def _no_such_key(agent: Agent) -> str:
    return f"The {agent.format} format has no plain key for this. Edit its file by hand."


def _file_of(agent: Agent, project: Path) -> AgentFile:
    path, dialect = Path(os.path.realpath(agent.path or project)), Dialect.of(agent)
    if agent.path_in_source:
        fix = "Change it in its repository, and run 'callboard update'."
        raise StateError(f"It is a downloaded copy from the source '{agent.source}'.", fix=fix)
    if agent.copy_of:
        fix = "Change that agent, and run 'callboard export' again."
        raise StateError(f"It is an exported copy of {agent.copy_of[0]}.", fix=fix)
    if agent.tier in ("plugin", "built-in"):
        fix = "Change it in that code, or write an agent of your own."
        owner = "Callboard" if agent.tier == "built-in" else "an installed plugin or a program"
        raise StateError(f"It comes with {owner}.", fix=fix)
    if not os.path.isfile(agent.path or ""):
        raise StateError("It has no file here.", fix="Change it where it is served from.")
    if agent.tier != "project" or not path.is_relative_to(project):
        fix = "Edit it by hand, or if a plugin installed it, in that plugin."
        raise StateError("Its file is outside the project, where no edit is saved.", fix=fix)
    if dialect.layout == "folder":
        return BlueprintFolder(agent)
    if dialect.layout == "sections":
        return SectionedFile(agent)
    if not (dialect.layout or dialect.keys):
        message = f"Callboard only reads the {agent.format} format."
        raise StateError(message, fix="Edit its file by hand.")
    is_hidden = any(part.startswith(".") for part in path.relative_to(project).parts)
    kind = FrontMatterFile if path.suffix.lower() in (".md", ".markdown") else DataFile
    return kind(agent, is_foreign=is_hidden or not dialect.layout)
