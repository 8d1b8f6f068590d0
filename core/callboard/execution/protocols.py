"""How an agent reaches a model, tools and memory. Plugins supply each as a `Service`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict, Unpack

if TYPE_CHECKING:
    from callboard.execution.context import Context


@dataclass(frozen=True)
class Tool:
    """Something that a model may call."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """The JSON Schema of its arguments."""
    call: Callable[[dict[str, Any]], Awaitable[str]]
    """Gives a text for the model, or raises a `CallboardError` that the model is told of."""


class Toolbox(Protocol):
    """The service `tools`."""

    def open(self, context: Context) -> AbstractAsyncContextManager[Sequence[Tool]]:
        """Lend the tools that the running agent may use. Its MCP servers stop on leaving."""


class Message(TypedDict):
    """An earlier turn of a conversation."""

    role: Literal["user", "assistant"]
    content: str


class Asking(TypedDict, total=False):
    """What may go with a prompt. The model and the temperature are by default the agent's."""

    instructions: str | None
    schema: Mapping[str, Any] | None
    """A JSON Schema. With one, the answer is a value that fits it, rather than a text."""
    tools: Sequence[Tool]
    history: Sequence[Message]
    model: str | None
    temperature: float | None
    max_tokens: int | None
    base_url: str | None
    """The address of an OpenAI-compatible server that a file names, which takes trust."""


class Model(Protocol):
    """The service `models`."""

    @property
    def configured(self) -> bool:
        """Whether the user has named a model, in the settings or with `--model`."""

    async def ask(self, context: Context, prompt: str, **options: Unpack[Asking]) -> Any:
        """Return the model's answer, with its tokens counted against the step and the run."""


@dataclass(frozen=True)
class Recollection:
    """One thing remembered. `created` is in seconds since the epoch."""

    id: str
    namespace: str
    text: str
    metadata: Mapping[str, Any]
    created: float


class Memory(Protocol):
    """The service `memory`: a project's texts, kept across runs."""

    def add(
        self,
        namespace: str,
        text: str,
        *,
        metadata: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> Recollection:
        """Remember a text. One with the same `key` is replaced, so a rerun adds no second."""

    def search(self, namespace: str, query: str = "", *, limit: int = 10) -> list[Recollection]:
        """Return the best matches, or with no query the newest."""

    def forget(self, namespace: str, id: str | None = None) -> int:
        """Delete one text or a whole namespace, and return how many went."""
