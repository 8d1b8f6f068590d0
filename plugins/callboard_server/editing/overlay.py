"""Edits an agent's own table, `[agents."source:slug"]`, in the project's `callboard.toml`."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from callboard import Agent
from callboard.names import slug
from callboard_server.editing.fields import Changes, topics, visibility_of
from callboard_server.editing.splicing.syntax import Name, value_at
from callboard_server.editing.splicing.toml_syntax import Toml
from callboard_server.editing.text import encoded_like, text_of
from callboard_server.editing.transaction import Transaction
from callboard_server.errors import StateError

_FILE_NAME = "callboard.toml"


class OverlayFile:
    """The project's settings, as far as they are about one agent."""

    def __init__(self, project: Path, agent: Agent) -> None:
        named = (each for each in project.iterdir() if each.name.lower() == _FILE_NAME)
        self.path = next(named, project / _FILE_NAME)
        self._agent = agent

    def write(self, files: Transaction, changes: Changes) -> None:
        """Write labels to the agent's table. None removes one, and an empty table goes too."""
        tables = self._tables()
        name = Name(next(filter(self._is_id, tables), glob.escape(self._agent.id)))
        values = {key: value for key, value in changes.items() if key != "tags"}
        if "tags" in changes:
            values |= _tag_keys(value_at(tables, (name, "tags")), self._agent, changes["tags"])
        self._splice(files, {(name, key): value for key, value in values.items()})

    def enable(self, files: Transaction, others: Iterable[Agent]) -> None:
        """Take `status` out of its own tables. To write `active` would override any denial."""
        self._splice(files, {(name, "status"): None for name in self.own_tables(others)})

    def remove(self, files: Transaction, others: Iterable[Agent]) -> None:
        """Remove its own tables."""
        self._splice(files, {(name,): None for name in self.own_tables(others)})

    def own_tables(self, others: Iterable[Agent]) -> list[str]:
        """Return the patterns that name this agent, and none of the others."""
        names = {slug(self._agent.id), self._agent.slug}
        names -= {name for other in others for name in (slug(other.id), other.slug)}
        return [pattern for pattern in self._tables() if slug(pattern) in names]

    def _is_id(self, pattern: str) -> bool:
        return slug(pattern) == slug(self._agent.id)

    def _tables(self) -> dict[str, Any]:
        try:
            data = Toml().read(text_of(self.path.read_bytes()))
        except (OSError, StateError):
            return {}
        return tables if isinstance(tables := value_at(data, ("agents",)), dict) else {}

    def _splice(self, files: Transaction, values: Mapping[tuple[str, ...], Any]) -> None:
        if not values:
            return
        text = old = text_of(before := files.read(self.path) or b"")
        try:
            for address, value in values.items():
                text = Toml().write(text, ("agents", *address), value)
        except StateError as error:
            message = f"The settings cannot be edited. {error.message}"
            raise StateError(message, fix=error.fix, path=self.path) from error
        if text != old:
            files.write(self.path, encoded_like(before, text))


def _tag_keys(listed: str | list[str] | None, agent: Agent, wanted: list[str]) -> dict[str, Any]:
    """An overlay's tags only add, and only its `visibility` can replace the audience."""
    own = [each.strip() for each in listed.split(",")] if isinstance(listed, str) else listed or []
    fixed = {tag.casefold() for tag in agent.tags} - {tag.casefold() for tag in own}
    keys: dict[str, Any] = {}
    if visibility_of(wanted) != visibility_of(agent.tags) or own != topics(own):
        keys["visibility"] = visibility_of(wanted)
    return keys | {"tags": [tag for tag in topics(wanted) if tag.casefold() not in fixed] or None}
