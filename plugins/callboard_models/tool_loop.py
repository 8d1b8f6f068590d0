"""The tool loop: asks a model, runs the tools that it calls, and repeats until it answers."""

import itertools
import json
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from callboard import CallboardError, LimitExceededError, OperationError, ValidationError
from callboard.middleware import ModelCall, ModelMessage, ModelReply, ToolRequest
from callboard_contracts.model_options import ModelOptions
from callboard_models.messages import parse_arguments
from callboard_models.requests import RequestSender

_MAX_REPAIRS = 2
_WRAP_UP = "You have used all your tool calls. Answer now with what you have, and say what is left."
_WAS_EMPTY = "Your reply was empty. Go on with the task, or give your final answer."
_WAS_CUT = "Your reply was too long, and was cut off and dropped. Send a shorter one."


class ToolLoop:
    """One `Context.ask` call.

    Each `ModelCall` follows from the prompt and the replies and tool results so far, and from
    nothing else, so that replaying those gives the same calls again.
    """

    def __init__(self, sender: RequestSender, call: ModelCall) -> None:
        self._sender = sender
        self._clients = sender.clients
        self._context = call.context
        self._call = call
        self._replies: list[tuple[ModelMessage, Any]] = []

    async def text(self, prompt: str) -> str:
        """Return the model's final answer."""
        reply = await self._run(prompt)
        if reply.truncated:
            self._sender.note(self._truncation_message(reply))
        return reply.text

    async def structured(self, prompt: str, schema: Mapping[str, Any]) -> Any:
        """Return an answer that matches `schema`, asking the model to repair one that does not."""
        # Imported late, because jsonschema is slow to import.
        from callboard_models.structured_output import OutputSchema, SchemaMismatchError

        output = OutputSchema(schema)
        instruction = "Give your final answer as JSON alone, to fit this schema:"
        prompt = f"{prompt}\n\n{instruction}\n{json.dumps(output.schema)}"
        self._call = self._call.replace(schema=output.schema)
        repairs = 0
        while True:
            reply = await self._run(prompt)
            try:
                return output.parse(reply.text)
            except SchemaMismatchError as mismatch:
                if reply.truncated or repairs == _MAX_REPAIRS:
                    raise self._mismatch_error(reply, str(mismatch)) from None
                prompt = f"That does not fit the schema: {mismatch}. Send JSON that does."
            repairs += 1
            self._call = self._call.replace(tools=())

    async def _run(self, prompt: str) -> ModelReply:
        """Run the model's tool calls in order, and return its first reply that has none."""
        self._append({"role": "user", "content": prompt})
        agent = self._context.agent
        max_turns = ModelOptions(agent).max_turns or self._sender.options.max_turns
        for turn in range(1, max_turns + 2):
            reply = await self._usable_reply()
            if not reply.tool_calls:
                return reply
            if turn > max_turns:
                break
            for call in reply.tool_calls:
                text = await self._call_tool(call)
                self._append(
                    ModelMessage(
                        role="tool", content=text, tool_call_id=call["id"], name=call["name"]
                    )
                )
            if turn == max_turns:
                self._sender.note(f"{agent.id} has used its {turn} turns, and must answer now.")
                self._append({"role": "user", "content": _WRAP_UP})
                self._call = self._call.replace(tools=())
        fix = "Raise max_turns in its file, or under [models] in callboard.toml."
        raise LimitExceededError(f"{agent.id} still calls tools after {max_turns} turns.", fix=fix)

    async def _usable_reply(self) -> ModelReply:
        """Add the next reply to the conversation, asking again if it is empty or cut."""
        for repairs in itertools.count():
            reply = await self._ask_model()
            if self._is_usable(reply):
                break
            if repairs == _MAX_REPAIRS:
                raise self._unusable_error(reply)
            self._append({"role": "user", "content": _WAS_CUT if reply.truncated else _WAS_EMPTY})
        message = ModelMessage(role="assistant", content=reply.text)
        if reply.tool_calls:
            message["tool_calls"] = deepcopy([*reply.tool_calls])
        self._append(message)
        self._replies.append((message, reply.raw))
        return reply

    def _is_usable(self, reply: ModelReply) -> bool:
        if reply.tool_calls:
            return not reply.truncated  # Half of the arguments may still parse.
        # A text may stop at the `max_tokens` that was set for it, and a schema tells what is whole.
        may_be_cut = self._sender.max_tokens or self._call.schema is not None
        return bool(reply.text.strip() and (may_be_cut or not reply.truncated))

    async def _ask_model(self) -> ModelReply:
        send = partial(self._sender.send, earlier=self._replies)
        return await self._context.call_model(self._call, send, choose_model=self._clients.choose)

    async def _call_tool(self, call: ToolRequest) -> str:
        """Make one tool call. An error is returned as text, as the model can often correct it."""
        name, tools = call["name"], {tool.name: tool for tool in self._call.tools}
        if name not in tools:
            return f"Error: there is no tool '{name}'. You have: {', '.join(tools) or 'none'}."
        if (arguments := parse_arguments(call["arguments"])) is None:
            return "Error: the arguments must be one JSON object."
        return await self._context.call_tool(tools[name], arguments)

    def _unusable_error(self, reply: ModelReply) -> CallboardError:
        if reply.truncated:
            fix = "Raise max_tokens, use a model with a larger context, or ask for less."
            return LimitExceededError(self._truncation_message(reply), fix=fix)
        # Ollama also gives an empty answer when it drops a tool call that it cannot parse.
        message = f"{self._clients} gave an empty answer, or only its reasoning, when asked again."
        return OperationError(message, fix="Try again, or use a stronger model.")

    def _mismatch_error(self, reply: ModelReply, mismatch: str) -> CallboardError:
        if reply.truncated:
            return self._unusable_error(reply)
        message = f"The answer of {self._clients} does not fit the schema: {mismatch}."
        error = ValidationError(message, fix="Use a stronger model, or a simpler schema.")
        error.retryable = True
        return error

    def _truncation_message(self, reply: ModelReply) -> str:
        tokens = reply.usage.get("output_tokens", 0)
        where = "in a tool call" if reply.tool_calls else "mid-answer"
        where = where if reply.tool_calls or reply.text.strip() else "before it began to answer"
        return f"{self._clients} was stopped after {tokens:,} tokens, {where}."

    def _append(self, message: ModelMessage) -> None:
        self._call = self._call.replace(messages=[*self._call.messages, message])
