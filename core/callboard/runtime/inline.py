"""Runs a workflow inside a step, when an agent that was handed work returns one.

Its effects are recorded as that agent's inner calls, so it is replayed and can wait like any code.
"""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from typing_extensions import override

from callboard.agents.inner_handoffs import recorded_handoff
from callboard.agents.invocation import Invocation
from callboard.agents.step_journal import CallFrame
from callboard.agents.waiting import wait_inside
from callboard.errors import CallboardError, TimedOutError
from callboard.journal import keys
from callboard.journal.waits import Wait
from callboard.runtime.effects import CallAgent, Effect, ReportStatus
from callboard.runtime.replay import Replayer

if TYPE_CHECKING:
    from callboard.runtime.handler import LocalEffectHandler


class InlineReplayer(Replayer):
    """A `Replayer` whose journal is the inner calls of `caller`."""

    def __init__(self, handler: LocalEffectHandler, caller: Invocation) -> None:
        super().__init__((), lambda records: None, handler)
        self._local = handler
        self._caller = caller

    @override
    async def perform(self, key: str, effect: Effect) -> dict[str, Any]:
        if isinstance(effect, ReportStatus):
            return await super().perform(key, effect)
        if isinstance(effect, CallAgent):
            return await self._call_agent(key, effect)

        async def decide(frame: CallFrame) -> dict[str, Any]:
            return {"result": await self._local.decide(key, effect)}

        return dict((await self._caller.recorded("decision", self._digest(key), decide))["result"])

    @override
    async def sleep(self, key: str, seconds: float) -> None:
        async def sleep(frame: CallFrame) -> dict[str, Any]:
            await asyncio.sleep(seconds)
            return {"result": None}

        await self._caller.recorded("decision", self._digest(key), sleep)

    @override
    async def wait(self, wait: Wait) -> Any:
        digest = self._caller.lasting_digest(
            keys.path_of(wait["key"]), wait["message"], wait["input"]
        )
        try:
            return await wait_inside(self._caller, digest, wait, lasting=wait["kind"] == "event")
        except TimedOutError:
            raise TimeoutError from None

    async def _call_agent(self, key: str, effect: CallAgent) -> dict[str, Any]:
        try:
            invocation = self._local.invocation(effect)
        except CallboardError as error:
            return dict(self._local.never_started(effect, error))
        subject, task = self._digest(key, effect.agent, effect.handoff.input), effect.handoff.task
        return dict(await recorded_handoff(self._caller, subject, task, lambda number: invocation))

    def _digest(self, key: str, *request: Any) -> str:
        return self._caller.lasting_digest(key.removeprefix(self._caller.handoff.key), *request)
