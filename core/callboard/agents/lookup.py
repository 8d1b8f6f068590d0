"""The agents that a step can see: those of its scopes, then the catalog's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from callboard.catalog.agent import Agent
from callboard.catalog.catalog import Catalog
from callboard.catalog.registry import Registry
from callboard.errors import NotFoundError
from callboard.names import did_you_mean, slug
from callboard.selection.choice import Choice
from callboard.selection.pipeline import Pipeline
from callboard.selection.query import Query


@dataclass
class AgentLookup:
    """Finds and selects agents as seen from one step of a workflow."""

    registry: Registry
    pipeline: Pipeline
    scoped: Mapping[str, Agent] = field(default_factory=dict)
    """The agents that the workflow defines around this step, by slug."""
    _merged: tuple[Catalog, Catalog] | None = None

    def find(self, name: str, caller: Agent | None = None) -> Agent:
        """Return the agent of this name, preferring the source of the agent that asks."""
        if self.scoped:
            local = self.scoped.get(slug(name).rpartition(":")[2])
            if local and slug(name) in (local.slug, local.id):
                return local
        try:
            return self.registry.find(name, caller.source if caller else None)
        except NotFoundError as error:
            # Whoever may see the caller may read this error, so it names only what they all see.
            agents = self.registry.catalog.agents
            known = (a.slug for a in agents if caller and _is_seen_wherever(a, caller))
            short = slug(name).rpartition(":")[2]
            error.fix = did_you_mean(short, known, "'callboard list' shows the agents.")
            raise

    def agents(self, query: Query) -> list[Agent]:
        """Return the agents that pass the query's filters."""
        return self.pipeline.filter(self._catalog(), query)

    def select(self, query: Query, *, limit: int | None = 5, fallback: bool = True) -> Choice:
        """Rank the agents for a query."""
        return self.pipeline.select(self._catalog(), query, limit=limit, fallback=fallback)

    def _catalog(self) -> Catalog:
        outer = self.registry.catalog
        if not self.scoped:
            return outer
        if self._merged is None or self._merged[0] is not outer:
            hidden = {agent.id for agent in self.scoped.values()}
            others = (agent for agent in outer.agents if agent.id not in hidden)
            agents = [*self.scoped.values(), *others]
            self._merged = outer, Catalog(agents, added_examples=outer.added_examples)
        return self._merged[1]


def _is_seen_wherever(agent: Agent, other: Agent) -> bool:
    """Say whether every context and set of tags that shows `other` also shows `agent`."""
    labels = ({*map(str.lower, each.tags), *each.audience} for each in (agent, other))
    return set.issuperset(*labels)
