"""Makes the calls of one run, and turns each into a record, however it ends."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from callboard.base.environment import Environment
from callboard.base.errors import NotFoundError, OperationError, TimedOutError, ValidationError
from callboard.catalog.agent import Agent
from callboard.execution.consent import Consent
from callboard.execution.context import Context
from callboard.execution.decorator import FunctionRunner
from callboard.execution.directory import Directory
from callboard.execution.grants import Grant
from callboard.execution.handoff import USER, Handoff
from callboard.execution.inputs import bind, input_problems
from callboard.execution.problems import against_schema, bad_input, bad_output
from callboard.execution.runners import Expansion, Services, runner_of
from callboard.host.host import Host
from callboard.runs.events import EventBus, handoff_event
from callboard.runs.records import Failure, RunHeader

logger = logging.getLogger("callboard")

Expand = Callable[[Expansion, "Call"], Awaitable[Any]]
"""Deals with a workflow that an agent returned, and gives the call's output."""


@dataclass(slots=True)
class Call:
    """A handoff while it lasts. `record` is what the journal will keep of it."""

    executor: Executor
    agent: Agent
    handoff: Handoff
    directory: Directory
    grant: Grant
    record: dict[str, Any]
    ended: bool = False
    handoffs: list[dict[str, Any]] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    tasks: list[asyncio.Task[Any]] = field(default_factory=list)
    """Where its handoffs run, so that none outlives it."""

    def count(self, usage: Mapping[str, int], *, new: bool = True) -> None:
        """Add usage to this call and, if it is `new`, to the run."""
        if usage:
            self.record["usage"] = dict(Counter(self.record.get("usage")) + Counter(usage))
            self.executor.usage.update(usage if new else {})


class Executor:
    """Calls agents for one run, within its grant and its limits."""

    def __init__(
        self,
        header: RunHeader,
        environment: Environment,
        host: Host,
        services: Services,
        events: EventBus,
        expand_inside: Expand,
    ) -> None:
        self.header = header
        self.environment = environment
        self.services = services
        self.loop = asyncio.get_running_loop()
        self.calls = 0
        self.usage: Counter[str] = Counter()
        self._host = host
        self._events = events
        self._expand_inside = expand_inside
        grant = Grant.from_json(header.grant)
        self.consent = Consent(environment, grant, self.emit)
        self._limits = environment.limits

    def emit(self, name: str, data: Mapping[str, Any]) -> None:
        """Tell the board's listeners."""
        if self._events.heard:
            self._events.emit(self.header, name, data)

    async def call(
        self,
        agent: Agent,
        handoff: Handoff,
        directory: Directory,
        record: dict[str, Any],
        expand: Expand,
    ) -> None:
        """Run an agent, and fill in `record`. Nothing is raised but a cancellation."""
        own_limit = ("read", "net") if agent.read_only else None
        grant = self.consent.grant.narrowed(handoff.rights).narrowed(own_limit)
        call = Call(self, agent, handoff, directory, grant, record)
        record.setdefault("agent", agent.id)
        record.update({"from": handoff.trail.agent, "status": "running", "started": time.time()})
        if handoff.task is not None:
            record["task"] = handoff.task
        if handoff.reason is not None:
            record["reason"] = handoff.reason
        if heard := self._events.heard:
            self.emit(*handoff_event(handoff.key, record))
        clock, status = time.perf_counter(), "cancelled"
        try:
            record["output"] = await self._within_timeout(call, expand)
            status = "running" if "plan" in record else "succeeded"
        except BaseException as error:
            if _is_interruption(error):
                raise
            logger.debug("%s failed.", agent.id, exc_info=error)
            record["error"], status = Failure.of(error).to_json(), "failed"
        finally:
            call.ended = True
            for task in call.tasks:
                task.cancel()
            if call.handoffs:
                record["handoffs"] = call.handoffs
            record.update(status=status, seconds=round(time.perf_counter() - clock, 6))
            if heard:
                self.emit(*handoff_event(handoff.key, record))

    def refuse(self, name: str, handoff: Handoff, record: dict[str, Any], error: Exception) -> None:
        """Fill in `record` for a call that could not begin."""
        record.update({"agent": name, "from": handoff.trail.agent, "started": time.time()})
        self.emit(*handoff_event(handoff.key, record))
        record.update(status="failed", seconds=0.0, error=Failure.of(error).to_json())
        self.emit(*handoff_event(handoff.key, record))

    async def hand_on(self, caller: Call, agent: str | Agent, handoff: Handoff) -> Any:
        """Run an agent for another, inside its step."""
        if isinstance(agent, str):
            try:
                agent = caller.directory.find(agent, near=caller.agent.source)
            except NotFoundError as error:
                raise ValidationError(error.message, fix=error.fix) from error
        handoff = handoff._replace(input=self.plain(handoff.input, f"The input for {agent.id}"))
        record: dict[str, Any] = {"agent": agent.id, "status": "cancelled", "started": time.time()}
        caller.handoffs.append(record)
        work = self.call(agent, handoff, caller.directory, record, self._expand_inside)
        caller.tasks.append(task := asyncio.create_task(work))
        try:
            await task
        finally:
            caller.count(record.get("usage", {}), new=False)
        if "error" in record:
            raise Failure(**record["error"]).to_error()
        caller.outputs[agent.slug] = record["output"]
        return from_json(to_json(record["output"]))

    def plain(self, value: Any, subject: str) -> Any:
        """Return a copy made of JSON values, which is what a resumed run would read back."""
        try:
            text = to_json(value, inf_nan_mode="null", by_alias=True)
            if len(text) > self._limits.output_bytes:
                raise self._limits.exceeded("output_bytes", subject)
            return from_json(text)
        except (PydanticSerializationError, ValueError) as error:
            fix = "Use texts, numbers, lists, dicts, dataclasses or pydantic models."
            raise ValidationError(f"{subject} cannot be stored: {error}.", fix=fix) from error

    async def _within_timeout(self, call: Call, expand: Expand) -> Any:
        if call.handoff.timeout is None:
            return await self._run(call, expand)
        try:
            async with asyncio.timeout(call.handoff.timeout) as deadline:
                return await self._run(call, expand)
        except TimeoutError:
            if not deadline.expired():
                raise
        message = f"{call.agent.id} did not finish within {call.handoff.timeout:g} s."
        raise TimedOutError(message, fix="Raise the timeout, or give it less to do.")

    async def _run(self, call: Call, expand: Expand) -> Any:
        agent, handoff = call.agent, call.handoff
        self._admit(agent, handoff)
        input = bind(agent.input_schema, handoff.input, handoff.task, inherited=handoff.inherited)
        call.record["input"] = input
        coded = isinstance(agent.runner, FunctionRunner)  # It checks by its own annotations.
        if not coded:
            if problems := input_problems(agent, input):
                raise bad_input(agent, problems)
            input = from_json(to_json(input))
        result = await runner_of(agent, self._host)(input, Context(call))
        if isinstance(result, Expansion):
            return await expand(result, call)
        output = self.plain(result, f"The output of {agent.id}")
        schema = None if coded else agent.output_schema
        if schema and (problems := against_schema(schema, output)):
            raise bad_output(agent, problems)
        return output

    def _admit(self, agent: Agent, handoff: Handoff) -> None:
        self.calls += 1
        too_deep = len(handoff.callers) > self._limits.handoff_depth
        if too_deep or self.calls > self._limits.calls_per_run:
            chain = " -> ".join((USER, *handoff.callers, agent.id))
            limit = "handoff_depth" if too_deep else "calls_per_run"
            raise self._limits.exceeded(limit, f"The chain {chain}")
        if agent.status != "active":
            raise inactive(agent)
        if agent.unavailable and (reason := agent.unavailable()):
            raise OperationError(f"{agent.id} cannot run here: {reason}")


def inactive(agent: Agent) -> ValidationError:
    """Build the error for an attempt to run an agent that is switched off."""
    fix = "Switch it on in its file, or in an overlay."
    return ValidationError(f"{agent.id} is inactive, so it cannot run.", fix=fix)


def _is_interruption(error: BaseException) -> bool:
    """Tell a real cancellation from a `CancelledError` that an agent let slip."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is None or task.cancelling() > 0
    return isinstance(error, KeyboardInterrupt | GeneratorExit)
