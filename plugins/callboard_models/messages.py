"""One request as a provider gets it, and the protocol of a model client."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from callboard import Tool
from callboard.middleware import ModelMessage, ModelReply
from callboard_contracts.token_budget import estimate_tokens


@dataclass(frozen=True)
class Request:
    """A `ModelCall` as middleware has left it. With `schema`, structured output is asked for."""

    instructions: str | None
    messages: Sequence[ModelMessage]
    tools: Sequence[Tool] = ()
    schema: Mapping[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    raw: Mapping[int, Any] = field(default_factory=dict)
    """This model's own form of its earlier replies, by their index in `messages`."""

    @property
    def texts(self) -> list[str]:
        """The instructions, and the text of each message."""
        return [self.instructions or "", *(message["content"] for message in self.messages)]

    @cached_property
    def tokens(self) -> int:
        """An estimate of the prompt's tokens, which errs on the high side."""
        calls = (call for message in self.messages for call in message.get("tool_calls", ()))
        return estimate_tokens(
            *self.texts,
            *(json.dumps(call["arguments"]) for call in calls),
            *(tool.description + json.dumps(dict(tool.parameters)) for tool in self.tools),
        )


def parse_arguments(arguments: Any) -> dict[str, Any] | None:
    """Return the arguments of a tool call, which may be JSON text, or None if not an object."""
    try:
        value = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


class ModelClient(Protocol):
    """A client for one model. `str(client)` is the model's name."""

    @property
    def endpoint(self) -> str:
        """What its requests share a rate limit with: the server's address, or the provider."""

    async def reply(self, request: Request, on_text: Callable[[str], None]) -> ModelReply:
        """Send one request, and call `on_text` with each piece of text as it arrives."""
