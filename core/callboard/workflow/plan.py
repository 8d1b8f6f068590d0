"""A validated workflow with its names resolved, and the scopes of its local agents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from callboard.catalog.agent import Agent, Tier
from callboard.names import slug
from callboard.workflow.model import LocalAgent, Workflow

FORMAT_VERSION = 1


@dataclass
class Plan:
    """The snapshot of a workflow that a run stores, so that later edits cannot affect the run."""

    workflow: Workflow
    tier: Tier = "project"
    path: str | None = None
    agents: dict[str, str] = field(default_factory=dict)
    """The qualified id for each name of a catalog agent in the workflow."""
    workflows: dict[str, Plan] = field(default_factory=dict)
    """The plan for each name of a sub-workflow."""

    def to_json(self) -> dict[str, Any]:
        """Return the stored form."""
        inner = {name: plan.to_json() for name, plan in self.workflows.items()}
        nested = {"workflow": self.workflow.to_json(), "workflows": inner}
        return {"version": FORMAT_VERSION, **vars(self), **nested}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Plan:
        """Rebuild a plan from its stored form."""
        inner = {name: cls.from_json(plan) for name, plan in data["workflows"].items()}
        workflow = Workflow.model_validate(data["workflow"])
        return cls(workflow, data["tier"], data["path"], data["agents"], inner)


@dataclass(frozen=True, eq=False)
class ScopedAgent:
    """An agent defined in a workflow. `target` is the id of the catalog agent that it `uses`."""

    definition: LocalAgent
    place: dict[str, Any]
    """The `source`, `tier` and `path` of that workflow."""
    target: str | None

    def to_json(self) -> dict[str, Any]:
        """Return the stored form."""
        definition = self.definition.model_dump(mode="json", exclude_unset=True)
        return vars(self) | {"definition": definition}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> ScopedAgent:
        """Rebuild a scoped agent from its stored form."""
        return cls(LocalAgent.model_validate(data["definition"]), data["place"], data["target"])

    def to_agent(self, used: Agent | None) -> Agent:
        """Build the `Agent`, on top of `used` if the definition `uses` a catalog agent."""
        overrides = self.definition.model_dump(exclude_unset=True, exclude={"id", "uses"})
        identity = {
            "name": self.definition.id,
            "slug": self.definition.id,
            "line": None,
            "shadowed_by": None,
            "machinery": False,
            "unlisted": False,
        }
        if used is None:
            return Agent(**{**identity, **self.place, **overrides, "format": "workflow"})
        merged = {  # A local agent can add restrictions, but never lift them.
            "denied_tools": (*used.denied_tools, *overrides.get("denied_tools", ())),
            "read_only": used.read_only or overrides.get("read_only", False),
            "extra": {**used.extra, **overrides.get("extra", {})},
        }
        if "model" in overrides:
            merged["provider"] = None
        if overrides.keys() & {"model", "extra"}:  # These get only the workflow's own trust.
            merged |= self.place
        identity["source"] = self.place["source"]
        return Agent(**{**vars(used), **identity, **overrides, **merged})


Scope = Mapping[str, ScopedAgent]
"""The workflow's agents that a step can see, by slug."""


def enter(scope: Scope, definitions: Sequence[LocalAgent], plan: Plan) -> Scope:
    """Return `scope` extended with the agents that a step or a workflow defines."""
    if not definitions:
        return scope
    inner = dict(scope)
    place = {"source": slug(plan.workflow.id), "tier": plan.tier, "path": plan.path}
    for definition in definitions:
        if definition.uses and (outer := inner.get(slug(definition.uses))):
            changes = definition.model_dump(exclude_unset=True, exclude={"uses"})
            scoped = ScopedAgent(outer.definition.model_copy(update=changes), place, outer.target)
        else:
            scoped = ScopedAgent(definition, place, plan.agents.get(definition.uses or ""))
        inner[slug(definition.id)] = scoped
    return inner
