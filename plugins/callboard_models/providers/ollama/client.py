"""The client for a model on Ollama.

It uses the native API, because the OpenAI-compatible one that pydantic-ai uses can neither set the
context size nor stop the server from truncating a long prompt.
"""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2
import pydantic
from typing_extensions import override

from callboard import NotFoundError, OperationError
from callboard.middleware import ModelMessage, ModelReply
from callboard_models.errors import (
    ServerBusyError,
    UnsupportedFeatureError,
    context_overflow_error,
    error_detail,
    mentions_model,
    mentions_overflow,
)
from callboard_models.messages import ModelClient, Request, parse_arguments
from callboard_models.options import Options
from callboard_models.providers.ollama.server import (
    Capabilities,
    OllamaServer,
    UnsupportedRouteError,
)

_MIN_CONTEXT = 8192
_ANSWER_TOKENS = 4096
_BAD_TOOL_CALL = re.compile(r"pars\w+ tool call|tool call pars|XML syntax error", re.IGNORECASE)


class _Function(pydantic.BaseModel, extra="allow"):
    name: str
    arguments: Any = None


class _ToolCall(pydantic.BaseModel, extra="allow"):
    id: str = ""
    function: _Function


class _Delta(pydantic.BaseModel):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Chunk(pydantic.BaseModel):
    message: _Delta | None = None
    done: bool = True  # A server that cannot stream may not say.
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None


@dataclass
class OllamaClient(ModelClient):
    """Sizes the context window to fit each request. Falls back to `/v1` without `/api/chat`."""

    server: OllamaServer
    name: str
    capabilities: Capabilities
    options: Options
    context_sizes: MutableMapping[str, int]
    """Each model's last context size. It never shrinks, as a change reloads the model."""
    note: Callable[[str], None]
    open_compatible: Callable[[str, str, str | None], Awaitable[ModelClient]]
    """Opens a model, given the URL of an OpenAI-compatible server, its name there and a key."""
    _fallback: ModelClient | None = field(default=None, init=False)

    def __str__(self) -> str:
        return f"ollama:{self.name}"

    @property
    @override
    def endpoint(self) -> str:
        return self.server.address

    @override
    async def reply(self, request: Request, on_text: Callable[[str], None]) -> ModelReply:
        if self._fallback is None:
            try:
                return await self._chat_resizing(request, on_text)
            except NotFoundError:
                raise await self.server.missing_model_error(self.name) from None
            except UnsupportedRouteError:
                url, key = f"{self.server.url}/v1", self.server.key
                self._fallback = await self.open_compatible(url, self.name, key)
                problem = f"{self.server.address} has no /api/chat"
                self.note(f"{problem}, so its /v1 is used, where the context cannot be sized.")
        try:
            return await self._fallback.reply(request, on_text)
        except NotFoundError as error:
            if mentions_model(error.message):
                raise
            raise self.server.unsupported_route_error("/api/chat", "/v1/chat/completions") from None

    async def _chat_resizing(self, request: Request, on_text: Callable[[str], None]) -> ModelReply:
        if request.tools and not self.capabilities.uses_tools:
            raise UnsupportedFeatureError("tools")
        wanted = request.tokens + (request.max_tokens or _ANSWER_TOKENS)
        context = self._context_for(wanted)
        while True:
            try:
                return await self._chat(request, context, on_text)
            except OperationError as error:
                if request.tools and "does not support tools" in error.message:
                    raise UnsupportedFeatureError("tools") from None
                if _BAD_TOOL_CALL.search(error.message) or not mentions_overflow(error.message):
                    raise
            # The estimate was low, or the prompt is too long. A token is at least one byte, so
            # the true count cannot exceed four times the estimate.
            if context > 4 * wanted or (larger := self._context_for(2 * context)) == context:
                capped = context == self.options.max_context
                fix = ["raise max_context under [models] in callboard.toml"] * capped
                raise context_overflow_error(self, f"it has more than {context:,} tokens", *fix)
            context = larger

    def _context_for(self, tokens: int) -> int:
        rounded = 1 << (tokens - 1).bit_length()
        previous = self.context_sizes.get(self.name, _MIN_CONTEXT)
        wanted = max(rounded, previous, self.capabilities.default_context)
        ceilings = filter(None, [self.capabilities.context, self.options.max_context])
        self.context_sizes[self.name] = min([wanted, *ceilings])
        return self.context_sizes[self.name]

    async def _chat(
        self, request: Request, context: int, on_text: Callable[[str], None]
    ) -> ModelReply:
        body, chunk = self._body(request, context), _Chunk(done=False)
        deltas: list[_Delta] = []
        async with self.server.request("/api/chat", body, self.options.timeout) as response:
            async for value in _chunks(response):
                chunk = self._parse_chunk(value)
                if delta := chunk.message:
                    deltas.append(delta)
                    if delta.content:
                        on_text(delta.content)
        if not chunk.done:
            raise OperationError(f"{self} broke off its answer.", fix="See Ollama's log.")
        if chunk.done_reason == "length" and chunk.eval_count != request.max_tokens:
            self._context_for(2 * context)  # It was full, so make room for the next request.
        return _to_reply(deltas, chunk)

    def _parse_chunk(self, value: Any) -> _Chunk:
        if isinstance(value, dict) and value.get("error"):
            detail = error_detail(str(value["error"]))
            if _BAD_TOOL_CALL.search(detail):  # The next reply may well parse.
                message = f"{self} wrote a tool call that Ollama cannot read: {detail}."
                raise ServerBusyError(message, fix="Use a stronger model.")
            raise OperationError(f"{self} failed: {detail}.")
        if isinstance(value, dict) and not value.keys().isdisjoint(("message", "done")):
            with suppress(pydantic.ValidationError):
                return _Chunk.model_validate(value)
        raise self.server.unsupported_route_error("/api/chat")

    def _body(self, request: Request, context: int) -> dict[str, Any]:
        options = {
            "num_ctx": context,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
        }
        functions = [
            {"name": t.name, "description": t.description, "parameters": dict(t.parameters)}
            for t in request.tools
        ]
        system = [{"role": "system", "content": request.instructions}] * bool(request.instructions)
        messages = [_to_ollama(m, request.raw.get(i)) for i, m in enumerate(request.messages)]
        return {
            "model": self.name,
            "messages": [*system, *messages],
            "tools": [{"type": "function", "function": each} for each in functions],
            "options": {key: value for key, value in options.items() if value is not None},
            # Without these, Ollama silently drops the start of a prompt that does not fit.
            "truncate": False,
            "shift": False,
            **({"format": dict(request.schema)} if request.schema else {}),
        }


async def _chunks(response: httpx2.Response) -> AsyncIterator[Any]:
    """Yield the JSON value on each line, or the single value of a pretty-printed body."""
    lines = (line async for line in response.aiter_lines() if line.strip())
    async for line in lines:
        if not line.rstrip().endswith("}"):
            yield json.loads(line + "".join([each async for each in lines]))
        else:
            yield json.loads(line)


def _to_ollama(message: ModelMessage, raw: Any) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message["role"], "content": message["content"]}
    if message["role"] == "tool":
        sent |= {"tool_name": message.get("name"), "tool_call_id": message.get("tool_call_id")}
    for call in message.get("tool_calls", ()):
        function = {"name": call["name"], "arguments": parse_arguments(call["arguments"]) or {}}
        sent.setdefault("tool_calls", []).append({"id": call["id"], "function": function})
    return sent | raw if isinstance(raw, dict) else sent


def _to_reply(deltas: list[_Delta], last: _Chunk) -> ModelReply:
    calls = [call for delta in deltas for call in delta.tool_calls or ()]
    raw: dict[str, Any] = {}
    if thinking := "".join(delta.thinking or "" for delta in deltas):
        raw["thinking"] = thinking
    if any(each.model_extra or {*(each.function.model_extra or ())} - {"index"} for each in calls):
        raw["tool_calls"] = [each.model_dump(exclude_unset=True) for each in calls]  # Signatures.
    return ModelReply(
        "".join(delta.content or "" for delta in deltas),
        [
            {"id": each.id, "name": each.function.name, "arguments": each.function.arguments or {}}
            for each in calls
        ],
        {"input_tokens": last.prompt_eval_count or 0, "output_tokens": last.eval_count or 0},
        truncated=last.done_reason == "length",
        raw=raw or None,
    )
