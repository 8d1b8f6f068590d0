"""The runner `model`, for every agent that is defined by a prompt."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from callboard import Context, OperationError, TimedOutError, Tool, ValidationError
from callboard_models import traits
from callboard_models.needs import variable_need
from callboard_models.placeholders import Filling, as_text, fill, variables_of

_NO_MESSAGE = "Do what your instructions say."
_MESSAGE_KEYS = ("prompt", "task", "message")
_APPROVED = "APPROVED"
_REFLECTION = (
    "Check the answer that you have just given against the request: is anything wrong, missing or "
    f"unclear? If not, reply with the single word {_APPROVED}. Otherwise reply with the whole "
    "corrected answer and nothing else."
)


async def run(input: Any, context: Context) -> Any:
    """Put the task and the input to the agent's model, under its instructions, with its tools."""
    seconds = traits.time_limit(context.agent)
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await _answer(input, context)
    except TimeoutError:
        if not deadline.expired():
            raise
    message = f"{context.agent.id} did not finish within its own limit of {seconds:g} s."
    raise TimedOutError(message, fix="Raise the limit in its file.")


async def _answer(input: Any, context: Context) -> Any:
    agent = context.agent
    for name in variables_of(agent) if agent.tier == "project" else ():
        await context.trust(variable_need(name, agent.path))
    values = dict(input) if isinstance(input, dict) else {}
    history = _history(values.pop("history", None))
    message = _message(context.task, values if isinstance(input, dict) else input)
    filling = Filling(context, values, context.task or message)
    prompt, instructions = message or _NO_MESSAGE, fill(agent.instructions or "", filling)
    ask = partial(context.ask, instructions=instructions, base_url=traits.base_url(agent))
    async with AsyncExitStack() as stack:
        tools = await _tools(context, stack)
        draft = await ask(prompt, history=history, tools=tools, schema=agent.output_schema)
    if not traits.reflects(agent) or agent.output_schema:
        return draft

    history += [{"role": "user", "content": prompt}, {"role": "assistant", "content": draft}]
    question = fill(traits.text(agent, "reflection_prompt") or _REFLECTION, filling)
    context.emit("handoff:text", text="\n\n")
    verdict = await ask(question, history=history, model=traits.reflection_model(agent))
    return draft if verdict.strip(" \n*`\"'.!").upper() == _APPROVED else verdict


async def _tools(context: Context, stack: AsyncExitStack) -> Sequence[Tool]:
    try:
        lending = context.tools()
    except OperationError:
        if context.agent.tools != ():
            message = f"{context.agent.id} runs without tools, as no plugin adds them."
            context.emit("handoff:note", message=message)
        return ()
    return await stack.enter_async_context(lending)


def _message(task: str | None, input: Any) -> str:
    """Join the task and the input, saying nothing twice."""
    if isinstance(input, dict):
        texts = [_entry(key, value) for key, value in input.items() if not task or value != task]
    else:
        texts = [] if input is None or input == task else [as_text(input)]
    return "\n\n".join(filter(None, [task, *texts]))


def _entry(key: str, value: Any) -> str:
    """Write one key of the input. A text goes as it is: in JSON, code is one line of escapes."""
    text = as_text(value)
    if key in _MESSAGE_KEYS and isinstance(value, str):
        return text
    return f"{key}:\n{text}" if "\n" in text else f"{key}: {text}"


def _history(turns: Any) -> list[Any]:
    def is_turn(turn: Any) -> bool:
        spoken = isinstance(turn, dict) and turn.get("role") in ("user", "assistant")
        return spoken and isinstance(turn.get("content"), str)

    if turns is not None and not (isinstance(turns, list) and all(map(is_turn, turns))):
        fix = "Give a list of {role, content}, where role is user or assistant, or use another key."
        raise ValidationError("The input's 'history' is not a conversation.", fix=fix)
    return list(turns or ())
