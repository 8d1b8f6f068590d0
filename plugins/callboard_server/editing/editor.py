"""Applies an edit to an agent's file or to the overlay, and verifies the result."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from callboard import Agent, Callboard, PermissionDeniedError
from callboard.names import slug
from callboard_server.auth.caller import Caller
from callboard_server.editing.access import Access
from callboard_server.editing.fields import (
    LABELS,
    Changes,
    fields_of,
    normalised,
    revision_of,
    unapplied,
)
from callboard_server.editing.front_matter_file import FrontMatterFile
from callboard_server.editing.overlay import OverlayFile
from callboard_server.editing.transaction import Transaction
from callboard_server.editing.verification import (
    require_applied,
    require_others_unchanged,
    require_rest_unchanged,
)
from callboard_server.errors import BadNameError, FieldError, StaleError, StateError
from callboard_server.facade.catalog import CallerCatalog

_SOURCE, _FOLDER = "project", "agents"
_PAIRED = frozenset({"capabilities", "languages"})
"""A file's `csharp-coding` stands for one of each, so neither can be rewritten alone."""


class Editor:
    """Makes one edit at a time. Its methods block, and an error undoes the whole edit.

    `revisions` are the ETags that the caller has read. If any are given, one must be current.
    """

    def __init__(self, board: Callboard, catalog: CallerCatalog) -> None:
        self._board = board
        self._catalog = catalog
        self._project = board.environment.project
        self._lock = threading.Lock()

    def describe(self, agent: Agent) -> dict[str, Any]:
        """Return what can be changed, why the rest cannot, and what deleting would remove."""
        access = Access.of(agent, self._project)
        return {
            "editable": sorted(access.editable),
            "locked": access.locked,
            "written": access.written | self._own_examples(agent),
            "deletable": access.file is not None,
            "undeletable": access.refusal,
            "deletes": [*self._deleted(agent, access)],
        }

    def create(self, caller: Caller, name: str, given: Changes) -> Agent:
        """Write a new agent to the project's `agents/`."""
        with self._editing(caller) as files:
            if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
                fix = "Use up to 60 letters, digits, '_' and '-', starting with a letter or digit."
                message = f"{name[:80]!r} cannot be an agent's name."
                raise FieldError("name", BadNameError(message, fix=fix))
            path = self._project / _FOLDER / f"{slug(name)}.md"
            named = self._board.catalog.matches(name)
            if any(each.tier != "built-in" for each in named) or files.read(path) is not None:
                message = f"The agent '{name}' exists."
                raise FieldError("name", StateError(message, fix="Use another name."))
            blank = Agent(name=name, source=_SOURCE, path=str(path))
            file = FrontMatterFile(blank)
            changes = unapplied(fields_of(blank), normalised(blank, given))
            _require_editable(blank, changes, Access(file, {}))
            file.write(files, changes)
            return self._apply_overlay_and_verify(caller, files, blank, changes)

    def update(
        self, caller: Caller, name: str, given: Changes, revisions: Collection[str] = ()
    ) -> Agent:
        """Change an agent's own keys in its file, and labels that it cannot hold in the overlay."""
        with self._editing(caller) as files:
            agent = self._current(caller, name, revisions)
            access, wanted = Access.of(agent, self._project), normalised(agent, given)
            if "examples" in wanted:  # A client may send a whole answer back.
                added = self._board.catalog.added_examples.get(agent.id, ())
                wanted["examples"] = [each for each in wanted["examples"] if each not in added]
            changes = unapplied(fields_of(agent) | self._own_examples(agent), wanted)
            _require_editable(agent, changes, access)
            if changes.keys() & _PAIRED:
                changes |= {key: wanted[key] for key in sorted(_PAIRED)}
            others = self._others(agent)
            if access.file:
                changes = access.file.respelled(changes)
                access.file.write(files, changes)
            if changes.get("status") == "active" and not agent.shadowed_by:
                rivals = (each for each in others if not each.shadowed_by)
                OverlayFile(self._project, agent).enable(files, rivals)
            edited = self._apply_overlay_and_verify(caller, files, agent, changes)
            require_rest_unchanged(agent, edited, changes)
            require_others_unchanged(agent, others, self._board.catalog.entries)
            return edited

    def delete(self, caller: Caller, name: str, revisions: Collection[str] = ()) -> None:
        """Delete an agent's own files or entry, and the overlay that names only it."""
        with self._editing(caller) as files:
            agent = self._current(caller, name, revisions)
            if not (access := Access.of(agent, self._project)).file:
                message = f"{agent.id} cannot be deleted here. {access.refusal}"
                raise StateError(message, fix="You can disable it.", path=agent.path)
            OverlayFile(self._project, agent).remove(files, others := self._others(agent))
            known = {(each.path, each.message) for each in self._board.catalog.diagnostics}
            access.file.delete(files)
            for problem in self._board.reload().diagnostics:
                if problem.code == "unreadable" and (problem.path, problem.message) not in known:
                    message = f"Deleting {agent.id} would break another file. {problem.message}"
                    raise StateError(message, fix="Change that first.", path=problem.path)
            require_others_unchanged(agent, others, self._board.catalog.entries)

    @contextmanager
    def _editing(self, caller: Caller) -> Iterator[Transaction]:
        caller.require("manage")
        with self._lock:
            self._board.reload()
            try:
                with Transaction(self._project) as files:
                    yield files
            finally:
                self._board.reload()

    def _current(self, caller: Caller, name: str, revisions: Collection[str]) -> Agent:
        agent = self._catalog.agent(caller, name)
        if revisions and revision_of(agent) not in revisions:
            fix = "Read it again, and repeat the edit."
            raise StaleError(f"{agent.id} has changed since it was read.", fix=fix)
        return agent

    def _own_examples(self, agent: Agent) -> dict[str, Any]:
        """Return the field `examples` without those of `callboard.examples.yaml`, if it has any."""
        added = self._board.catalog.added_examples.get(agent.id, ())
        return {"examples": [each for each in agent.examples if each not in added]} if added else {}

    def _others(self, agent: Agent) -> list[Agent]:
        return [each for each in self._board.catalog.entries if each.reference != agent.reference]

    def _deleted(self, agent: Agent, access: Access) -> Iterator[dict[str, str | None]]:
        """Yield each file that deleting removes, or with an `entry` takes something out of."""
        if access.file is None:
            return
        overlay = OverlayFile(self._project, agent)
        parts: list[tuple[str | os.PathLike[str], str | None]]
        parts = [(path, None) for path in access.file.paths()] or [(str(agent.path), agent.name)]
        parts += [
            (overlay.path, f'[agents."{n}"]') for n in overlay.own_tables(self._others(agent))
        ]
        for path, entry in parts:
            yield {"path": os.path.relpath(path, self._project), "entry": entry}

    def _apply_overlay_and_verify(
        self, caller: Caller, files: Transaction, old: Agent, changes: Changes
    ) -> Agent:
        """Put the labels that the file did not take in the overlay, and verify every change."""
        agent = self._reread(old)
        left = unapplied(fields_of(agent) | self._own_examples(agent), changes)
        labels = {key: value for key, value in left.items() if key in LABELS and value != "active"}
        if labels and not agent.shadowed_by:  # An overlay would change the other of that id too.
            OverlayFile(self._project, agent).write(files, labels)
            agent = self._reread(old)
        written = Access.of(agent, self._project).written | self._own_examples(agent)
        require_applied(agent, written, changes)
        if not caller.binding.covers(agent):
            fix = "Keep the context and the tags that the token is bound to."
            raise PermissionDeniedError(f"The token would not cover {agent.id}.", fix=fix)
        return agent

    def _reread(self, old: Agent) -> Agent:
        catalog = self._board.reload()
        for agent in catalog.entries:
            if (agent.id, agent.path) == (old.id, old.path):
                return agent
        for problem in catalog.diagnostics:
            if problem.path == old.path and problem.level == "error":
                message = f"{old.id} could no longer be read. {problem.message}"
                raise StateError(message, fix=problem.fix, path=old.path)
        fix = "Check that the server reads that folder; with --isolated it does not."
        raise StateError(f"{old.id} would not be in the catalog.", fix=fix, path=old.path)


def _require_editable(agent: Agent, changes: Changes, access: Access) -> None:
    for key in sorted(changes.keys() - access.editable):
        why = access.locked.get(key, "Edit it where it is defined.")
        message = f"The {key} of {agent.id} cannot be changed through the server."
        raise FieldError(key, StateError(message, fix=why, path=agent.path))
