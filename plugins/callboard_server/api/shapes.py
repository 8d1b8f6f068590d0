"""The answers of the API, for OpenAPI. They hold what `--format json` prints of the same things."""

from __future__ import annotations

from typing import Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

Json = dict[str, Any]
RunStatus = Literal["running", "waiting", "succeeded", "failed", "cancelled"]
open_ended = with_config(ConfigDict(extra="allow"))


class Body(BaseModel):
    """A request's body. A key that means nothing is an error, not ignored."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Diagnostic(TypedDict):
    """A problem that did not stop the rest from working."""

    level: Literal["error", "warning", "note"]
    code: str
    message: str
    fix: NotRequired[str]
    path: NotRequired[str]
    line: NotRequired[int]
    plugin: NotRequired[str]


class FieldError(TypedDict):
    """What is wrong with one field of a request."""

    field: str
    message: str


class Problem(TypedDict):
    """An error."""

    title: str
    status: int
    detail: str
    code: str
    fix: NotRequired[str]
    path: NotRequired[str]
    line: NotRequired[int]
    errors: NotRequired[list[FieldError]]
    diagnostics: NotRequired[list[Diagnostic]]


@open_ended
class Agent(TypedDict):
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


class ListedAgent(Agent):
    """An agent with what finds it even when shadowed, its priority's word, and where it starts."""

    reference: str
    band: Literal["specialist", "domain expert", "generalist"]
    line: int | None


class AgentDetail(ListedAgent):
    """An agent with its instructions and schemas."""

    instructions: str | None
    input_schema: Json | None
    output_schema: Json | None


class BestAgent(Agent):
    """The agent for a job. With `fallback`, nothing fitted and this is the chat agent."""

    fallback: bool
    reason: str


class Candidate(TypedDict):
    """An agent that passed every strategy, and why it ranks where it does."""

    agent: Agent
    score: float
    reasons: list[str]


@open_ended
class Choice(TypedDict):
    """A ranking."""

    best: Agent | None
    fallback: bool
    fit: float
    candidates: list[Candidate]
    rejected: list[Json]


class Assistant(TypedDict):
    """An agent, in the words of LangGraph Server."""

    agentId: str
    graphId: str
    name: str
    description: str | None


class Assistants(TypedDict):
    """The agents by name, and the one that answers when nothing fits."""

    agents: list[Assistant]
    defaultAgentId: str | None


@open_ended
class Blueprint(TypedDict):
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
    deletable: NotRequired[bool]


@open_ended
class Workflow(TypedDict):
    """A workflow."""

    id: str
    name: str | None
    description: str | None
    path: str | None
    input_schema: Json | None


class WorkflowDetail(Workflow):
    """A workflow with its steps, its graph and what is wrong with it."""

    definition: Json
    graph: Json | None
    diagnostics: list[Diagnostic]


class Workflows(TypedDict):
    """The workflows, and why any could not be read."""

    workflows: list[Workflow]
    diagnostics: list[Diagnostic]


@open_ended
class Step(TypedDict):
    """One step of a run."""

    key: str
    id: str
    agent: str | None
    status: str
    attempts: int
    output: Any
    error: Json | None


class Waiting(TypedDict):
    """An approval that nobody has answered yet."""

    key: str
    message: str


@open_ended
class Run(TypedDict):
    """A run at one moment."""

    run_id: str
    status: RunStatus
    output: Any
    error: Json | None
    waiting: list[Waiting]
    steps: list[Step]
    interrupted: bool


@open_ended
class RunSummary(TypedDict):
    """A run, as a list shows it. Times are seconds since the epoch."""

    run_id: str
    workflow: str
    status: RunStatus
    created: float
    updated: float
    interrupted: bool


class Runs(TypedDict):
    """Runs, newest first."""

    runs: list[RunSummary]


class Diagnostics(TypedDict):
    """Problems."""

    diagnostics: list[Diagnostic]


@open_ended
class Conversation(TypedDict):
    """A conversation, as a list shows it. `agent` answered last."""

    id: str
    title: str
    agent: str
    turns: int
    created: float
    updated: float


class ConversationDetail(Conversation):
    """A conversation with its messages, each with a `role` and a `content`."""

    messages: list[Json]


class Conversations(TypedDict):
    """Conversations, the latest first."""

    conversations: list[Conversation]


@open_ended
class Reply(TypedDict):
    """The answer to a message, and who gave it."""

    conversation: str
    agent: str
    fallback: bool
    reply: str
    run_id: str
