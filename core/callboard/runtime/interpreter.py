"""Walks a plan. It is pure: all time, randomness and I/O go through the `Replayer`.

So a run resumes by being interpreted again from the start, with each effect's result taken from
the journal for as long as the journal has one.
"""

from __future__ import annotations

import itertools
import json
from collections import ChainMap
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from callboard.agents.handoff import Chain, Handoff
from callboard.errors import CallboardError, Failure, LimitExceededError, ValidationError
from callboard.journal import keys
from callboard.journal.records import Record, RunHeader, status_record
from callboard.journal.waits import Wait, WaitKind
from callboard.limits import Limits
from callboard.names import slug
from callboard.runtime.effects import (
    ApplyPolicy,
    CallAgent,
    ReportStatus,
    SelectAgent,
    Stopped,
    Suspended,
)
from callboard.runtime.frames import Attempt, Flow, Frame, exposed_ids
from callboard.runtime.inbox import timeout_of
from callboard.runtime.replay import Replayer
from callboard.selection import judging
from callboard.selection.query import Query
from callboard.templating.sizes import Sizes
from callboard.workflow.error_handling import default_handling, merge_handling, only_retries
from callboard.workflow.inputs import bind_input
from callboard.workflow.model import ErrorHandling, Loop, Select, Step
from callboard.workflow.plan import Plan, Scope, enter
from callboard.workflow.policies import FailedAttempt
from callboard.workflow.references import none_if_absent
from callboard.workflow.values import compute, evaluate


class _Failed(Exception):  # noqa: N818 - an outcome, not a fault
    """An attempt failed, and its error policy is yet to be asked."""

    def __init__(self, failure: Failure, *, recorded: bool = False) -> None:
        self.failure = failure
        self.recorded = recorded


async def interpret(header: RunHeader, plan: Plan, replayer: Replayer, limits: Limits) -> Record:
    """Interpret a run from its start, and return the record of the status that it reaches."""
    replayer.adopt(header.reused)
    replayer.deadlines.clear()
    try:
        start = Handoff("", header.input, header.task)
        output = await Interpreter(replayer, limits).run(plan, start, {})
    except Stopped as stopped:
        return status_record("failed", replayer.now(), error=stopped.failure.to_json())
    except Suspended:
        deadline = {"deadline": min(replayer.deadlines)} if replayer.deadlines else {}
        return status_record("waiting", replayer.now(), **deadline)
    return status_record("succeeded", replayer.now(), output=output)


class Interpreter:
    """One pass over one run."""

    def __init__(self, replayer: Replayer, limits: Limits) -> None:
        self._replayer = replayer
        self._limits = limits
        self._sizes = Sizes(limits, "A step's input or output")
        self._attempts = 0
        self._bodies = {
            "workflow": self._workflow,
            "steps": self._steps,
            "parallel": self._parallel,
            "for_each": self._for_each,
            "loop": self._loop,
        }

    async def run(
        self, plan: Plan, start: Handoff, scope: Scope, handling: ErrorHandling | None = None
    ) -> Any:
        """Return the workflow's result, or raise `Stopped` or `Suspended`."""
        workflow, results = plan.workflow, ChainMap[str, Any]()
        frame = Frame(
            plan=plan,
            prefix=start.key and f"{start.key}/",
            variables={"input": start.input, "task": start.task, "steps": results},
            results=results,
            handling=merge_handling(handling or default_handling(), workflow.error_handling),
            scope=enter(scope, workflow.agents, plan),
            callers=start.callers,
            rights=start.rights,
        )
        flow = await self._sequence(workflow.steps, frame, Flow(start.input, start.chain))
        if workflow.result is None:
            return flow.value
        try:
            return self._evaluate(workflow.result, frame)
        except CallboardError as error:
            raise Stopped(replace(Failure.of(error), message=f"In 'result': {error}")) from error

    async def _sequence(self, steps: Sequence[Step], frame: Frame, flow: Flow) -> Flow:
        after, results = None, frame.results.maps[0]
        for step in steps:
            flow = await self._step(step, frame, flow, after)
            results[step.id], after = flow.value, step.id
        return flow

    async def _step(self, step: Step, frame: Frame, flow: Flow, after: str | None) -> Flow:
        """Try a step until it succeeds or its error policy gives up."""
        if step.agents or step.handling:
            scope = enter(frame.scope, step.agents, frame.plan)
            frame = replace(
                frame, scope=scope, handling=merge_handling(frame.handling, step.handling)
            )
        path, handling = frame.prefix + step.id, frame.handling
        tries, fallback_agent = 0, None
        for number in itertools.count(1):
            self._count(path)
            key, tries = f"{path}@{number}" if number > 1 else path, tries + 1
            attempt = Attempt(step, key, frame, after, flow, fallback_agent)
            outcome = await self._attempt(attempt)
            if isinstance(outcome, Flow):
                return outcome
            if step.approval is not None:  # No policy may get past a question that was never asked.
                raise Stopped(replace(outcome, step=keys.path_of(path)))
            failed = FailedAttempt(
                outcome,
                step.id,
                tries,
                fell_back=fallback_agent is not None,
                max_retries=handling.max_retries,
                backoff=handling.backoff,
                fallback_agent=handling.fallback_agent,
                options=handling.options,
            )
            decision = await self._replayer.perform(f"{key}:policy", ApplyPolicy(handling, failed))
            match decision["action"]:
                case "stop":
                    raise Stopped(replace(outcome, step=outcome.step or keys.path_of(path)))
                case "continue":
                    break
                case "fallback":
                    fallback_agent = handling.fallback_agent
                case "restart":  # The run was resumed after this failure had ended it.
                    tries, fallback_agent = 0, None
            if decision.get("delay"):
                await self._replayer.sleep(f"{key}:sleep", decision["delay"])
        return attempt.flow

    async def _attempt(self, attempt: Attempt) -> Flow | Failure:
        step, frame = attempt.step, attempt.frame
        try:
            if step.when is not True and not compute(step.when, frame.variables, self._sizes):
                return await self._skip(attempt)
            if step.input is not None:
                attempt.flow = Flow(self._evaluate(step.input, frame), attempt.flow.chain)
            if step.agent is not None or step.select is not None or attempt.fallback_agent:
                return await self._call(attempt)
            if step.approval is not None:
                return await self._approval(attempt, step.approval)
            if step.wait_for is not None:
                return await self._wait_for(attempt, step.wait_for)
            await self._report(attempt, "running")
            return await self._compound(attempt, partial(self._bodies[step.kind], attempt))
        except (ValidationError, LimitExceededError) as error:  # A store's error is not the step's.
            failed = _Failed(Failure.of(error))
        except _Failed as error:
            failed = error
        except Stopped as stopped:
            await self._report(attempt, "failed", error=stopped.failure.to_json())
            raise
        if not failed.recorded:
            await self._report(attempt, "failed", error=failed.failure.to_json())
        return failed.failure

    async def _skip(self, attempt: Attempt) -> Flow:
        step, frame, flow = attempt.step, attempt.frame, attempt.flow
        await self._report(attempt, "skipped")
        if step.input is not None:
            # The condition may be there to guard the very thing that the input refers to.
            with suppress(ValidationError):
                flow = Flow(self._evaluate(step.input, frame), flow.chain)
        frame.results.update(dict.fromkeys(exposed_ids(step), flow.value))
        return flow

    async def _call(self, attempt: Attempt) -> Flow:
        step, frame, (input, chain) = attempt.step, attempt.frame, attempt.flow
        task, reason = self._text(step.task, frame), step.reason
        if attempt.fallback_agent or step.select is None:
            name = attempt.fallback_agent or step.agent or ""
            agent = name if slug(name) in frame.scope else frame.plan.agents[name]
            reason = "the fallback agent" if attempt.fallback_agent else reason
        else:
            chosen = await self._select(attempt, step.select, task)
            agent, reason = chosen["agent"], reason or chosen["reason"]
        handoff = Handoff(
            attempt.key,
            input,
            task,
            reason,
            step.timeout,
            step.input is None,
            frame.results,
            chain,
            frame.callers,
            frame.rights,
        )
        effect = CallAgent(agent, handoff, frame.scope, attempt.after)
        record = await self._replayer.perform(attempt.key, effect)
        if record["status"] == "failed":
            raise _Failed(Failure(**record["error"]), recorded=True)
        chain = Chain(record["agent"], chain)
        if "plan" not in record:
            return Flow(record["output"], chain)
        # The agent returned a workflow, whose steps run in its place and with its rights.
        callers, rights = (*frame.callers, record["agent"]), tuple(record["rights"])
        input, task = record["input"], record.get("task")
        start = Handoff(attempt.key, input, task, chain=chain, callers=callers, rights=rights)
        plan = Plan.from_json(record["plan"])
        return await self._compound(
            attempt, partial(self._nested, plan, start, frame.scope, frame.handling)
        )

    async def _select(self, attempt: Attempt, select: Select, task: str | None) -> dict[str, Any]:
        capabilities, tags = (
            [text for name in names if (text := self._text(name, attempt.frame))]
            for names in (select.capability, select.tags)
        )
        language = self._text(select.language, attempt.frame)
        if task is None and not capabilities and isinstance(attempt.flow.value, str):
            task = attempt.flow.value
        query = Query.of(task, capabilities, language, tags, select.context)
        effect = SelectAgent(query, select.fallback, attempt.frame.scope, select.judge)
        chosen = await self._replayer.perform(f"{attempt.key}:select", effect)
        if "judge" in chosen:
            chosen = await self._judge(attempt, chosen, task)
        if "error" in chosen:
            raise _Failed(Failure(**chosen["error"]))
        return chosen

    async def _judge(
        self, attempt: Attempt, chosen: dict[str, Any], task: str | None
    ) -> dict[str, Any]:
        """Call the judge as a step inside this one, whose id no workflow can give to another."""
        judge, key = chosen["judge"], f"{attempt.key}/select.judge"
        await self._report(attempt, "running")
        handoff = attempt.handoff(key, judge["input"], task)
        handoff = handoff._replace(timeout=judging.TIMEOUT_SECONDS)
        call = await self._replayer.perform(key, CallAgent(judge["agent"], handoff, {}, None))
        if "error" in call and Failure(**call["error"]).ends_run:
            raise _Failed(Failure(**call["error"]))
        return judging.after_judging(chosen, call)

    async def _approval(self, attempt: Attempt, question: str) -> Flow:
        await self._wait(attempt, "approval", self._text(question, attempt.frame) or "")
        await self._report(attempt, "succeeded", output=attempt.flow.value)
        return attempt.flow

    async def _wait_for(self, attempt: Attempt, name: str) -> Flow:
        step = attempt.step
        message = self._text(step.message, attempt.frame) or f"Waiting for {name}"
        event = {
            "name": self._text(name, attempt.frame),
            "schema": step.schema_,
            "timeout": step.timeout,
        }
        data = await self._wait(attempt, "event", message, **event)
        await self._report(attempt, "succeeded", output=data)
        return Flow(data, attempt.flow.chain)

    async def _wait(self, attempt: Attempt, kind: WaitKind, message: str, **event: Any) -> Any:
        wait: Wait = {
            "key": attempt.key,
            "kind": kind,
            "message": message,
            "input": attempt.flow.value,
            "since": self._replayer.now(),
        }
        # The first pass records the wait, so that its deadline stays where it was.
        waits = {"waits": [{**wait, **event}]} if self._replayer.version > 1 or event else {}
        record = await self._report(attempt, "waiting", task=message, **waits)
        wait = record.get("waits", [wait])[0] | {"key": attempt.key}
        try:
            return await self._replayer.wait(wait)
        except TimeoutError:
            raise _Failed(timeout_of(wait)) from None

    async def _compound(self, attempt: Attempt, body: Callable[[], Awaitable[Flow]]) -> Flow:
        """Run the steps inside a step, within its timeout."""
        seconds = attempt.step.timeout
        try:
            deadline = f"{attempt.key}:deadline"
            flow = await (
                self._replayer.with_timeout(deadline, body, seconds) if seconds else body()
            )
        except TimeoutError:
            message = f"Its steps did not finish within {seconds:g} s."
            raise _Failed(Failure("TIMEOUT", message)) from None
        self._sizes.gather([flow.value])  # Branches that pass their input on multiply it.
        await self._report(attempt, "succeeded", output=flow.value)
        return flow

    async def _nested(self, plan: Plan, start: Handoff, scope: Scope, outer: ErrorHandling) -> Flow:
        """Run another workflow. What stops it is a failure of the step that called it."""
        # Retries go down to the step that failed, so that those which succeeded run only once.
        retries = only_retries(outer)
        try:
            return Flow(await self.run(plan, start, scope, retries), start.chain)
        except Stopped as stopped:
            retryable = stopped.failure.retryable and retries is None
            raise _Failed(replace(stopped.failure, retryable=retryable)) from stopped

    async def _workflow(self, attempt: Attempt) -> Flow:
        step, frame = attempt.step, attempt.frame
        plan, task = frame.plan.workflows[step.workflow or ""], self._text(step.task, frame)
        input = bind_input(plan.workflow, attempt.flow.value, task, inherited=step.input is None)
        start = attempt.handoff(attempt.key, input, task)
        return await self._nested(plan, start, {}, frame.handling)

    async def _steps(self, attempt: Attempt) -> Flow:
        inner = attempt.frame.inner(f"{attempt.key}/")
        flow = await self._sequence(attempt.step.steps or (), inner, attempt.flow)
        attempt.frame.results.update(inner.results.maps[0])
        return flow

    async def _parallel(self, attempt: Attempt) -> Flow:
        steps = attempt.step.parallel or []
        frames = [attempt.frame.inner(f"{attempt.key}/") for _ in steps]
        branches = [
            partial(self._sequence, [step], frame, attempt.flow)
            for step, frame in zip(steps, frames, strict=True)
        ]
        limit = attempt.step.concurrency or len(steps)
        flows = await self._replayer.gather(f"{attempt.key}:halt", branches, limit)
        for frame in frames:
            attempt.frame.results.update(frame.results.maps[0])
        outputs = {step.id: flow.value for step, flow in zip(steps, flows, strict=True)}
        return Flow(outputs, attempt.flow.chain)

    async def _for_each(self, attempt: Attempt) -> Flow:
        step, chain = attempt.step, attempt.flow.chain
        items = compute(step.for_each, attempt.frame.variables, self._sizes)
        if not isinstance(items, list):
            raise ValidationError(f"for_each needs a list, but {step.for_each} is {items!r:.80}.")

        async def one(index: int) -> Any:
            variables = {step.as_: items[index], "index": index}
            frame = attempt.frame.inner(f"{attempt.key}[{index}]/", **variables)
            return (await self._sequence(step.steps or (), frame, Flow(items[index], chain))).value

        branches = [partial(one, index) for index in range(len(items))]
        key, limit = f"{attempt.key}:halt", step.concurrency or 1
        return Flow(await self._replayer.gather(key, branches, limit), chain)

    async def _loop(self, attempt: Attempt) -> Flow:
        loop, flow = attempt.step.loop or Loop(), attempt.flow
        # One frame's results serve every round, so a round can look at the one before.
        frame, rounds, met = attempt.frame.inner(""), 0, False
        while not met and rounds < loop.max:
            rounds += 1
            variables = {**frame.variables, "round": rounds}
            frame = replace(frame, prefix=f"{attempt.key}#{rounds}/", variables=variables)
            flow = await self._sequence(attempt.step.steps or (), frame, flow)
            met = bool(compute(loop.until, frame.variables, self._sizes))
        attempt.frame.results.update(frame.results.maps[0])
        return Flow({"rounds": rounds, "met": met, "result": flow.value}, flow.chain)

    async def _report(self, attempt: Attempt, status: str, **fields: Any) -> dict[str, Any]:
        kind = "agent" if attempt.step.select else attempt.step.kind
        effect = ReportStatus({"kind": kind, "status": status, "after": attempt.after, **fields})
        return await self._replayer.perform(f"{attempt.key}:{status}", effect)

    def _evaluate(self, value: Any, frame: Frame) -> Any:
        return none_if_absent(evaluate(value, frame.variables, self._sizes))

    def _text(self, template: str | None, frame: Frame) -> str | None:
        value = None if template is None else self._evaluate(template, frame)
        return (
            value
            if value is None or isinstance(value, str)
            else json.dumps(value, ensure_ascii=False)
        )

    def _count(self, path: str) -> None:
        self._attempts += 1
        if self._attempts > self._limits.steps_per_run:
            failure = Failure.of(self._limits.exceeded("steps_per_run", "The run"))
            raise Stopped(replace(failure, step=keys.path_of(path)))
