"""The engine that keeps a journal in a `RunStore`, in memory or on disk."""

from __future__ import annotations

import asyncio
import time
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

    def choose(self, call: Choose) -> dict[str, Any]:
        """Select an agent."""

    def consult(self, call: Consult) -> dict[str, Any]:
        """Ask an error policy."""

    def recorded(self, record: Record) -> None:
        """Learn of a new record."""


class JournalEngine:
    """An `Engine` that commits each outcome before the step after it starts."""

    def __init__(
        self, journal: Iterable[Record], append: Callable[[list[Record]], None], performer: Performs
    ) -> None:
        self._answers = answers_in(journal)
        self._append = append
        self._performer = performer
        self._pending: list[Record] = []
        self._flushes = 0
        self._in_flight: dict[str, dict[str, Any]] = {}
        self._fan_outs = 0
        self._steps = 0

    async def step(self, key: str, call: Call) -> dict[str, Any]:
        """Make a call, or give its recorded outcome."""
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_BREATHS == 0:
            await asyncio.sleep(0)  # Agents that never wait must not keep Ctrl-C from being heard.
        if (answer := self._answers.get(key)) is not None:
            return answer
        if isinstance(call, Note):
            now = time.time()
            ended = {} if call.fields["status"] in ("running", "waiting") else {"ended": now}
            return self.add(Record(key, "step", {**call.fields, "started": now, **ended}))
        if isinstance(call, Invoke):
            record = Record(key, "step", await self._invoke(key, call))
        elif isinstance(call, Choose):
            record = Record(key, "call", self._performer.choose(call))
        else:
            record = Record(key, "call", self._performer.consult(call))
        self.add(record)
        if self._fan_outs:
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
                    for other in set(workers) - {asyncio.current_task()}:
                        other.cancel()

        self._fan_outs += 1
        try:
            async with asyncio.TaskGroup() as group:
                workers = [group.create_task(work()) for _ in range(min(limit, len(branches)))]
        finally:
            self._fan_outs -= 1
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
        if f"{key}:running" not in self._answers and "started" in record:
            shown = ("agent", "from", "task", "reason", "after", "started")
            fields = {name: record[name] for name in shown if name in record}
            self.add(Record(f"{key}:running", "step", fields | {"status": "running"}))
