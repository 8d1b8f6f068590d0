"""The models of workflows and their graphs."""

from __future__ import annotations

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from callboard_server.api.schemas.common import AsIs, Diagnostic, Json, Open


class Workflow(Open):
    """A workflow."""

    id: str
    name: str | None
    description: str | None
    path: str | None
    input_schema: Json | None


class GraphNode(TypedDict):
    """A step, a round, an item or a handoff. It is drawn inside `parent`."""

    key: str
    label: str
    kind: str
    parent: str | None
    agent: str | None
    status: str | None
    note: str | None


class GraphEdge(TypedDict):
    """A connection between two nodes, by their keys."""

    source: str
    target: str
    kind: str
    label: str | None


class Graph(TypedDict):
    """The steps of a workflow or a run."""

    nodes: list[GraphNode]
    edges: list[GraphEdge]


class WorkflowDetail(Workflow):
    """A workflow with its steps, its graph and what is wrong with it."""

    definition: Json
    graph: AsIs[Graph | None]
    diagnostics: list[Diagnostic]


class Workflows(TypedDict):
    """The workflows, and why any could not be read."""

    workflows: list[Workflow]
    diagnostics: list[Diagnostic]
