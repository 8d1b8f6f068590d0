"""Does the impure things that an interpreter asks of its engine."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from typing import Any, cast

from callboard.base.environment import Environment
from callboard.base.errors import CallboardError, OperationError
from callboard.catalog.registry import Registry
from callboard.execution import executor
from callboard.execution.directory import Directory
from callboard.execution.handoff import Handoff, Trail
from callboard.execution.policies import consult
from callboard.execution.runners import Expansion, Services
from callboard.host.host import Host
from callboard.runs.events import EventBus, record_event
from callboard.runs.records import Failure, Record, RunHeader
from callboard.selection.pipeline import Pipeline
from callboard.workflow.checker import Checker
from callboard.workflow.engine import Choose, Consult, Invoke, Stopped, Suspended
from callboard.workflow.interpreter import Interpreter, accept
from callboard.workflow.journal import JournalEngine
from callboard.workflow.library import Library
from callboard.workflow.model import Workflow
from callboard.workflow.origin import Origin
from callboard.workflow.plan import Plan, Scope
from callboard.workflow.resuming import Spent


@dataclass(frozen=True)
class Workshop:
    """The parts of a board that runs are made with."""

    environment: Environment
    host: Host
    registry: Registry
    pipeline: Pipeline
    library: Library
    services: Services
    events: EventBus

    @classmethod
    def of(
        cls, environment: Environment, host: Host, registry: Registry, pipeline: Pipeline
    ) -> Workshop:
        """Add what only runs need to what listing and selecting use."""
        library, services = Library(environment, host), Services(environment, host)
        return cls(environment, host, registry, pipeline, library, services, EventBus(host))

    def checker(self) -> Checker:
        """Start checking a workflow."""
        return Checker(self.registry, self.library, self.host, self.environment.limits)


class Performer:
    """Runs agents, selects them and asks error policies, for one run."""

    now = staticmethod(time.time)

    def __init__(self, workshop: Workshop, header: RunHeader, spent: Spent) -> None:
        self._shop = shop = workshop
        self.executor = executor.Executor(
            header, shop.environment, shop.host, shop.services, shop.events, self._expand_inside
        )
        self.executor.calls = spent.calls
        self.executor.usage.update(spent.usage)
        self._directories: dict[tuple[object, ...], Directory] = {}
        self._scopes: dict[int, Scope] = {}

    async def invoke(self, call: Invoke, record: dict[str, Any]) -> None:
        """Run an agent, filling in `record` as it goes."""
        try:
            directory = self._directory(call.scope)
            agent = directory.find(call.agent)
        except CallboardError as error:  # It has gone from the catalog since the run began.
            self.executor.refuse(call.agent, call.handoff, record, error)
            return
        if directory.scoped.get(agent.slug) is agent and call.scope[agent.slug].target:
            record["agent"] = call.scope[agent.slug].target
        await self.executor.call(agent, call.handoff, directory, record, self._expand_durably)

    async def ask(self, key: str, call: Choose | Consult) -> dict[str, Any]:
        """Select an agent, or ask an error policy."""
        return self._choose(call) if isinstance(call, Choose) else self._consult(call)

    async def breathe(self) -> None:
        """Let Ctrl-C be heard, even among agents that never wait."""
        await asyncio.sleep(0)

    def recorded(self, record: Record) -> None:
        """Tell the listeners of a record. The executor tells them of handoffs."""
        if event := record_event(record):
            self.executor.emit(*event)

    def _choose(self, call: Choose) -> dict[str, Any]:
        try:
            directory = self._directory(call.scope)
            choice = directory.select(call.query, limit=1, fallback=call.fallback)
            agent, notes = choice.runnable()
        except CallboardError as error:
            return {"error": Failure.of(error).to_json()}
        return {"agent": agent.id, "reason": "; ".join([*notes, choice.why(agent)])}

    def _consult(self, call: Consult) -> dict[str, Any]:
        if call.setback.error.code in call.handling.ignore_codes:
            return {"action": "continue"}
        return vars(consult(self._shop.host, call.handling.policy, call.setback))

    def _directory(self, scope: Scope) -> Directory:
        identity = tuple(id(scoped.definition) for scoped in scope.values())
        if identity not in self._directories:
            registry = self._shop.registry
            agents = {
                name: scoped.to_agent(registry.find(scoped.target) if scoped.target else None)
                for name, scoped in scope.items()
            }
            directory = self._directories[identity] = Directory(
                registry, self._shop.pipeline, agents
            )
            self._scopes[id(directory)] = scope
        return self._directories[identity]

    def _plan(self, expansion: Expansion, call: executor.Call) -> tuple[Plan, Any]:
        workflow = cast("Workflow", expansion)
        if workflow.origin == Origin() and call.agent.tier in ("plugin", "built-in"):
            workflow = workflow.with_origin(Origin(plugin=call.agent.source))
        input = self.executor.plain(workflow.input_or(call.record["input"]), "The workflow's input")
        input = accept(workflow, input, call.handoff.task, inherited=True)
        scope = self._scopes[id(call.directory)]
        return self._shop.checker().require(workflow, input, scope), input

    async def _expand_durably(self, expansion: Expansion, call: executor.Call) -> None:
        """Record the workflow, for the interpreter to run under the step's key."""
        plan, input = self._plan(expansion, call)
        call.record.update(plan=plan.to_json(), input=input, rights=sorted(call.grant.ceiling))

    async def _expand_inside(self, expansion: Expansion, call: executor.Call) -> Any:
        """Run the workflow of an agent that was called in mid-step. It reruns with that step."""
        plan, input = self._plan(expansion, call)

        def keep(records: list[Record]) -> None:
            for key, _, data in records:
                if ":" not in key:
                    call.handoffs.append(data)
                    call.count(data.get("usage", {}), new=False)

        start = Handoff(
            call.handoff.key,
            input,
            call.handoff.task,
            trail=Trail(call.agent.id, call.handoff.trail),
            callers=(*call.handoff.callers, call.agent.id),
            rights=tuple(call.grant.ceiling),
        )
        interpreter = Interpreter(JournalEngine((), keep, self), self._shop.environment.limits)
        try:
            return await interpreter.run(plan, start, self._scopes[id(call.directory)])
        except Stopped as stopped:
            raise stopped.failure.to_error() from stopped
        except Suspended:
            message = (
                f"{call.agent.id} waits for an approval, which a handoff inside a step cannot."
            )
            raise OperationError(message, fix="Give it a step of its own.") from None
