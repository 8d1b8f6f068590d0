"""The models of runs, their usage and their documents."""

from __future__ import annotations

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from callboard import Failure, Waiting
from callboard_server.api.schemas.common import AsIs, Json, Open
from callboard_server.api.schemas.workflows import Graph

RunStatus = Literal["running", "waiting", "succeeded", "failed", "cancelled"]


class Attempt(Open):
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


class TranscriptEntry(Open):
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


class AuditEntry(Open):
    """What somebody did to a run. A `refused` answer contradicted the first, and did nothing."""

    action: str | None
    step: str | None
    message: str | None
    by: str | None
    at: float
    comment: str | None
    refused: NotRequired[bool]
    data: NotRequired[Any]


class _RunBase(Open):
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


class Runs(TypedDict):
    """Runs, newest first."""

    runs: list[RunSummary]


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
