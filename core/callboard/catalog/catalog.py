"""An immutable snapshot of every agent, and lookup by name."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from callboard.catalog.agent import Agent, own_slug
from callboard.diagnostics import Diagnostic
from callboard.errors import NotFoundError, ValidationError
from callboard.names import did_you_mean, slug
from callboard.trust import TrustRequirement


class Catalog:
    """The agents of a board at one moment. A reload makes a new catalog.

    Attributes:
        entries: Every definition, including shadowed ones, sorted by name and then id.
        agents: One agent for each id, in the same order.
        unlisted: The agents that are in neither, but that a search by word or capability finds.
        diagnostics: The problems found while reading the sources.
        needs: The trust that the project's sources require, such as for paths outside it.
        added_examples: The examples that people wrote in `callboard.examples.yaml`, by agent id.
    """

    def __init__(
        self,
        agents: Iterable[Agent],
        diagnostics: Iterable[Diagnostic] = (),
        needs: Iterable[TrustRequirement] = (),
        added_examples: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        ordered = sorted(agents, key=lambda agent: (agent.name.casefold(), agent.id))
        self.entries = tuple(agent for agent in ordered if not (agent.machinery or agent.unlisted))
        self.agents = tuple(agent for agent in self.entries if not agent.shadowed_by)
        self.unlisted = tuple(a for a in ordered if a.unlisted and not a.shadowed_by)
        self.diagnostics = tuple(diagnostics)
        self.needs = tuple(needs)
        self.added_examples = added_examples or {}
        self._by_id = {agent.id: agent for agent in ordered if not agent.shadowed_by}

    def get(self, name: str, near: str | None = None) -> Agent | None:
        """Return the agent of this name, or None.

        Args:
            name: An id, a slug, a display name, a file's path, or `path#slug`.
            near: The source to search first for a name that has no source.

        Raises:
            ValidationError: The name is ambiguous.
        """
        if exact := self._by_id.get(name):
            return exact
        matches = self.matches(name, near)
        if len(matches) > 1:
            options = ", ".join(agent.reference for agent in matches)
            raise ValidationError(f"The name '{name}' is ambiguous.", fix=f"Use one of {options}.")
        return matches[0] if matches else None

    def require(self, name: str, near: str | None = None) -> Agent:
        """Return the agent of this name. The arguments are those of `get`.

        Raises:
            NotFoundError: There is no such agent. The error suggests a similar name.
            ValidationError: The name is ambiguous.
        """
        agent = self.get(name, near)
        if agent is None:
            known = self._by_id if ":" in name else {a.slug for a in self.agents + self.unlisted}
            fix = did_you_mean(slug(name), known, "'callboard list' shows the agents.")
            raise NotFoundError(f"There is no agent '{name}'.", fix=fix)
        return agent

    def matches(self, name: str, near: str | None = None) -> list[Agent]:
        """Return every agent that a name could mean. The arguments are those of `get`."""
        key = slug(name)
        nearby = self._by_key.get(f"{slug(near)}:{key}") if near else None
        if found := nearby or self._by_key.get(key):
            return [agent for agent in found if agent.tier != "built-in"] or found
        if os.path.exists(name):
            return self._defined_in(name)
        file, _, own = name.rpartition("#")  # One of the several agents that a file can define.
        return [agent for agent in self._defined_in(file) if agent.slug == slug(own)]

    def _defined_in(self, place: str) -> list[Agent]:
        if not os.path.exists(place):
            return []
        real = os.path.realpath(place)
        paths = ((agent, os.path.realpath(agent.path)) for agent in self.entries if agent.path)
        return [agent for agent, path in paths if real in (path, os.path.dirname(path))]

    @cached_property
    def _by_key(self) -> dict[str, list[Agent]]:
        by_namespace: dict[str, list[Agent]] = defaultdict(list)
        for agent in self._by_id.values():
            if agent.namespace:
                by_namespace[f"{agent.namespace}:{own_slug(agent)}"].append(agent)
        listed = [agent for agent in self._by_id.values() if not agent.unlisted]
        unlisted = _by_name(self.unlisted)
        secondary = _by_name(agent for agent in listed if agent.secondary)
        primary = _by_name(agent for agent in listed if not agent.secondary)
        return {**unlisted, **by_namespace, **secondary, **primary}


def _by_name(agents: Iterable[Agent]) -> dict[str, list[Agent]]:
    by_slug: dict[str, list[Agent]] = defaultdict(list)
    by_display_name: dict[str, list[Agent]] = defaultdict(list)
    for agent in agents:
        for index, key in ((by_slug, agent.slug), (by_display_name, slug(agent.name))):
            index[key].append(agent)
            index[f"{slug(agent.source)}:{key}"].append(agent)
    return {**by_display_name, **by_slug}
