"""Performs the interpreter's effects in this process."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from typing import Any, cast

from typing_extensions import override

from callboard.agents.handoff import Chain, Handoff
from callboard.agents.invocation import Invocation
from callboard.agents.lookup import AgentLookup
from callboard.agents.run_state import RunState
from callboard.agents.runners import Expansion
from callboard.agents.step_journal import CallFrame, StepJournal, StepLog
from callboard.environment import Environment
from callboard.errors import CallboardError, Failure
from callboard.events import EventName, handoff_event, record_event
from callboard.journal.records import CallRecord, Record, RunHeader
from callboard.journal.resume import RunUsage
from callboard.journal.values import storable
from callboard.runtime.effects import ApplyPolicy, CallAgent, SelectAgent, Stopped
from callboard.runtime.inline import InlineReplayer
from callboard.runtime.interpreter import Interpreter
from callboard.runtime.replay import EffectHandler
from callboard.runtime.runtime import Runtime
from callboard.selection.revising import recordable_question
from callboard.workflow.inputs import bind_input
from callboard.workflow.model import Workflow
from callboard.workflow.origin import Origin
from callboard.workflow.plan import Plan, Scope
from callboard.workflow.policies import apply_policy


class LocalEffectHandler(EffectHandler):
    """Runs agents, selects them and applies error policies, for one run."""

    now = staticmethod(time.time)

    def __init__(
        self,
        runtime: Runtime,
        header: RunHeader,
        usage: RunUsage,
        environment: Environment | None = None,
    ) -> None:
        self.runtime = runtime
        environment = environment or runtime.environment
        self.run = RunState(
            header,
            usage,
            environment,
            runtime.plugins,
            runtime.services,
            runtime.events,
            runtime.middleware,
        )
        self._lookups: dict[tuple[int, ...], tuple[AgentLookup, _Expander]] = {}

    @override
    async def call_agent(self, effect: CallAgent, log: StepLog) -> CallRecord:
        try:
            invocation = self.invocation(effect)
        except CallboardError as error:  # It has left the catalog since the run began.
            return self.never_started(effect, error)
        journal = StepJournal(
            log,
            lambda note: self.run.emit(EventName.HANDOFF_NOTE, {"key": log.key, "message": note}),
        )
        try:
            record = await invocation.execute(journal, CallFrame(journal.root), log.started)
        finally:
            journal.suspension.close()
        if journal.store_error:
            raise journal.store_error
        if record["status"] == "waiting":
            record["waits"] = journal.suspension.waits
        return record

    @override
    async def decide(self, key: str, effect: SelectAgent | ApplyPolicy) -> dict[str, Any]:
        if isinstance(effect, SelectAgent):
            return self._select(effect)
        if effect.attempt.error.ends_run:
            return {"action": "stop"}
        if effect.attempt.error.code in effect.handling.ignore_codes:
            return {"action": "continue"}
        return vars(apply_policy(self.runtime.plugins, effect.handling.policy, effect.attempt))

    @override
    async def yield_control(self) -> None:
        await asyncio.sleep(0)

    @override
    def on_record(self, record: Record) -> None:
        if event := record_event(record):
            self.run.emit(*event)

    def invocation(self, effect: CallAgent) -> Invocation:
        """Prepare the call of a step's agent."""
        lookup, expander = self._lookup(effect.scope)
        agent = lookup.find(effect.agent)
        is_local = lookup.scoped.get(agent.slug) is agent
        target = effect.scope[agent.slug].target if is_local else None
        return Invocation(self.run, agent, effect.handoff, lookup, expander, recorded_as=target)

    def never_started(self, effect: CallAgent, error: CallboardError) -> CallRecord:
        """Return the record of a call whose agent cannot be found."""
        record = effect.handoff.start_record(effect.agent, self.now())
        self.run.emit(*handoff_event(effect.handoff.key, record))
        record |= {"status": "failed", "seconds": 0.0, "error": Failure.of(error).to_json()}
        self.run.emit(*handoff_event(effect.handoff.key, record))
        return record

    def _select(self, effect: SelectAgent) -> dict[str, Any]:
        result: dict[str, Any] = {}
        try:
            lookup, _ = self._lookup(effect.scope)
            choice = lookup.select(effect.query, limit=1, fallback=effect.fallback)
            if judging := recordable_question(choice, effect.judge):
                result["judge"] = judging
            agent, notes = choice.runnable()
        except CallboardError as error:
            return result | {"error": Failure.of(error).to_json()}
        return result | {"agent": agent.id, "reason": "; ".join([*notes, choice.why(agent)])}

    def _lookup(self, scope: Scope) -> tuple[AgentLookup, _Expander]:
        identity = tuple(id(scoped.definition) for scoped in scope.values()) if scope else ()
        if identity not in self._lookups:
            registry = self.runtime.registry
            agents = {
                name: scoped.to_agent(registry.find(scoped.target) if scoped.target else None)
                for name, scoped in scope.items()
            }
            lookup = AgentLookup(registry, self.runtime.pipeline, agents)
            self._lookups[identity] = lookup, _Expander(self, scope)
        return self._lookups[identity]


@dataclass(frozen=True)
class _Expander:
    """Validates and runs the workflows that agents return, within one scope."""

    handler: LocalEffectHandler
    scope: Scope

    def plan(self, workflow: Expansion, invocation: Invocation) -> tuple[dict[str, Any], Any]:
        plan, input = self._validate(cast("Workflow", workflow), invocation)
        return plan.to_json(), input

    async def run_inline(self, workflow: Expansion, invocation: Invocation) -> Any:
        plan, input = self._validate(cast("Workflow", workflow), invocation)

        start = Handoff(
            invocation.handoff.key,
            input,
            invocation.handoff.task,
            chain=Chain(invocation.agent.id, invocation.handoff.chain),
            callers=(*invocation.handoff.callers, invocation.agent.id),
            rights=tuple(invocation.grant.ceiling),
        )
        interpreter = Interpreter(InlineReplayer(self.handler, invocation), invocation.run.limits)
        try:
            return await interpreter.run(plan, start, self.scope)
        except Stopped as stopped:
            raise stopped.failure.to_error() from stopped

    def _validate(self, workflow: Workflow, invocation: Invocation) -> tuple[Plan, Any]:
        if workflow.origin == Origin() and invocation.agent.tier in ("plugin", "built-in"):
            workflow = workflow.with_origin(Origin(plugin=invocation.agent.source))
        input = storable(
            workflow.input_or(invocation.input), "The workflow's input", invocation.run.limits
        )
        input = bind_input(workflow, input, invocation.handoff.task, inherited=True)
        return self.handler.runtime.validator().require(workflow, input, self.scope), input
