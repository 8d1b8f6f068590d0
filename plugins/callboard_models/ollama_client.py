"""A model on Ollama, through its own API.

Its OpenAI-compatible API, which pydantic-ai uses, can neither size the context nor keep the
server from cutting a long prompt.
"""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Callable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
import pydantic

from callboard import NotFoundError, OperationError
from callboard_models.endpoints import Endpoint
from callboard_models.exchange import (
    Call,
    Client,
    Reply,
    Request,
    Result,
    Said,
    Turn,
    UnsupportedError,
)
from callboard_models.failures import blames_the_model, brief, too_long
from callboard_models.ollama import Abilities, Ollama, UnspokenError
from callboard_models.options import Options

_LEAST_CONTEXT = 8192
_ROOM_TO_ANSWER = 4096
_OVERFLOW = "exceeds the context length"


class _Function(pydantic.BaseModel, extra="allow"):
    name: str
    arguments: Any = None


class _ToolCall(pydantic.BaseModel, extra="allow"):
    id: str = ""
    function: _Function


class _Piece(pydantic.BaseModel):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Chunk(pydantic.BaseModel):
    message: _Piece | None = None
    done: bool = True  # A server that cannot stream may not say.
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None


@dataclass
class OllamaClient:
    """Asks for as much context as the conversation takes."""

    server: Ollama
    name: str
    abilities: Abilities
    options: Options
    contexts: MutableMapping[str, int]
    """The context that each model has had. It never shrinks, as a change reloads the model."""
    note: Callable[[str], None]
    _stand_in: Client | None = field(default=None, init=False)

    def __str__(self) -> str:
        return f"ollama:{self.name}"

    async def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Send one request, and pass on its text as it arrives."""
        if self._stand_in is None:
            try:
                return await self._fitted(request, on_text)
            except NotFoundError:
                raise await self.server.no_model(self.name) from None
            except UnspokenError:
                endpoint = Endpoint.keyless(f"{self.server.url}/v1")
                self._stand_in = await endpoint.client(
                    self.name, self.options.timeout, self.server.environment
                )
                lack = f"{self.server.address} has no /api/chat"
                self.note(f"{lack}, so its /v1 is used, where the context cannot be sized.")
        try:
            return await self._stand_in.reply(request, on_text)
        except NotFoundError as error:
            if blames_the_model(error.message):
                raise
            raise self.server.unspoken("/api/chat", "/v1/chat/completions") from None

    async def _fitted(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        if request.tools and not self.abilities.uses_tools:
            raise UnsupportedError("tools")
        wanted = request.estimate() + (request.max_tokens or _ROOM_TO_ANSWER)
        context = self._context_for(wanted)
        while True:
            try:
                return await self._chat(request, context, on_text)
            except OperationError as error:
                if request.tools and "does not support tools" in error.message:
                    raise UnsupportedError("tools") from None
                if _OVERFLOW not in error.message:
                    raise
            # The estimate fell short, or the prompt is too long. No token is less than a byte.
            if context > 4 * wanted or (larger := self._context_for(2 * context)) == context:
                capped = context == self.options.max_context
                fix = ["raise max_context under [models] in callboard.toml"] * capped
                raise too_long(self, f"it has more than {context:,} tokens", *fix)
            context = larger

    def _context_for(self, tokens: int) -> int:
        rounded = 1 << (tokens - 1).bit_length()
        so_far = self.contexts.get(self.name, _LEAST_CONTEXT)
        wanted = max(rounded, so_far, self.abilities.usual_context)
        ceilings = filter(None, [self.abilities.context, self.options.max_context])
        self.contexts[self.name] = min([wanted, *ceilings])
        return self.contexts[self.name]

    async def _chat(self, request: Request, context: int, on_text: Callable[[str], None]) -> Reply:
        body, chunk = self._body(request, context), _Chunk(done=False)
        pieces: list[_Piece] = []
        async with self.server.request("/api/chat", body, self.options.timeout) as response:
            async for value in _chunks(response):
                chunk = self._read(value)
                if piece := chunk.message:
                    pieces.append(piece)
                    if piece.content:
                        on_text(piece.content)
        if not chunk.done:
            raise OperationError(f"{self} broke off its answer.", fix="See Ollama's log.")
        return _reply(pieces, chunk)

    def _read(self, value: Any) -> _Chunk:
        if isinstance(value, dict) and value.get("error"):
            raise OperationError(f"{self} failed: {brief(str(value['error']))}.")
        if isinstance(value, dict) and not value.keys().isdisjoint(("message", "done")):
            with suppress(pydantic.ValidationError):
                return _Chunk.model_validate(value)
        raise self.server.unspoken("/api/chat")

    def _body(self, request: Request, context: int) -> dict[str, Any]:
        options = {
            "num_ctx": context,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
        }
        functions = [
            {
                "name": tool.name,
                "description": tool.description,
                "parameters": dict(tool.parameters),
            }
            for tool in request.tools
        ]
        return {
            "model": self.name,
            "messages": [_message(turn) for turn in request.turns],
            "tools": [{"type": "function", "function": each} for each in functions],
            "options": {key: value for key, value in options.items() if value is not None},
            # Without these, Ollama drops the start of what does not fit, and says nothing.
            "truncate": False,
            "shift": False,
            **({"format": dict(request.schema)} if request.schema else {}),
        }


async def _chunks(response: httpx.Response) -> AsyncIterator[Any]:
    """Yield a value for each line, or the one value of a body that is spread over many."""
    lines = (line async for line in response.aiter_lines() if line.strip())
    async for line in lines:
        if not line.rstrip().endswith("}"):
            yield json.loads(line + "".join([each async for each in lines]))
        else:
            yield json.loads(line)


def _message(turn: Turn) -> Any:
    match turn:
        case Said(role, text):
            return {"role": role, "content": text}
        case Result(call, text):
            return {
                "role": "tool",
                "content": text,
                "tool_name": call.name,
                "tool_call_id": call.id,
            }
    return turn.original


def _reply(pieces: list[_Piece], last: _Chunk) -> Reply:
    text = "".join(piece.content or "" for piece in pieces)
    calls = [call for piece in pieces for call in piece.tool_calls or ()]
    return Reply(
        text,
        [Call(each.id, each.function.name, each.function.arguments or {}) for each in calls],
        input_tokens=last.prompt_eval_count or 0,
        output_tokens=last.eval_count or 0,
        cut_short=last.done_reason == "length",
        original={
            "role": "assistant",
            "content": text,
            "thinking": "".join(piece.thinking or "" for piece in pieces),
            "tool_calls": [each.model_dump(exclude_unset=True) for each in calls],
        },
    )
