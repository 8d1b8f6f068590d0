"""Runs one agent once, and turns the outcome into a record."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any, Protocol, cast

from pydantic_core import from_json, to_json

from callboard.agents.context import Context
from callboard.agents.decorator import FunctionRunner
from callboard.agents.handoff import USER, Handoff
from callboard.agents.inner_handoffs import HandoffNumbers
from callboard.agents.inputs import input_problems
from callboard.agents.lookup import AgentLookup
from callboard.agents.requests import input_for
from callboard.agents.run_state import RunState
from callboard.agents.runners import Expansion, runner_of
from callboard.agents.schemas import against_schema, bad_input, bad_output
from callboard.agents.step_journal import CallFrame, StepJournal, current_frame, digest_of
from callboard.catalog.agent import READ_ONLY_RIGHTS, Agent
from callboard.errors import (
    Failure,
    LimitExceededError,
    OperationError,
    RunLimitError,
    TimedOutError,
    ValidationError,
)
from callboard.events import handoff_event
from callboard.journal import keys
from callboard.journal.calls import CallType
from callboard.journal.charges import Charge
from callboard.journal.records import CallRecord
from callboard.journal.values import storable
from callboard.middleware import AgentCall

logger = logging.getLogger("callboard")

_MAX_TOO_DEEP = 10
"""The number of calls past `handoff_depth` that ends a run."""


class Expander(Protocol):
    """Deals with a workflow that an agent returns in place of an output."""

    def plan(self, workflow: Expansion, invocation: Invocation) -> tuple[dict[str, Any], Any]:
        """Validate the workflow, and return its plan as JSON and its input."""

    async def run_inline(self, workflow: Expansion, invocation: Invocation) -> Any:
        """Run the workflow inside the call, and return its result."""


class Invocation:
    """One call of one agent. It alone writes `record`, which is what the journal keeps of it."""

    def __init__(
        self,
        run: RunState,
        agent: Agent,
        handoff: Handoff,
        lookup: AgentLookup,
        expander: Expander,
        *,
        recorded_as: str | None = None,
        is_step: bool = True,
    ) -> None:
        self.run = run
        self.agent = agent
        self.handoff = handoff
        self.lookup = lookup
        self.expander = expander
        grant = run.consent.grant.narrowed(handoff.rights)
        self.grant = grant.narrowed(READ_ONLY_RIGHTS) if agent.read_only else grant
        self.record = handoff.start_record(recorded_as or agent.id, time.time())
        self.input: Any = handoff.input
        """The input. Once the middleware has passed it on, it is bound to the agent's schema."""
        self.outputs: dict[str, Any] = {}
        """The outputs of its handoffs, by their agents' slugs."""
        self.tasks: set[asyncio.Task[Any]] = set()
        """Where its handoffs run, so that none outlives it."""
        self.text_was_held = False
        """Whether streamed text was kept from listeners, because middleware may change it."""
        self.ended = False
        self._is_step = is_step  # Otherwise it is an inner call of another agent.
        self._announced = False
        self._context: Context | None = None

    @property
    def context(self) -> Context:
        """What the agent sees."""
        self._context = self._context or Context(self)
        return self._context

    @property
    def frame(self) -> CallFrame:
        """The innermost call that the agent has in progress in this task."""
        return current_frame(self.root)

    @cached_property
    def locks(self) -> dict[str, asyncio.Lock]:
        """A lock for each `once` call, by its digest, so that two tasks never both make it."""
        return defaultdict(asyncio.Lock)

    @cached_property
    def handoff_numbers(self) -> HandoffNumbers:
        """The numbers that go in the keys of its handoffs."""
        earlier = self.journal.earlier_handoffs(self.lasting_digest())
        return HandoffNumbers(earlier, self.root.call.handoff_calls())

    async def execute(
        self, journal: StepJournal, root: CallFrame, on_start: Callable[[CallRecord], None]
    ) -> CallRecord:
        """Run the agent. Its failure is recorded, and only a cancellation is raised.

        Args:
            journal: The calls of the step that it belongs to.
            root: Where its own calls go in that journal.
            on_start: Receives the record when the agent starts.
        """
        self.journal, self.root, self._on_start = journal, root, on_start
        root.owner = object()
        record, suspension = self.record, journal.suspension
        record["status"] = "running"
        clock, status = time.perf_counter(), "cancelled"
        try:
            work = self._through_middleware() if self.run.middleware.agent else self._run_agent()
            output = await (work if self.handoff.timeout is None else self._in_time(work))
            if journal.run_limit:
                raise journal.run_limit
            record["output"] = output
            status = "running" if "plan" in record else "succeeded"
            if self.text_was_held and isinstance(record["output"], str):
                self.run.emit_text(self.handoff.key, record["output"])
        except BaseException as error:
            if _is_interruption(error, expected=suspension.begun and root.parent is None):
                raise
            logger.debug("%s failed.", self.agent.id, exc_info=error)
            journal.notice(error)
            if not suspension.begun:
                record["error"] = Failure.of(journal.run_limit or error).to_json()
            status = "failed"
        finally:
            # A wait cancels the agent. It is waiting even if it caught that, or then failed.
            self._end("waiting" if suspension.begun else status, time.perf_counter() - clock)
        return record

    async def recorded(
        self,
        kind: CallType,
        digest: str,
        work: Callable[[CallFrame], Awaitable[dict[str, Any]]],
        *,
        lasting: bool = False,
        rebuild: Callable[[dict[str, Any]], Exception] | None = None,
        **fields: Any,
    ) -> dict[str, Any]:
        """Return the record of a call, doing its `work` only if the journal has none.

        Args:
            kind: The kind of call.
            digest: Identifies its request.
            work: Returns the fields to record, `result` among them.
            lasting: Replay a success from an earlier attempt at the step too.
            rebuild: Takes the record of a call that failed, and returns the exception to raise.
            **fields: What is known of the call before it is made.
        """
        self.require_running()
        journal, frame = self.journal, self.frame
        call = journal.find(frame, digest, lasting=lasting)
        if call is None or not call.finished:
            fields |= {"agent": self.agent.id, "lasting": lasting}
            call = call or journal.begin(frame, kind, digest, **fields)
            await journal.perform(frame, call, work)
            return call.data
        for handoff in call.handoff_calls():
            if handoff.data["status"] == "succeeded":
                self.outputs[handoff.data["slug"]] = handoff.data["record"]["output"]
        if "result" not in call.data:
            raise rebuild(call.data) if rebuild else Failure(**call.data["error"]).to_error()
        return call.data

    def lasting_digest(self, *request: Any) -> str:
        """Return a digest that is the same for this agent in every attempt at the step."""
        handoff = self.handoff
        return digest_of(keys.path_of(handoff.key), handoff.callers, self.agent.id, *request)

    def count_usage(
        self, usage: Mapping[str, int], model: str | None = None, cost: float | None = None
    ) -> None:
        """Add tokens and their cost to this call and to the run, from any thread."""
        if usage:
            with self.run.usage_lock:  # At once, for the next check of a budget in this thread.
                self.run.usage.tokens.update(usage)
                self.run.usage.cost += cost or 0
            charge = Charge(self.agent.id, model, dict(usage), cost)
            self.run.on_loop(self.journal.count_usage, self.frame, charge)

    def require_running(self) -> None:
        """Raise if the call has ended, as it has for a thread that outlived its timeout."""
        # Cancel it, since an agent that caught the limit's error once would catch it again.
        if self.journal.suspension.begun or self.journal.run_limit:
            raise asyncio.CancelledError
        if self.ended:
            raise OperationError(f"{self.agent.id} can make no more calls: its step has ended.")

    def _announce_start(self) -> None:
        self._announced = True
        self._on_start(self.record)
        if self.run.events.has_listeners:
            self.run.emit(*handoff_event(self.handoff.key, self.record))

    def _end(self, status: str, seconds: float) -> None:
        self.ended = True
        self._context = None  # Or each step would leave a cycle for the garbage collector.
        for task in self.tasks:
            task.cancel()
        if not self._announced:
            self._announce_start()
        if self.root.call.children:
            self.record |= cast("CallRecord", self.root.call.totals())
        self.record["status"], self.record["seconds"] = status, round(seconds, 6)
        if self.run.events.has_listeners:
            self.run.emit(*handoff_event(self.handoff.key, self.record))

    async def _in_time(self, work: Awaitable[Any]) -> Any:
        try:
            async with asyncio.timeout(self.handoff.timeout) as deadline:
                return await work
        except TimeoutError as error:
            if not deadline.expired():
                raise
            message = f"{self.agent.id} did not finish within {self.handoff.timeout:g} s."
            raise TimedOutError(message, fix="Raise the timeout, or give it less to do.") from error

    async def _through_middleware(self) -> Any:
        """Run the agent inside the middleware. Only what that passes on is ever stored."""
        self.record.pop("task", None)
        self._on_start(self.record)

        async def innermost(call: AgentCall) -> Any:
            input = storable(call.input, f"The input for {self.agent.id}", self.run.limits)
            self.handoff = self.handoff._replace(task=call.task, input=input)
            if call.task is not None:
                self.record["task"] = call.task
            return await self._run_agent()

        call = AgentCall(self.agent, self.handoff.task, self.context.input, self.context)
        output = await self.run.middleware.agent.wrap(call, innermost)
        if output is not None:  # Middleware has answered for an agent that returned a workflow.
            self.record.pop("plan", None)
        return storable(output, f"The output of {self.agent.id}", self.run.limits)

    async def _run_agent(self) -> Any:
        agent, handoff = self.agent, self.handoff
        self._check_limits()
        input = input_for(
            agent, handoff.input, handoff.task, self.grant, inherited=handoff.inherited
        )
        self.record["input"] = self.input = input
        if not self._announced:  # Middleware may proceed more than once.
            self._announce_start()
        coded = isinstance(agent.runner, FunctionRunner)  # It validates by its own annotations.
        if not coded:
            if problems := input_problems(agent, input):
                raise bad_input(agent, problems)
            input = from_json(to_json(input))
        result = await runner_of(agent, self.run.plugins)(input, self.context)
        if isinstance(result, Expansion):
            return await self._expand(result)
        output = storable(result, f"The output of {agent.id}", self.run.limits)
        schema = None if coded else agent.output_schema
        if schema and (problems := against_schema(schema, output)):
            raise bad_output(agent, problems)
        return output

    async def _expand(self, workflow: Expansion) -> Any:
        if not self._is_step:
            return await self.expander.run_inline(workflow, self)
        # The interpreter finds the plan in the record, and runs it under the step's key.
        self.record["plan"], self.record["input"] = self.expander.plan(workflow, self)
        self.record["rights"] = sorted(self.grant.ceiling)
        return None

    def _exceeded_limit(self) -> LimitExceededError | None:
        callers, limits, usage = self.handoff.callers, self.run.limits, self.run.usage
        too_many = usage.calls > limits.calls_per_run
        if not too_many and len(callers) <= limits.handoff_depth:
            return None
        chain = f"The chain {' -> '.join((USER, *callers, self.agent.id))}"
        if too_many:
            return limits.exceeded("calls_per_run", chain)
        # A caller may do the work itself instead. One that keeps trying is a runaway.
        usage.too_deep += 1
        error = limits.exceeded("handoff_depth", chain)
        if usage.too_deep < _MAX_TOO_DEEP:
            return error
        message = f"{error.message} The run has done so {usage.too_deep} times."
        return RunLimitError(message, fix=error.fix)

    def _check_limits(self) -> None:
        agent = self.agent
        self.run.usage.calls += 1
        if error := self._exceeded_limit():
            self.journal.notice(error)
            raise error
        require_active(agent)
        if agent.unavailable and (reason := agent.unavailable()):
            raise OperationError(f"{agent.id} cannot run here: {reason}")


def require_active(agent: Agent) -> None:
    """Raise if the agent is switched off."""
    if agent.status != "active":
        fix = "Switch it on in its file, or in an overlay."
        raise ValidationError(f"{agent.id} is inactive, so it cannot run.", fix=fix)


def _is_interruption(error: BaseException, *, expected: bool) -> bool:
    """Tell a real cancellation from one that an agent let escape, or that is `expected`."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is None or task.cancelling() > int(expected)
    return isinstance(error, KeyboardInterrupt | GeneratorExit)
