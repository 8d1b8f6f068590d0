"""The API's response models, from which OpenAPI and the TypeScript types are generated.

They describe the same JSON that `--format json` prints.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import BaseModel, ConfigDict, PlainSerializer, SkipValidation, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from callboard import Failure, Waiting
from callboard_server.auth.caller import Role

T = TypeVar("T")
AsIs = Annotated[T, PlainSerializer(lambda value: value), SkipValidation()]
"""Described, but sent unvalidated: a run's journal or another plugin decides what it holds."""
Json = dict[str, Any]
RunStatus = Literal["running", "waiting", "succeeded", "failed", "cancelled"]
ReplyStatus = Literal["running", "waiting", "interrupted", "succeeded", "failed", "stopped"]


class Body(BaseModel):
    """A request's body. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


@with_config(ConfigDict(extra="allow"))
class _Open(TypedDict):
    """A response that may have more keys than are declared. They are sent too."""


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
    run_id: NotRequired[str]
    conversation: NotRequired[str]


class Agent(_Open):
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


class ResolvedModel(_Open):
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


class Choice(_Open):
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


class Blueprint(_Open):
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


class Workflow(_Open):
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


class Attempt(_Open):
    """One attempt at a step."""

    agent: str | None
    status: str
    error: Failure | None
    seconds: float | None


class Handoff(Attempt):
    """A call of an agent, with the calls that the agent made in turn."""

    task: str | None
    reason: str | None
    input: Any
    output: Any
    usage: NotRequired[dict[str, int]]
    cost: NotRequired[float | None]
    models: NotRequired[list[str]]
    handoffs: NotRequired[list[Handoff]]


class TranscriptEntry(_Open):
    """A call inside a step. The calls inside it follow it, with a greater `depth`."""

    type: Literal["model", "tool", "handoff", "once", "wait"]
    agent: str | None
    name: str | None
    model: str | None
    arguments: Any
    result: Any
    tool_calls: list[Json] | None
    status: str | None
    error: Failure | None
    started: float | None
    seconds: float | None
    usage: dict[str, int] | None
    cost: float | None
    depth: int
    attempt: int
    discarded: bool | None


class Step(Handoff):
    """One step of a run. It is `reused` if a rerun took its result from the earlier run."""

    key: str
    id: str
    kind: str
    after: str | None
    attempts: int
    history: list[Attempt]
    transcript: list[TranscriptEntry]
    reused: bool


class AuditEntry(_Open):
    """What somebody did to a run. A `refused` answer contradicted the first, and did nothing."""

    action: str | None
    step: str | None
    message: str | None
    by: str | None
    at: float
    comment: str | None
    refused: NotRequired[bool]
    data: NotRequired[Any]


class _RunBase(_Open):
    run_id: str
    workflow: str
    status: RunStatus
    created: float
    interrupted: bool
    metadata: AsIs[Json]


class Run(_RunBase):
    """A run at one moment. `cost` is in US dollars, and null if a price is unknown."""

    output: Any
    error: AsIs[Failure | None]
    waiting: list[Waiting]
    steps: AsIs[list[Step]]
    input: Any
    usage: AsIs[dict[str, int]]
    cost: float | None
    models: list[str]
    audit: AsIs[list[AuditEntry]]
    graph: AsIs[Graph]
    rerun_of: str | None
    task: str | None


class RunSummary(_RunBase):
    """A run, as a list shows it. Times are seconds since the epoch."""

    updated: float
    task: str
    agents: list[str]


class UsageRow(TypedDict):
    """The totals for one key. `cost` is in US dollars, and null if a price is unknown."""

    key: str | None
    runs: int
    input_tokens: int
    output_tokens: int
    cost: float | None


class Usage(TypedDict):
    """What runs have used, the costliest first."""

    by: str
    rows: list[UsageRow]


class MarkdownElement(TypedDict):
    """A part of a text, under its name in HTML. A `pre` is code, which may have a `language`."""

    tag: str
    children: list[str | MarkdownElement]
    language: NotRequired[str]
    start: NotRequired[int]
    align: NotRequired[str]


class Markdown(TypedDict):
    """A parsed text. Each string in it is plain text."""

    nodes: list[str | MarkdownElement]


class Document(Markdown):
    """A run's document. `text` is null if its workflow has no `output`, or it has not succeeded."""

    text: str | None


class Runs(TypedDict):
    """Runs, newest first."""

    runs: list[RunSummary]


class Diagnostics(TypedDict):
    """Problems."""

    diagnostics: list[Diagnostic]


class Conversation(_Open):
    """A conversation, as a list shows it. `agent` answered last."""

    id: str
    title: str
    agent: str
    turns: int
    created: float
    updated: float
    chosen_agent: NotRequired[str | None]


class ConversationMessage(_Open):
    """A message. Only a reply has more than `role` and `content`, which is its text so far."""

    role: Literal["user", "assistant"]
    content: str
    agent: NotRequired[str]
    fallback: NotRequired[bool]
    run_id: NotRequired[str]
    status: NotRequired[ReplyStatus]
    reason: NotRequired[str | None]
    error: NotRequired[str | None]
    notes: NotRequired[list[str]]
    activity: NotRequired[str | None]
    waiting: NotRequired[list[Waiting]]


class ConversationDetail(Conversation):
    """A conversation with its messages, each with a `role` and a `content`."""

    messages: AsIs[list[ConversationMessage]]


class Conversations(TypedDict):
    """Conversations, the latest first."""

    conversations: list[Conversation]


class Reply(_Open):
    """The answer to a message, and who gave it."""

    conversation: str
    agent: str
    fallback: bool
    reply: str
    run_id: str


class ModelServer(_Open):
    """The local model server. `error` says why it is not reachable, if the default needs it."""

    name: str
    reachable: bool
    error: str | None


class ModelStatus(_Open):
    """The model server, its models and the default model."""

    server: ModelServer
    models: list[Json]
    default: str | None
    error: str | None
    """Why the default model cannot answer."""


class CallerIdentity(_Open):
    """The name and the role of the request's token, and the context that it is bound to."""

    name: str | None
    role: Role
    context: str | None


class Health(_Open):
    """The state of the server. `models` is null if the plugin for models is off."""

    status: str
    version: str
    project: str | None
    agents: int
    problems: int
    models: AsIs[ModelStatus | None]
    caller: CallerIdentity
