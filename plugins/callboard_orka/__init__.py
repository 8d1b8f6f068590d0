"""Translates OrKa's workflow files into ours, and supplies the agent that their steps call."""

from __future__ import annotations

from typing import TYPE_CHECKING

import callboard
from callboard import Agent, hookimpl

if TYPE_CHECKING:
    from callboard import WorkflowFormat
    from callboard.reading import Document


@hookimpl
def callboard_agents() -> list[Agent]:
    """Add the one agent, to which a translated file gives a local name for each of its own."""
    return [
        Agent(
            name="node",
            description="Run one node of an OrKa file.",
            tags=["internal"],
            machinery=True,
            runner="callboard_orka.running:run",
        )
    ]


@hookimpl
def callboard_workflow_formats() -> list[WorkflowFormat]:
    """Add the translator."""
    return [callboard.WorkflowFormat("orka", _claims, "callboard_orka.translating:translate")]


def _claims(document: Document) -> bool:
    data = document.data if isinstance(document.data, dict) else {}
    # A file that lacks its orchestrator should hear of that, and not of our own keys.
    nodes = data["agents"] if "steps" not in data and isinstance(data.get("agents"), list) else []
    return "orchestrator" in data or any(
        isinstance(node, dict) and node.keys() & {"type", "internal_workflow"} for node in nodes
    )
