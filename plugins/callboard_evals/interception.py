"""The model middleware of an eval, which watches, records or replays the calls of each trial."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any, NoReturn
from uuid import uuid4

from callboard import Middleware, ModelProvider, ValidationError, hookimpl
from callboard.middleware import ModelCall, ModelReply, Proceed, ToolRequest
from callboard_evals.differences import explain
from callboard_evals.recordings import Call, Message, Prompt, RecordedRun, Reply
from callboard_evals.scrubbing import Scrubber

REPLAY_MODEL = "replay:recording"
"""Stands in for every model in a replay, since choosing a real one may need its server."""
_INNERMOST = 1_000_000
"""So that a recording holds what a model was really sent, and a replay tests other middleware."""


class Watcher:
    """Passes on the model calls of one trial, and notes which tools they offer."""

    def __init__(self) -> None:
        self.offered: set[str] = set()

    async def answer(self, call: ModelCall, proceed: Proceed[ModelCall, ModelReply]) -> ModelReply:
        """Return the reply to a call."""
        return await proceed(call)


class Recorder(Watcher):
    """Keeps each request and its reply.

    Attributes:
        masked_reply: Whether a reply held a secret, so that its replay will differ from it.
    """

    def __init__(self, built_in_tools: Collection[str]) -> None:
        super().__init__()
        self.masked_reply = False
        self._built_in_tools = built_in_tools
        self._calls: dict[str, list[Call]] = {}

    @property
    def calls(self) -> list[Call]:
        """The calls by run and step, which is an order that parallel steps do not disturb."""
        return [c for run in self._calls.values() for c in sorted(run, key=lambda c: c.step)]

    async def answer(self, call: ModelCall, proceed: Proceed[ModelCall, ModelReply]) -> ModelReply:
        """Ask the model, and keep its reply."""
        scrubber = Scrubber(call.context)
        prompt, messages = _request(call, scrubber, self._built_in_tools)
        reply = await proceed(call)
        said = scrubber.portable({"text": reply.text, "tool_calls": _uses(reply.tool_calls)})
        masked = scrubber.masked(said)
        self.masked_reply |= masked != said
        model = reply.model or call.model
        kept = Reply(**masked, truncated=reply.truncated, model=model, cost=reply.cost)
        recorded = Call(step=_step(call), prompt=prompt, messages=messages, reply=kept)
        self._calls.setdefault(call.context.run_id, []).append(recorded)
        return reply


class Replayer(Watcher):
    """Answers each request with the reply that was recorded for an equal one.

    Attributes:
        mismatch: Why a request had no reply. It is kept here, as an error policy may hide it.
        costs: What the replies so far cost when they were recorded, by the id of their new run.
            The runs do not count it, since nothing is spent.
    """

    def __init__(self, recorded: RecordedRun, built_in_tools: Collection[str]) -> None:
        super().__init__()
        self.recorded = recorded
        self.mismatch: str | None = None
        self.costs: dict[str, list[float | None]] = {}
        self._built_in_tools = built_in_tools
        self._unused = [*recorded.calls]

    async def answer(self, call: ModelCall, proceed: Proceed[ModelCall, ModelReply]) -> ModelReply:
        """Return the recorded reply, and never proceed."""
        scrubber = Scrubber(call.context)
        prompt, messages = _request(call, scrubber, self._built_in_tools)
        equal = [
            each for each in self._unused if (each.prompt, each.messages) == (prompt, messages)
        ]
        if not equal:
            self.mismatch = self.mismatch or explain(prompt, messages, self._unused)
            raise ValidationError(self.mismatch)
        self._unused.remove(found := min(equal, key=lambda each: each.step != _step(call)))
        self.costs.setdefault(call.context.run_id, []).append(found.reply.cost)
        reply = scrubber.localized(found.reply.model_dump())
        uses: Any = [{"id": f"call_{uuid4().hex[:12]}", **each} for each in reply["tool_calls"]]
        return ModelReply(reply["text"], uses, truncated=reply["truncated"], model=reply["model"])


class Interceptor:
    """The plugin that hands each model call to the watcher of its run.

    Attributes:
        watchers: The watcher for each run's id.
    """

    def __init__(self) -> None:
        self.watchers: dict[str, Watcher] = {}

    @hookimpl
    def callboard_middleware(self) -> list[Middleware]:
        """Add the middleware."""
        return [Middleware("eval-session", model=self._model, order=_INNERMOST, streaming=True)]

    @hookimpl
    def callboard_model_providers(self) -> list[ModelProvider]:
        """Add the provider of `REPLAY_MODEL`."""
        return [ModelProvider(REPLAY_MODEL.partition(":")[0], _refuse, local=True)]

    async def _model(self, call: ModelCall, proceed: Proceed[ModelCall, ModelReply]) -> ModelReply:
        watcher = self.watchers.get(call.context.run_id) or Watcher()
        watcher.offered.update(tool.name for tool in call.tools)
        return await watcher.answer(call, proceed)


def _refuse(name: str, environment: object) -> NoReturn:
    raise ValidationError("A replay asks no model.", fix="Run the case without --replay.")


def _request(
    call: ModelCall, scrubber: Scrubber, built_in_tools: Collection[str]
) -> tuple[Prompt, list[Message]]:
    agent = call.context.agent
    prompt = {
        "agent": agent.slug,
        "model": agent.model,
        "temperature": agent.temperature,
        "instructions": call.instructions,
        # Our own descriptions vary with the release, and with the agents in a user's home folder.
        "tools": sorted(
            tool.name if tool.name in built_in_tools else f"{tool.name}: {tool.description}"
            for tool in call.tools
        ),
        "output_schema": call.schema and dict(call.schema),
    }
    messages = [
        {"role": m["role"], "content": m["content"], "tool_calls": _uses(m.get("tool_calls", ()))}
        for m in call.messages
    ]
    prompt, messages = scrubber.masked(scrubber.portable([prompt, messages]))
    return Prompt.model_validate(prompt), [*map(Message.model_validate, messages)]


def _uses(requests: Iterable[ToolRequest]) -> list[dict[str, Any]]:
    return [{"name": each["name"], "arguments": each["arguments"]} for each in requests]


def _step(call: ModelCall) -> str:
    return call.context.idempotency_key.partition("/")[2]
