"""Sends a model request that has passed the middleware: timeouts, usage and the token budget."""

from __future__ import annotations

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import uuid4

from callboard import CallboardError, Context, EventName, TimedOutError
from callboard.middleware import ModelCall, ModelMessage, ModelReply, ToolRequest
from callboard_contracts.token_budget import estimate_tokens
from callboard_models.clients import Clients
from callboard_models.errors import ContextOverflowError, Feature, UnsupportedFeatureError
from callboard_models.messages import ModelClient, Request, parse_arguments
from callboard_models.metering import count_unfinished, metered
from callboard_models.options import Options
from callboard_models.reasoning import AnswerStream, Reasoning
from callboard_models.shortening import shorten
from callboard_models.text_tool_calls import split_tool_calls

RawReplies = Sequence[tuple[ModelMessage, Any]]
"""Earlier replies as messages, each with its `ModelReply.raw`."""

_MIN_CHECKED_TOKENS = 2048
_TRUNCATION_RATIO = 3
"""A server that counts this many times fewer tokens than we sent has probably cut the prompt."""
_KEPT_SHARE = 0.75
"""How much of a prompt that was too long is tried next."""


@dataclass
class RequestSender:
    """Sends the requests of one `Context.ask` call."""

    context: Context
    clients: Clients
    options: Options
    note: Callable[[str], None]
    temperature: float | None
    max_tokens: int | None
    _streamed: bool = field(default=False, init=False)
    _unsupported: dict[str, set[Feature]] = field(default_factory=lambda: defaultdict(set))
    _room: dict[str, int] = field(default_factory=dict)
    """The estimated tokens that each model is sent at most, once its context has overflowed."""

    async def send(self, call: ModelCall, earlier: RawReplies) -> ModelReply:
        """Get one reply, retrying while the server is busy."""
        client = await self.clients.get(call.model)
        raw = _raw_by_index(call.messages, earlier, str(client))
        request = Request(
            call.instructions,
            call.messages,
            call.tools,
            call.schema,
            self.temperature,
            self.max_tokens,
            raw,
        )
        reply = await self._send_what_fits(client, request)
        return reply.replace(
            tool_calls=[_normalized(each) for each in reply.tool_calls],
            raw=reply.raw and {"model": str(client), "reply": reply.raw},
        )

    async def _send_what_fits(self, client: ModelClient, whole: Request) -> ModelReply:
        """Shorten tool results until the model takes the request. The journal keeps them whole."""
        model = str(client)
        request = shorten(whole, self._room[model]) if model in self._room else whole
        while True:
            if request.messages != whole.messages:
                self.note(f"Tool results were shortened to fit the context of {client}.")
            try:
                reply = await self._send_what_is_supported(client, request)
            except ContextOverflowError:
                if (shorter := shorten(whole, _less_than(request))).messages == request.messages:
                    raise
                request, self._room[model] = shorter, _less_than(request)
            else:
                if _ran_out_of_context(request, reply):
                    self._room[model] = _less_than(request)
                return reply

    async def _send_what_is_supported(self, client: ModelClient, whole: Request) -> ModelReply:
        """Leave out each feature that the model refuses, in this request and in later ones."""
        unsupported = self._unsupported[str(client)]
        while True:
            tools = () if "tools" in unsupported else whole.tools
            request = replace(
                whole,
                tools=tools,
                # A model constrained to a schema cannot call tools, so omit it while there are any.
                schema=None if tools or "schema" in unsupported else whole.schema,
                temperature=None if "temperature" in unsupported else whole.temperature,
            )
            # The budget comes first: a request that waited for it must still heed a pause.
            send = partial(self._send_in_turn, client)
            try:
                return await metered(self.context, client, request, send)
            except UnsupportedFeatureError as error:
                unsupported.add(error.feature)
                self._note_unsupported(client, error.feature)

    async def _send_in_turn(self, client: ModelClient, request: Request) -> ModelReply:
        """Wait in the endpoint's queue, and send again while the server is busy."""
        throttle, options = self.clients.connections.throttle(client.endpoint), self.options
        attempt = partial(self._send_with_timeout, client, request)
        return await throttle.run(attempt, options.retries, self._note_retry, options.concurrency)

    async def _send_with_timeout(self, client: ModelClient, request: Request) -> ModelReply:
        """Give up on a server that keeps sending and never finishes."""
        seconds = self.options.answer_timeout
        asked = (each["content"] for each in request.messages if each["role"] == "user")
        reasoning = Reasoning([request.instructions or "", *asked])
        stream = AnswerStream(self._text_emitter(), reasoning, tools=bool(request.tools))
        received: list[str] = []

        def write(text: str) -> None:
            received.append(text)
            stream.write(text)

        try:
            async with asyncio.timeout(seconds):
                reply = await client.reply(request, write)
        except (CallboardError, TimeoutError) as error:
            if received:
                count_unfinished(self.context, client, request, "".join(received))
            if isinstance(error, CallboardError):
                raise
            fix = "If it is only slow, raise answer_timeout under [models] in callboard.toml."
            message = f"{client} did not finish its answer within {seconds:,} s."
            raise TimedOutError(message, fix=fix) from None
        # Reasoning and calls are paid for too, so count before they are taken out of the text.
        reply = self._with_usage(client, request, reply)
        reply = _with_text_calls(reply.replace(text=reasoning.remove(reply.text)), request)
        stream.finish(reply.text)
        return reply

    def _note_unsupported(self, client: ModelClient, feature: Feature) -> None:
        # No note for a schema: the prompt describes it too, and the answer is validated either way.
        if feature == "tools":
            self.note(f"{client} cannot call tools, so it answers without them.")
        elif feature == "temperature":
            self.note(f"{client} does not take the agent's temperature, so it uses its own.")

    def _note_retry(self, message: str) -> None:
        """Emit a note each time, unlike `note`, which drops a repeat."""
        self.context.emit(EventName.HANDOFF_NOTE, message=message)

    def _text_emitter(self) -> Callable[[str], None]:
        """Return a callback that emits one reply's text, after a blank line if text came before."""
        gap = "\n\n" * self._streamed

        def stream(text: str) -> None:
            nonlocal gap
            self.context.emit(EventName.HANDOFF_TEXT, text=gap + text)
            gap, self._streamed = "", True

        return stream

    def _with_usage(self, client: ModelClient, request: Request, reply: ModelReply) -> ModelReply:
        sent, read = estimate_tokens(*request.texts), reply.usage["input_tokens"]
        if sent > _MIN_CHECKED_TOKENS and 0 < read < sent / _TRUNCATION_RATIO:
            self.note(
                f"{client} read {read:,} tokens of about {sent:,}, so its "
                "server may have cut the prompt. Give the model a larger context there."
            )
        # Some servers report no usage, and the budget must hold there too.
        usage = {
            **reply.usage,
            "input_tokens": read or request.tokens,
            "output_tokens": reply.usage["output_tokens"] or estimate_tokens(reply.text),
        }
        return reply.replace(usage=usage)


def _with_text_calls(reply: ModelReply, request: Request) -> ModelReply:
    """Turn the tool calls in a reply's text into real ones."""
    if reply.tool_calls or request.schema:
        return reply
    # A call of a tool that has since been taken away is no answer either.
    earlier = (call for message in request.messages for call in message.get("tool_calls", ()))
    tools: dict[str, Any] = {call["name"]: {} for call in earlier}
    text, calls = split_tool_calls(
        reply.text, tools | {t.name: t.parameters for t in request.tools}
    )
    return reply.replace(text=text, tool_calls=calls, raw=None) if calls else reply


def _less_than(request: Request) -> int:
    """Return the tokens to try next, after a request that was too long."""
    return int(request.tokens * _KEPT_SHARE)


def _ran_out_of_context(request: Request, reply: ModelReply) -> bool:
    """Guess whether a reply was cut because the prompt had left it little room."""
    written = reply.usage["output_tokens"]
    ceiling = min(request.max_tokens or math.inf, reply.usage["input_tokens"] / 8)
    return reply.truncated and written < ceiling


def _raw_by_index(
    messages: Sequence[ModelMessage], earlier: RawReplies, model: str
) -> dict[int, Any]:
    """Find the replies that `model` made itself, and that middleware has left unchanged."""
    own = [
        (m, raw["reply"])
        for m, raw in earlier
        if isinstance(raw, dict) and raw.get("model") == model
    ]
    found = {}
    for index, message in enumerate(messages):
        if match := next((each for each in own if each[0] == message), None):
            own.remove(match)
            found[index] = match[1]
    return found


def _normalized(call: ToolRequest) -> ToolRequest:
    """Give a call an id and parsed arguments, so that middleware sees one form from any model."""
    parsed = parse_arguments(call["arguments"])
    return {
        "id": call["id"] or f"call_{uuid4().hex[:12]}",
        "name": call["name"],
        "arguments": call["arguments"] if parsed is None else parsed,
    }
