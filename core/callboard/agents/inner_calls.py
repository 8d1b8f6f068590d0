"""Makes an agent's model and tool calls.

Each call is first looked up in the step's journal. If it has no record, it passes through the
middleware to the model or the tool, and its result is recorded before the agent gets it.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from callboard.agents.step_journal import CallFrame, digest_of
from callboard.errors import CallboardError, Failure, PermissionDeniedError, RunLimitError
from callboard.events import EventName
from callboard.journal.values import storable, well_formed
from callboard.middleware import ModelCall, ModelReply, Proceed, ToolCall
from callboard.names import redact_keys
from callboard.services import Tool

if TYPE_CHECKING:
    from callboard.agents.invocation import Invocation
    from callboard.agents.middleware_stack import Layers

_LAST_REPLY: ContextVar[Mapping[str, Any] | None] = ContextVar("last_reply", default=None)
"""The record of the latest model call in this task."""


async def call_model(
    invocation: Invocation,
    call: ModelCall,
    send: Proceed[ModelCall, ModelReply],
    choose_model: Callable[[], Awaitable[str]] | None,
) -> ModelReply:
    """Make one request to a model, or replay its reply. What `send` was billed for is counted."""

    async def work(frame: CallFrame) -> dict[str, Any]:

        async def counted(call: ModelCall) -> ModelReply:
            if "usage" not in frame.call.data:  # Otherwise it names the model that was paid.
                frame.call.data["model"] = call.model
            reply = await send(call)
            invocation.count_usage(reply.usage, reply.model or call.model, reply.cost)
            return reply

        chosen = call.replace(model=await choose_model()) if choose_model else call
        frame.call.data["model"] = chosen.model
        layers = invocation.run.middleware.model
        reply = await (_through_middleware(layers, chosen, counted) if layers else counted(chosen))
        fields = {"result": reply.text, "tool_calls": reply.tool_calls, "raw": reply.raw}
        stored: dict[str, Any] = storable(well_formed(fields), "The model's reply")
        return stored | {"truncated": reply.truncated}

    # Not the model or the tools: a run that is resumed with other options keeps what it has done.
    digest = digest_of("model", _conversation(call), call.schema)
    _LAST_REPLY.set(record := await invocation.recorded("model", digest, work))
    data = storable(record, "The reply")
    details = {
        name: data[name] for name in ("tool_calls", "usage", "truncated", "raw") if data.get(name)
    }
    return ModelReply(data["result"], model=data.get("model"), cost=data.get("cost"), **details)


async def _through_middleware(
    layers: Layers[ModelCall, ModelReply], call: ModelCall, send: Proceed[ModelCall, ModelReply]
) -> ModelReply:
    """Pass middleware a copy of a call, so that a change in place reaches no later request."""
    unchanged: list[object] = []

    async def noted(call: ModelCall) -> ModelReply:
        reply = await send(call)
        unchanged.append(deepcopy((reply.text, reply.tool_calls)))
        return reply

    messages, schema = deepcopy((call.messages, call.schema))
    copy = call.replace(messages=messages, tools=[*call.tools], schema=schema)
    reply = await layers.wrap(copy, noted)
    # `raw` would hold what middleware has taken out.
    return reply if (reply.text, reply.tool_calls) in unchanged else reply.replace(raw=None)


async def call_tool(
    invocation: Invocation, tool: Tool, arguments: Mapping[str, Any]
) -> tuple[str, CallboardError | None]:
    """Call a tool, or replay its result. Returns the text, and any error that it reports."""
    # A tool from `Context.tools` comes here by itself, and must not be recorded twice.
    function = tool.call.tool.call if isinstance(tool.call, _RecordedCall) else tool.call
    reply_id = _reply_that_asked_for(tool.name, arguments)
    # Before the middleware, so that no other spelling of an argument gets past a guard.
    arguments = {tool.aliases.get(name, name): value for name, value in arguments.items()}
    errors: dict[str, CallboardError] = {}

    def reported(error: CallboardError) -> str:
        error.message = redact_keys(error.message)
        text: str = well_formed(f"Error: {error}")
        errors[text] = error
        return text

    async def work(frame: CallFrame) -> dict[str, Any]:
        async def perform(call: ToolCall) -> str:
            sent = well_formed(dict(call.arguments))
            frame.call.data["arguments"] = storable(sent, f"The arguments of {tool.name}")
            invocation.context.emit(EventName.HANDOFF_TOOL, tool=tool.name)
            try:
                return redact_keys(await function(dict(call.arguments)))
            except RunLimitError:
                raise
            except CallboardError as error:
                return reported(error)

        frame.call.data.pop("arguments", None)  # Until the middleware has passed them on.
        try:
            call = ToolCall(tool.name, arguments, invocation.context)
            text = await invocation.run.middleware.tool.wrap(call, perform)
        except PermissionDeniedError as error:
            text = reported(error)
        text = storable(well_formed(text), f"The result of {tool.name}", invocation.run.limits)
        if (failure := errors.get(text)) is None:
            return {"result": text}
        return {"result": text, "status": "failed", "error": Failure.of(failure).to_json()}

    digest = digest_of("tool", tool.name, well_formed(arguments), reply_id)
    data = await invocation.recorded("tool", digest, work, name=tool.name)
    if not data.get("error"):
        return data["result"], None
    return data["result"], errors.get(data["result"]) or Failure(**data["error"]).to_error()


def _conversation(call: ModelCall) -> Any:
    """Return the instructions and the messages, mended only if JSON cannot hold them."""
    conversation = [call.instructions, call.messages]
    try:
        to_json(conversation)  # Many times quicker than going through them in Python.
    except ValueError:
        return well_formed(conversation)
    return conversation


def _reply_that_asked_for(name: str, arguments: Mapping[str, Any]) -> str | None:
    """Return the id of the reply that asked for a tool call, to tell it from an equal call."""
    reply = _LAST_REPLY.get() or {}
    asked = ((each["name"], each["arguments"]) for each in reply.get("tool_calls", ()))
    return reply["id"] if (name, arguments) in asked else None


@asynccontextmanager
async def recording_calls(
    invocation: Invocation, opening: AbstractAsyncContextManager[Sequence[Tool]]
) -> AsyncIterator[Sequence[Tool]]:
    """Open tools whose `call` goes through `call_tool`, for agents that call tools themselves."""
    async with opening as tools:
        yield [replace(tool, call=_RecordedCall(invocation, tool)) for tool in tools]


@dataclass(frozen=True)
class _RecordedCall:
    invocation: Invocation
    tool: Tool

    async def __call__(self, arguments: dict[str, Any]) -> str:
        text, error = await call_tool(self.invocation, self.tool, arguments)
        if error:
            raise error
        return text
