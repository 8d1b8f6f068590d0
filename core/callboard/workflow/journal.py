"""The engine that keeps a journal of each outcome, wherever that journal is stored."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from callboard.runs.records import Failure, Record
from callboard.workflow.engine import Call, Choose, Consult, Invoke, Note, Stopped, Suspended
from callboard.workflow.resuming import answers_in

T = TypeVar("T")
_STEPS_BETWEEN_BREATHS = 128


class Performs(Protocol):
    """Does what the journal has no answer for."""

    async def invoke(self, call: Invoke, record: dict[str, Any]) -> None:
        """Run an agent, filling in `record` as it goes."""

    async def ask(self, key: str, call: Choose | Consult) -> dict[str, Any]:
        """Select an agent, or ask an error policy."""

    def now(self) -> float:
        """Return the seconds since the epoch."""

    async def breathe(self) -> None:
        """Break up a long stretch of interpreting."""

    def recorded(self, record: Record) -> None:
        """Learn of a new record."""


class JournalEngine:
    """An `Engine` that commits each outcome before the step after it starts.

    It does things in one order only, given the same answers, so a remote engine can replay it.
    """

    def __init__(
        self,
        journal: Iterable[Record],
        append: Callable[[list[Record]], None],
        performer: Performs,
        fan_out: int = sys.maxsize,
    ) -> None:
        self._fan_out = fan_out
        self._answers = answers_in(journal)
        self._append = append
        self._performer = performer
        self._pending: list[Record] = []
        self._flushes = 0
        self._in_flight: dict[str, dict[str, Any]] = {}
        self._branchings = 0
        self._steps = 0

    async def step(self, key: str, call: Call) -> dict[str, Any]:
        """Make a call, or give its recorded outcome."""
        self._steps += 1
        if self._steps > _STEPS_BETWEEN_BREATHS:  # Other branches that come by wait too.
            await self._performer.breathe()
            self._steps = 0
        if (answer := self._answers.get(key)) is not None:
            return answer
        if isinstance(call, Note):
            now = self._performer.now()
            ended = {} if call.fields["status"] in ("running", "waiting") else {"ended": now}
            return self.add(Record(key, "step", {**call.fields, "started": now, **ended}))
        if isinstance(call, Invoke):
            record = Record(key, "step", await self._invoke(key, call))
        else:
            record = Record(key, "call", await self._performer.ask(key, call))
        self.add(record)
        if self._branchings:
            flushes = self._flushes
            await asyncio.sleep(0)  # Branches that are ready join this commit.
            if self._flushes > flushes:
                return record.data
        self.flush()
        return record.data

    async def wait(self, key: str) -> None:
        """Return if the step is approved."""
        if self._answers.get(f"{key}:answer", {}).get("action") != "approve":
            raise Suspended

    async def sleep(self, key: str, seconds: float) -> None:
        """Sleep, unless that has been done."""
        if key not in self._answers:
            await asyncio.sleep(seconds)
            self.add(Record(key, "call", {"seconds": seconds}))

    async def branches(
        self, key: str, branches: Sequence[Callable[[], Awaitable[T]]], limit: int
    ) -> list[T]:
        """Run branches. Which failure cancelled the others is recorded, so a replay agrees."""
        if halt := self._answers.get(key):
            raise Stopped(Failure(**halt))
        values: dict[int, T] = {}
        errors: list[Exception] = []
        queue = enumerate(branches)

        async def work() -> None:
            for index, branch in queue:
                if errors:
                    return
                try:
                    values[index] = await branch()
                except Suspended:
                    continue
                except Exception as error:  # noqa: BLE001 - raised below, once the others have ended
                    errors.append(error)
                    for other in workers:
                        if other is not asyncio.current_task():
                            other.cancel()

        self._branchings += 1
        width = min(limit, len(branches), self._fan_out)
        workers = [asyncio.create_task(work()) for _ in range(width)]
        try:  # A TaskGroup would cancel them in no fixed order.
            await asyncio.gather(*workers, return_exceptions=True)
        finally:
            self._branchings -= 1
        if errors:
            if isinstance(errors[0], Stopped):
                self.add(Record(key, "call", errors[0].failure.to_json()))
            raise errors[0]
        if len(values) < len(branches):
            raise Suspended
        return [values[index] for index in range(len(branches))]

    async def within(self, key: str, work: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Give `work` a deadline. Missing it is recorded, so a replay agrees."""
        if key in self._answers:
            raise TimeoutError
        try:
            async with asyncio.timeout(seconds):
                return await work()
        except TimeoutError:
            self.add(Record(key, "call", {"seconds": seconds}))
            raise

    def learn(self, record: Record) -> None:
        """Take in a record that somebody else has added to the journal."""
        self._answers[record.key] = record.data

    def add(self, record: Record) -> dict[str, Any]:
        """Have a record go with the next commit, and return its data."""
        self._answers[record.key] = record.data
        self._pending.append(record)
        self._performer.recorded(record)
        return record.data

    def flush(self, *records: Record) -> None:
        """Commit what is pending, and `records`."""
        for record in records:
            self.add(record)
        if self._pending:
            self._append(self._pending)
            self._pending = []
            self._flushes += 1

    def now(self) -> float:
        """Return the time that records are given."""
        return self._performer.now()

    def show_progress(self) -> None:
        """Commit a note of each agent that is at work, for other processes to see."""
        for key, record in self._in_flight.items():
            self._note_running(key, record)
        self.flush()

    async def _invoke(self, key: str, call: Invoke) -> dict[str, Any]:
        record = self._in_flight[key] = {"after": call.after}
        try:
            await self._performer.invoke(call, record)
        except asyncio.CancelledError:
            self._note_running(key, record)
            raise
        finally:
            del self._in_flight[key]
        return record

    def _note_running(self, key: str, record: dict[str, Any]) -> None:
        if "started" in record and f"{key}:running" not in self._answers:
            shown = ("agent", "from", "task", "reason", "after", "started")
            fields = {name: record[name] for name in shown if name in record}
            self.add(Record(f"{key}:running", "step", fields | {"status": "running"}))
