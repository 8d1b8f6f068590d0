"""The models of agents, rankings and editing."""

from __future__ import annotations

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from callboard_server.api.schemas.common import Json, Open


class Agent(Open):
    """An agent, as a list shows it."""

    id: str
    name: str
    description: str | None
    source: str
    format: str
    path: str | None
    capabilities: list[str]
    languages: list[str]
    tags: list[str]
    priority: int
    status: Literal["active", "inactive"]
    examples: list[str]
    tools: list[str] | None
    denied_tools: list[str]
    read_only: bool
    provider: str | None
    model: str | None
    temperature: float | None
    shadowed_by: str | None
    rights: list[Literal["read", "write", "exec", "net"]]


class ListedAgent(Agent):
    """An agent with its unambiguous reference, its priority band and its line in its file."""

    reference: str
    band: Literal["specialist", "domain expert", "generalist"]
    line: int | None
    takes_message: bool
    unlisted: bool


class ResolvedModel(Open):
    """The model that would answer now, as `provider:name`. With none, `notes` say why."""

    name: str | None
    notes: list[str]


class AgentDetail(ListedAgent):
    """An agent with its instructions and schemas."""

    instructions: str | None
    input_schema: Json | None
    output_schema: Json | None
    mcp_servers: Json
    resolved_model: ResolvedModel | None
    """Null for an agent that asks no model."""


class BestAgent(Agent):
    """The agent for a job. With `fallback`, nothing fitted and this is the chat agent."""

    fallback: bool
    reason: str


class Candidate(TypedDict):
    """An agent that passed every strategy, and why it ranks where it does."""

    agent: Agent
    score: float
    reasons: list[str]


class Place(TypedDict):
    """Where one agent stands among the `ranked` ones. With no `rank`, it was ruled out."""

    agent: str
    rank: int | None
    ranked: int
    score: float | None
    reasons: list[str]


class Choice(Open):
    """A ranking."""

    best: Agent | None
    fallback: bool
    fit: float
    judged: bool
    judge_reason: str | None
    notes: list[str]
    candidates: list[Candidate]
    workflows: list[str]
    rejected: list[dict[Literal["agent", "strategy", "reason"], str]]
    place: NotRequired[Place]


class Deletion(TypedDict):
    """A file that deleting an agent removes, or takes one entry out of."""

    path: str
    entry: str | None


class Blueprint(Open):
    """An agent, as an editor sees it."""

    id: str
    name: str
    description: str | None
    type: Literal["autonomous", "procedural"]
    parameters_schema: Json | None
    output_schema: Json | None
    system_prompt: str | None
    mcp_servers: dict[str, Json] | None
    skills: list[str] | None
    visibility: Literal["public", "internal", "all"]
    tags: list[str]
    status: Literal["active", "inactive"]
    created_at: str | None
    modified_at: str | None
    editable: NotRequired[list[str]]
    locked: NotRequired[dict[str, str]]
    written: NotRequired[Json]
    deletable: NotRequired[bool]
    undeletable: NotRequired[str | None]
    deletes: NotRequired[list[Deletion]]
