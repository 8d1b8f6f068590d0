"""Drives a run from inside a remote engine, which makes its calls and keeps its journal."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from callboard.base.errors import CallboardError
from callboard.base.limits import Limits
from callboard.runs.records import Failure, Record, RunHeader, RunStatus, calls_off, status_record
from callboard.workflow.driver import conclusion
from callboard.workflow.engine import Choose, Consult, Invoke, Suspended
from callboard.workflow.errands import Errand, pack
from callboard.workflow.journal import JournalEngine
from callboard.workflow.plan import Plan
from callboard.workflow.resuming import Spent


class Dispatcher(Protocol):
    """All that a remote engine lends a `Conductor`, besides its event loop."""

    def now(self) -> float:
        """Return the seconds since the epoch."""

    async def send(self, errand: Errand) -> dict[str, Any]:
        """Return what a `Worker` makes of an errand. A `CallboardError` fails its step."""

    async def breathe(self) -> None:
        """Break up a long stretch of interpreting."""


class Conductor:
    """Is as pure as the interpreter, so an engine may replay it.

    The engine keeps what `news` returns, and the signals that it passes to `hear`. Those records
    are the journal, from which another conductor can go on at any time.
    """

    def __init__(
        self,
        header: RunHeader,
        journal: Sequence[Record],
        dispatcher: Dispatcher,
        *,
        limits: Mapping[str, int],
        fan_out: int,
    ) -> None:
        """`limits` are those that the run started with, and `fan_out` bounds the errands out."""
        self._header = header
        self._dispatcher = dispatcher
        self._limits = Limits(**{k: v for k, v in limits.items() if hasattr(Limits, k)})
        self._news: list[Record] = []
        self._courier = _Courier(dispatcher, Spent.of(journal), fan_out)
        self._engine = JournalEngine(journal, self._news.extend, self._courier, fan_out)
        self._signals = {each.key: each for each in journal if each.kind == "signal"}
        self._heard = asyncio.Event()
        self._pass: asyncio.Task[Record] | None = None

    async def conduct(self) -> RunStatus:
        """Interpret the run, through its waits for people, until it ends or has been paused."""
        plan, status = Plan.from_json(self._header.plan), None
        while not self._is_called_off():
            if status != "running":
                status = self._record(status_record("running", self._dispatcher.now()))
            self._heard.clear()
            end = await self._interpret(plan)
            if end and end.data["status"] != "waiting":
                return self._record(end)
            if end and self._courier.paused:
                return "running"
            if end and not self._heard.is_set():
                status = self._record(end)
                await self._heard.wait()
        return self._record(status_record("cancelled", self._dispatcher.now()))

    def hear(self, signal: Record) -> None:
        """Take in a person's word. The first for a key is the one that counts."""
        if signal.key not in self._signals:
            self._signals[signal.key] = signal
            self._engine.learn(signal)
            self._heard.set()
            if self._pass and calls_off(signal):
                self._pass.cancel()

    def pause(self) -> None:
        """Send no more errands, so that `conduct` returns `running` once those out are back."""
        self._courier.paused = True

    def news(self) -> list[Record]:
        """Return the records that are not yet kept, and forget them."""
        self._engine.show_progress()
        news, self._news[:] = list(self._news), []
        return news

    async def _interpret(self, plan: Plan) -> Record | None:
        """Make one pass, and return the status that it ends in, or None if it is called off."""
        self._pass = asyncio.create_task(conclusion(self._header, plan, self._engine, self._limits))
        try:
            return await self._pass
        except asyncio.CancelledError:
            if not self._is_called_off():
                raise
            return None

    def _is_called_off(self) -> bool:
        return any(map(calls_off, self._signals.values()))

    def _record(self, status: Record) -> RunStatus:
        self._engine.flush(status)
        name: RunStatus = status.data["status"]
        return name


class _Courier:
    """Performs each call by sending it out as an errand."""

    def __init__(self, dispatcher: Dispatcher, spent: Spent, fan_out: int) -> None:
        self.now, self.breathe = dispatcher.now, dispatcher.breathe
        self.paused = False
        self._send = dispatcher.send
        self._spent = spent
        self._room = asyncio.Semaphore(fan_out)

    async def invoke(self, call: Invoke, record: dict[str, Any]) -> None:
        handoff = call.handoff
        async with self._room:
            errand = self._admit(pack(handoff.key, call, spent=vars(self._spent)))
            told = {"task": handoff.task, "reason": handoff.reason}
            record.update({name: text for name, text in told.items() if text is not None})
            record.update({"agent": call.agent, "from": handoff.trail.agent, "started": self.now()})
            try:
                record.update(await self._send(errand))
            except CallboardError as error:
                seconds = round(self.now() - record["started"], 1)  # As long in every replay.
                record.update(status="failed", seconds=seconds, error=Failure.of(error).to_json())
        self._spent.add(record)

    async def ask(self, key: str, call: Choose | Consult) -> dict[str, Any]:
        async with self._room:
            try:
                return await self._send(self._admit(pack(key, call)))
            except CallboardError as error:
                failure = {"error": Failure.of(error).to_json()}
                return failure if isinstance(call, Choose) else {"action": "stop"}

    def recorded(self, record: Record) -> None:
        """Do nothing: a replay would tell of it again. `Worker.announce` is for that."""

    def _admit(self, errand: Errand) -> Errand:
        if self.paused:
            raise Suspended
        return errand
