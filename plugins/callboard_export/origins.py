"""Decides which agents to export, and whether the origin of a copy is gone."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from callboard import Agent, Callboard, Diagnostic, NotFoundError, OperationError
from callboard.names import did_you_mean, slug
from callboard.reading import ExportMarker
from callboard_contracts.skills import is_skill, skills_of
from callboard_export.copies import read_marker

_SETTINGS_FILES = ("callboard.toml", "callboard.lock")


class Origins:
    """The agents that one export is about.

    Args:
        board: Has the catalog.
        names: The agents that the user named, if any.
        source: The source that the user named, if any.
        has_given_sources: Whether `--source` added to the project's own sources.
        isolated: Whether the project's own sources were left out.

    Raises:
        NotFoundError: A name or the source is unknown.
        OperationError: The source cannot be read.
    """

    def __init__(
        self,
        board: Callboard,
        names: Sequence[str],
        source: str | None,
        *,
        has_given_sources: bool,
        isolated: bool,
    ) -> None:
        self._board, self._project = board, board.environment.project
        self._source = source and slug(source)
        self._has_given_sources, self._isolated = has_given_sources, isolated
        # A copy that was edited, or whose origin is missing, is in the catalog but is no origin.
        self._all = {agent.id: agent for agent in board.catalog.agents if not _own_marker(agent)}
        self._sources = {agent.source for agent in self._all.values()}
        tables = board.environment.settings.remotes
        self._personal_sources = {table.id for table in tables if not table.origin.in_project}
        """The sources in the user's own settings, which their teammates lack."""
        if self._source and self._source not in self._sources:
            if any(table.id == self._source for table in tables):
                message = f"No agent was read from the source {self._source}."
                raise OperationError(message, fix="Its copies stay as they are.")
            fix = did_you_mean(self._source, self._sources, "'callboard list' shows the sources.")
            raise NotFoundError(f"No agent has the source '{source}'.", fix=fix)
        self.are_named = bool(names)
        chosen = [*map(self._named, names)] or self._unnamed()
        chosen += [skill for agent in chosen for skill in self._skills(agent)]
        self.agents = sorted(set(chosen), key=lambda agent: (agent.secondary, agent.id))
        self._ids = {agent.id for agent in self.agents}

    def _named(self, name: str) -> Agent:
        catalog = self._board.catalog
        if not catalog.matches(name, self._source):
            for workflow in self._board.workflows()[0]:
                if name in (workflow.id, f"project:{workflow.id}"):
                    return Agent(name=workflow.id, source="workflow", runner="workflow")
        agent = catalog.require(name, self._source)
        if self._source not in (None, agent.source):
            raise NotFoundError(f"There is no agent '{name}' in the source '{self._source}'.")
        return agent

    def _unnamed(self) -> list[Agent]:
        agents = [each for each in self._all.values() if self._source in (None, each.source)]
        own = [agent for agent in agents if agent.tier == "project"]
        # A source of the project may share its id with a plugin, or with a folder in the home.
        return own or (agents if self._source else [])

    def _skills(self, agent: Agent) -> Iterator[Agent]:
        """Yield the project's skills that an agent lists, without which its copy would not work."""
        for name in filter(None, skills_of(agent)):
            matches = self._board.catalog.matches(name, agent.source)
            skills = [each for each in matches if is_skill(each) and not why_not_copied(each)]
            yield from (s for s in skills[:1] if s.source == agent.source or s.tier == "project")

    def marker(self, agent: Agent) -> ExportMarker:
        """Return the marker of an agent's copies."""
        if agent.path_in_source:  # Its file is in a cache, which may even be in the project.
            return ExportMarker(agent.id, private=agent.source in self._personal_sources)
        file = Path(agent.path or os.sep)
        if agent.tier == "project" and file.is_relative_to(self._project):
            return ExportMarker(agent.id, file.relative_to(self._project).as_posix())
        return ExportMarker(agent.id, private=agent.tier != "project" or self._has_given_sources)

    def find(self, marker: ExportMarker) -> Agent | None:
        """Return the origin of a copy, if it is in the catalog."""
        return self._all.get(marker.origin)

    def has_lost_its_id(self, marker: ExportMarker) -> bool:
        """Say whether a copy's origin is still there, but a different agent now has its id."""
        losers = (each.path for each in self._problems if each.code == "duplicate-id")
        return marker.path is not None and str(self._project / marker.path) in losers

    def covers(self, marker: ExportMarker) -> bool:
        """Say whether a copy is any business of this export's."""
        if self.are_named:
            return marker.origin in self._ids
        if self._source:
            return marker.origin.startswith(f"{self._source}:")
        return not self._isolated or marker.origin.partition(":")[0] in self._sources

    def is_gone(self, marker: ExportMarker) -> bool:
        """Say whether an origin is known to be gone, and not just out of reach."""
        if marker.origin in self._all:
            return False
        if marker.path:
            file = self._project / marker.path
            has_others = any(agent.path == str(file) for agent in self._board.catalog.entries)
            is_unread = any(file.is_relative_to(each.path) for each in self._problems if each.path)
            return not is_unread and (has_others or not os.path.lexists(file))
        source = marker.origin.partition(":")[0]
        if marker.private and source not in self._given_sources:
            return False
        # Such an origin has no path to look at, so any trouble with a source could be its own.
        troubles = self._problems if source in self._sources else self._board.diagnostics
        return not any(each.level != "note" and self._may_hide_a_source(each) for each in troubles)

    @property
    def are_complete(self) -> bool:
        """Whether no file or source that could hold one of the agents failed to be read."""
        folders = {Path(agent.path).parent for agent in self.agents if agent.path}
        return self.are_named or not any(
            not self._source or self._may_hide_a_source(each) or Path(each.path).parent in folders
            for each in self._problems
            if each.path and not each.plugin
        )

    @cached_property
    def _given_sources(self) -> set[str]:
        """The sources that `--source` gave. A home does not count, as each user has another."""
        agents = (agent for agent in self._all.values() if agent.tier == "project")
        return {
            agent.source for agent in agents if self.marker(agent).private
        } - self._personal_sources

    @cached_property
    def _problems(self) -> list[Diagnostic]:
        """The diagnostics that may stand for an agent that could not be read."""
        return [d for d in self._board.diagnostics if d.level == "error" or d.code == "untrusted"]

    def _may_hide_a_source(self, problem: Diagnostic) -> bool:
        file = Path(problem.path or os.sep)
        is_cached = file.is_relative_to(self._board.environment.cache_folder)
        return file.name in _SETTINGS_FILES or is_cached or not file.is_relative_to(self._project)


def _own_marker(agent: Agent) -> ExportMarker | None:
    """Return the marker in an agent's file, if it is itself a copy. Every copy is `secondary`."""
    return read_marker(Path(agent.path)) if agent.secondary and agent.path else None


def why_not_copied(agent: Agent) -> str | None:
    """Return why no tool can be given a copy of an agent, if that is so."""
    if agent.runner != "model":
        return (
            "Code, a workflow or a remote agent cannot be copied. "
            "Offer it to the tool with 'callboard mcp'."
        )
    if marker := _own_marker(agent):
        return f"It is itself a copy of {marker.origin}."
    if agent.shadowed_by:
        return "Another agent has its id."
    return "It is inactive." if agent.status != "active" and not agent.callable_if_named else None
