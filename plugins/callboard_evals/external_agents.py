"""Finds the agents of a run whose model and tool calls did not pass through Callboard."""

from __future__ import annotations

from callboard import Catalog, Run
from callboard_contracts.remote_agents import is_remote


def remote_agents(run: Run, catalog: Catalog) -> list[str]:
    """Return the ids of the steps' agents and their delegates that ran in another process."""
    handoffs = (e["name"] for step in run.steps for e in step.transcript if e["type"] == "handoff")
    ids = {*(step.agent for step in run.steps), *handoffs}
    return [agent.id for agent in catalog.agents if agent.id in ids and is_remote(agent)]


def agents_with_own_model(run: Run) -> list[str]:
    """Return the ids of those that used tokens with no model call on record, as adapted ones do."""
    seen = {e["agent"] for step in run.steps for e in step.transcript if e["type"] == "model"}
    charges = (each for step in run.steps for each in step.charges)
    return sorted({c.agent for c in charges if c.agent and c.usage.get("input_tokens")} - seen)
