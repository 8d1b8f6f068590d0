"""The base class of the files that an edit can change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

from callboard import Agent
from callboard_server.editing.fields import Changes
from callboard_server.editing.text import encoded_like, text_of
from callboard_server.editing.transaction import Transaction
from callboard_server.editing.verification import rehearse


class AgentFile(ABC):
    """An agent's file. `is_foreign` says that it is another tool's, which may reject our labels.

    Reading it raises a `StateError` if it is too irregular to be changed safely.
    """

    def __init__(self, agent: Agent, *, is_foreign: bool = False) -> None:
        self._agent = agent
        self._path = Path(str(agent.path))
        self._is_foreign = is_foreign

    @cached_property
    def _text(self) -> str:
        return text_of(self._path.read_bytes())

    @property
    @abstractmethod
    def keys(self) -> frozenset[str]:
        """The fields that this file can hold."""

    def written(self) -> dict[str, Any]:
        """Return the fields as the file spells them, where the catalog may have them otherwise."""
        return {}

    def respelled(self, changes: Changes) -> dict[str, Any]:
        """Return changes as the file spells them, if they came in the catalog's spelling."""
        provider, model = self._agent.provider, changes.get("model") or ""
        if provider and model.startswith(f"{provider}:") and "model" in (written := self.written()):
            prefix = f"{provider}/" * (written["model"] or "").startswith(f"{provider}/")
            return {**changes, "model": prefix + model.removeprefix(f"{provider}:")}
        return dict(changes)

    def locked(self) -> dict[str, str]:
        """Return why some of `keys` cannot be changed in this one file."""
        return {}

    def paths(self) -> list[Path]:
        """Return the files that `delete` removes: none, if it only takes an entry out of one."""
        return [self._path]

    def write(self, files: Transaction, changes: Changes) -> None:
        """Change the file, or make it. Fields that it cannot hold are left to the overlay."""
        before = files.read(self._path) or b""
        if (text := self.edited(old := text_of(before), changes)) != old:
            after = encoded_like(before, text)
            if self._path.suffix.lower() in (".md", ".markdown"):
                rehearse(files.relative(self._path), before, after)
            files.write(self._path, after)

    def delete(self, files: Transaction) -> None:
        """Delete the agent."""
        for path in self.paths():
            files.delete(path)

    @abstractmethod
    def edited(self, text: str, changes: Changes) -> str:
        """Return the text with the changes, or raise a `StateError`."""
