"""Services: objects that one plugin provides and any agent or plugin can use.

A `ServiceKey` names a service and carries its type, so `context.service(WEB_SEARCH)` is a
`WebSearch` to a type checker. The keys here are those of the services that ship with Callboard.
"""

from __future__ import annotations

import builtins
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypedDict, TypeVar, Unpack

if TYPE_CHECKING:
    from callboard.agents.context import Context
    from callboard.agents.grants import Grant
    from callboard.board import Callboard
    from callboard.catalog.agent import Agent
    from callboard.environment import Environment
    from callboard.programs import Sink

__all__ = [
    "CONVERSATIONS",
    "MEMORY",
    "MODELS",
    "MODEL_LOOKUP",
    "SANDBOX",
    "TOOLS",
    "WEB_SEARCH",
    "Conversations",
    "ModelLookup",
    "ResolvedModel",
    "Sandbox",
    "SearchResult",
    "ServiceKey",
    "WebSearch",
]

T = TypeVar("T")


class ServiceKey(str, Generic[T]):
    """The name of a service, with its type: `TICKETS = ServiceKey[Tickets]("tickets")`."""

    __slots__ = ()


@dataclass(frozen=True)
class Service:
    """An object that a board's agents share. It is created on first use.

    Attributes:
        name: Its `ServiceKey`, or a plain string.
        create: A function or class that takes the `Environment`, or its import string. If the
            object has a `close` method, sync or async, the board calls it on closing. If it has
            a `for_context` method, an agent gets what that returns for its `Context` instead.
    """

    name: str
    create: Callable[[Environment], Any] | str


@dataclass(frozen=True)
class Tool:
    """A function that a model may call.

    Attributes:
        name: What the model calls it.
        description: What the model is told about it.
        parameters: The JSON Schema of its arguments.
        call: Takes the arguments and returns text for the model. If it raises a
            `CallboardError`, the model is told the message and may try again.
        aliases: Other names that models use for its parameters, each with the real name.
    """

    name: str
    description: str
    parameters: Mapping[str, Any]
    call: Callable[[dict[str, Any]], Awaitable[str]]
    aliases: Mapping[str, str] = field(default_factory=dict)


class Toolbox(Protocol):
    """Provides the tools of a running agent."""

    def open(self, context: Context) -> AbstractAsyncContextManager[Sequence[Tool]]:
        """Return a context manager of the agent's tools. Its MCP servers stop on exit."""


class Sandbox(Protocol):
    """Runs programs that can do no more than a running agent may."""

    async def run(
        self,
        context: Context,
        command: Sequence[str] | str,
        output: Sink,
        errors: Sink | None = None,
        *,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        read: Sequence[Path] = (),
        write: Sequence[Path] = (),
    ) -> int:
        """Do what `run_program` does, in a sandbox. `context.grant.sandbox` says if one is wanted.

        Args:
            context: The agent whose rights the program gets.
            command: The program and its arguments, or one string for the shell to run.
            output: Called with each chunk of stdout.
            errors: Called with each chunk of stderr. By default, stderr goes to `output`.
            cwd: The working folder.
            env: Its variables. By default `Environment.command_variables`.
            read: Other files and folders that it needs to read, such as its own script.
            write: Temporary folders of yours, which it may write whatever the agent's rights.

        Returns:
            The exit status.

        Raises:
            OperationError: No sandbox can start on this machine, so nothing was run.
            OSError: The program could not be started.
        """


class Message(TypedDict):
    """An earlier turn of a conversation."""

    role: Literal["user", "assistant"]
    content: str


class PromptOptions(TypedDict, total=False):
    """`AskOptions` without `schema`, whose type decides what `Context.ask` returns."""

    instructions: str | None
    tools: Sequence[Tool | Callable[..., Any]]
    history: Sequence[Message]
    model: str | None
    temperature: float | None
    max_tokens: int | None
    base_url: str | None


class AskOptions(PromptOptions, total=False):
    """The keyword arguments of `Context.ask`.

    Attributes:
        instructions: The system prompt.
        schema: A JSON Schema. With one, the answer is a value that fits it instead of text.
        tools: What the model may call before it answers: `Tool`s, or functions that have `@tool`.
            The model service gets only `Tool`s.
        history: Earlier turns of the conversation, oldest first.
        model: The model to use. By default the agent's.
        temperature: By default the agent's.
        max_tokens: The most tokens that one reply may have.
        base_url: The address of an OpenAI-compatible server. One that a project's file names
            needs the user's trust.
    """

    schema: Mapping[str, Any] | None


class Model(Protocol):
    """Sends prompts to language models."""

    @property
    def configured(self) -> bool:
        """Whether the user has named a model, in the settings or with `--model`."""

    async def ask(self, context: Context, prompt: str, **options: Unpack[AskOptions]) -> Any:
        """Return the model's answer, and count its tokens against the step and the run."""

    async def status(self) -> dict[str, Any]:
        """Describe the model server, its models and the default model, as JSON values.

        Returns:
            `server`, `models`, `default`, `notes` and `error`. A problem is reported in an
            `error` key, never raised.
        """


class ResolvedModel(TypedDict):
    """The model that would answer, as `provider:name`. If there is none, `notes` say why."""

    name: str | None
    notes: list[str]


class ModelLookup(Protocol):
    """Says which model would answer for an agent, without sending it anything."""

    async def model_for(self, agent: Agent) -> ResolvedModel | None:
        """Return the agent's model as a run would resolve it now, or None if it asks no model."""


@dataclass(frozen=True)
class MemoryEntry:
    """One remembered text. `created` is in seconds since the epoch."""

    id: str
    namespace: str
    text: str
    metadata: Mapping[str, Any]
    created: float


class Memory(Protocol):
    """Keeps a project's texts across runs."""

    def add(
        self,
        namespace: str,
        text: str,
        *,
        metadata: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> MemoryEntry:
        """Remember a text.

        Args:
            namespace: The group to keep it in. Searches look in one namespace.
            text: What to remember.
            metadata: JSON values to keep with it.
            key: Replaces the entry with the same key, so that a retry adds no duplicate.
        """

    def search(self, namespace: str, query: str = "", *, limit: int = 10) -> list[MemoryEntry]:
        """Return the best matches for `query`, or the newest entries if it is empty."""

    def forget(self, namespace: str, id: str | None = None) -> int:
        """Delete one entry, or without `id` the whole namespace. Returns how many were deleted."""


class SearchResult(TypedDict):
    """One page that a web search found."""

    title: str
    url: str
    snippet: str


class WebSearch(Protocol):
    """Searches the web."""

    async def search(self, context: Context, query: str, *, limit: int = 5) -> list[SearchResult]:
        """Return the best pages for `query`.

        Raises:
            PermissionDeniedError: The agent lacks the `net` right.
            OperationError: The search engine failed.
        """


class Conversations(Protocol):
    """Keeps a project's conversations, in which each message is answered by a run of its own."""

    history_turns: int
    """How many earlier messages, each with its reply, an agent is given."""

    def list(self, *, limit: int = 50, offset: int = 0) -> builtins.list[dict[str, Any]]:
        """Return `{id, title, agent, turns, created, updated}` for each, newest first."""

    def get(self, id: str) -> dict[str, Any]:
        """Return what `list` gives for one conversation, with its `messages`.

        Raises:
            NotFoundError: There is no such conversation.
        """

    def delete(self, id: str) -> None:
        """Delete a conversation. Its runs stay until they are pruned."""

    async def send(
        self,
        board: Callboard,
        message: str,
        *,
        conversation: str | None = None,
        agent: str | None = None,
        context: str | None = "external",
        tags: Iterable[str] = (),
        grant: Grant | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        judge: bool | None = None,
    ) -> dict[str, Any]:
        """Have an agent answer a message.

        Args:
            board: The board that selects and runs the agent.
            message: What the user said. It is kept as `start` middleware leaves it.
            conversation: The id of the conversation to continue. By default a new one starts.
            agent: The agent that must answer. By default the conversation's chosen agent, or
                else one is selected.
            context: The audience to select for. It does not bind a named `agent`.
            tags: Tags that a selected agent must have.
            grant: What the run may touch. By default the board's grant.
            run_id: Makes the call idempotent: the same id and message give the same reply.
            metadata: Labels for this message's run, over the board's own.
            judge: Have a model pick among the best candidates. By default `[task] judge`.

        Returns:
            `{conversation, agent, fallback, reply, run_id}`.

        Raises:
            CallboardError: Middleware refused the message, which is then not stored. Or its run
                failed, was stopped or is waiting, and the message stays in the conversation.
        """

    def recall(self, agent: Agent, said: Sequence[tuple[str, str]]) -> dict[str, Any] | None:
        """Return the input that gives an agent the latest of `said`, pairs of message and reply.

        The result is None for an agent whose input schema has no `history`.
        """


MODELS = ServiceKey[Model]("models")
MODEL_LOOKUP = ServiceKey[ModelLookup]("callboard.model-lookup")
TOOLS = ServiceKey[Toolbox]("tools")
SANDBOX = ServiceKey[Sandbox]("callboard.sandbox")
MEMORY = ServiceKey[Memory]("memory")
WEB_SEARCH = ServiceKey[WebSearch]("web-search")
CONVERSATIONS = ServiceKey[Conversations]("conversations")
