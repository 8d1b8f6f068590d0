"""The graph of a workflow that has not run."""

from __future__ import annotations

from collections.abc import Sequence

from callboard.runs.graph import Graph, Node
from callboard.workflow.model import Step
from callboard.workflow.plan import Plan


def preview(plan: Plan) -> Graph:
    """Draw every step, with its condition or its repetition as a note."""
    graph = Graph()
    _draw(graph, plan, plan.workflow.steps, None, in_order=True)
    return graph


def _draw(
    graph: Graph, plan: Plan, steps: Sequence[Step], parent: str | None, *, in_order: bool
) -> None:
    after = None
    for step in steps:
        key = f"{parent}/{step.id}" if parent else step.id
        agent = step.agent and plan.agents.get(step.agent, step.agent)
        graph.add(Node(key, step.id, step.kind, parent, agent, note=_note(step)), after)
        if inner := plan.workflows.get(step.workflow or ""):
            _draw(graph, inner, inner.workflow.steps, key, in_order=True)
        _draw(graph, plan, step.parallel or step.steps or (), key, in_order=not step.parallel)
        after = key if in_order else None


def _note(step: Step) -> str | None:
    select, loop, handling = step.select, step.loop, step.handling
    notes = [
        step.when is not True and f"when {step.when}",
        select and f"select {', '.join([*select.capability, *select.tags]) or 'by task'}",
        step.workflow and f"workflow {step.workflow}",
        step.approval,
        step.for_each is not None and f"for each of {step.for_each}",
        loop and f"until {loop.until}, " * bool(loop.until) + f"at most {loop.max} rounds",
        handling and handling.fallback_agent and f"falls back on {handling.fallback_agent}",
    ]
    return "; ".join(note for note in notes if note) or None
