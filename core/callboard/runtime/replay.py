"""Gives each effect its recorded result if the journal has one, and otherwise records it."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from callboard.agents.step_journal import StepLog
from callboard.errors import Failure
from callboard.journal import keys
from callboard.journal.records import FORMAT_VERSION, CallRecord, Record
from callboard.journal.resume import results_in
from callboard.journal.waits import Wait, deadline_of
from callboard.runtime.effects import (
    ApplyPolicy,
    CallAgent,
    Effect,
    ReportStatus,
    SelectAgent,
    Stopped,
    Suspended,
)
from callboard.runtime.inbox import Inbox, timeout_of

T = TypeVar("T")
_EFFECTS_BETWEEN_YIELDS = 128
_SHOWN_WHILE_RUNNING = ("agent", "from", "task", "reason", "started", "input")


class EffectHandler(Protocol):
    """Performs the effects that the journal has no result for."""

    async def call_agent(self, effect: CallAgent, log: StepLog) -> CallRecord:
        """Run an agent and return its record. The calls that it makes are recorded in `log`."""

    async def decide(self, key: str, effect: SelectAgent | ApplyPolicy) -> dict[str, Any]:
        """Select an agent, or apply an error policy."""

    def now(self) -> float:
        """Return the seconds since the epoch."""

    async def yield_control(self) -> None:
        """Let other tasks and Ctrl-C through, even among agents that never await."""

    def on_record(self, record: Record) -> None:
        """Observe a record as it is added to the journal."""


class Replayer:
    """Performs each effect once: asked again under the same key, it returns the recorded result.

    A result is committed before the next step starts. Given the same results it does things in
    the same order, so a remote engine can replay it too.

    Args:
        journal: The run's records so far.
        commit: Stores new records, and returns once they are safe.
        handler: Performs what has no recorded result.
        fan_out: The most branches of one step that may run at once.
        version: The format that the run was started with.
        retry: Calls a function that commits, and again for as long as the store is locked.
    """

    def __init__(
        self,
        journal: Sequence[Record],
        commit: Callable[[list[Record]], None],
        handler: EffectHandler,
        fan_out: int = sys.maxsize,
        version: int = FORMAT_VERSION,
        *,
        retry: Callable[[Callable[[], None]], Awaitable[None]] | None = None,
    ) -> None:
        self.now = handler.now
        self.deadline_clock = handler.now
        """Returns the time by which a wait's deadline has or has not passed."""
        self._fan_out = fan_out
        self._results = results_in(journal)
        self._commit = commit
        self._retry = retry
        self._handler = handler
        self._pending: list[Record] = []
        self._commits = 0
        self._running: dict[str, tuple[_StepLog, CallRecord]] = {}
        self._open_fan_outs = 0
        self._effects = 0
        self._inbox = Inbox(journal)
        self._inner: dict[str, list[Record]] = {}
        for record in journal:
            if record.kind == "inner":
                self._index(record)
        self.version = version
        self.deadlines: list[float] = []
        """When each wait that the current pass has met times out."""

    async def perform(self, key: str, effect: Effect) -> dict[str, Any]:
        """Return an effect's recorded result, or perform it and return once that is recorded."""
        self._effects += 1
        if self._effects > _EFFECTS_BETWEEN_YIELDS:  # Other branches that arrive wait too.
            await self._handler.yield_control()
            self._effects = 0
        if (result := self._results.get(key)) is not None:
            return result
        if isinstance(effect, ReportStatus):
            now = self.now()
            ended = {} if effect.fields["status"] in ("running", "waiting") else {"ended": now}
            return self.add(Record(key, "step", {**effect.fields, "started": now, **ended}))
        if isinstance(effect, CallAgent):
            record = Record(key, "step", {"after": effect.after, **await self._call(key, effect)})
        else:
            record = Record(key, "call", await self._handler.decide(key, effect))
        self.add(record)
        if self._open_fan_outs:
            commits = self._commits
            await asyncio.sleep(0)  # Branches that are ready share this commit.
            if self._commits > commits:
                return record.data
        await self.commit()
        return record.data

    async def wait(self, wait: Wait) -> Any:
        """Return what ended a step's wait.

        Raises:
            Suspended: Nothing has yet.
            TimeoutError: Its deadline did.
        """
        if (outcome := self._outcome(wait)) is None:
            raise Suspended
        if "timed_out" in outcome:
            raise TimeoutError
        return outcome["result"]

    async def sleep(self, key: str, seconds: float) -> None:
        """Sleep, unless the journal says that this sleep is over."""
        if key not in self._results:
            await asyncio.sleep(seconds)
            self.add(Record(key, "call", {"seconds": seconds}))

    async def gather(
        self, key: str, branches: Sequence[Callable[[], Awaitable[T]]], limit: int
    ) -> list[T]:
        """Run branches, `limit` at a time, and return their values in order.

        A branch that is `Stopped` cancels the others, and is recorded so that a replay agrees on
        which failed first. One that is `Suspended` keeps its slot, and lets the others finish.
        """
        if halt := self._results.get(key):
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
                    if self.version > 1:  # It keeps its slot.
                        return
                except Exception as error:  # noqa: BLE001 - raised below, once the others have ended
                    errors.append(error)
                    for other in workers:
                        if other is not asyncio.current_task():
                            other.cancel()

        self._open_fan_outs += 1
        width = min(limit, len(branches), self._fan_out)
        workers = [asyncio.create_task(work()) for _ in range(width)]
        try:  # A TaskGroup would cancel them in no fixed order.
            await asyncio.gather(*workers, return_exceptions=True)
        finally:
            self._open_fan_outs -= 1
        if errors:
            if isinstance(errors[0], Stopped):
                self.add(Record(key, "call", errors[0].failure.to_json()))
            raise errors[0]
        if len(values) < len(branches):
            raise Suspended
        return [values[index] for index in range(len(branches))]

    async def with_timeout(self, key: str, work: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Return the value of `work`, or cancel it, record that, and raise `TimeoutError`."""
        if key in self._results:
            raise TimeoutError
        try:
            async with asyncio.timeout(seconds):
                return await work()
        except TimeoutError:
            self.add(Record(key, "call", {"seconds": seconds}))
            raise

    def receive(self, record: Record) -> None:
        """Take in a record that another process has already stored, such as a signal."""
        if record.kind == "inner":
            self._index(record)
            return
        self._results[record.key] = record.data
        if record.kind != "step":
            self._inbox.observe(record)

    def inner_records(self, key: str) -> Sequence[Record]:
        """Return the records of the calls inside a step, in every attempt at it."""
        return self._inner.get(keys.path_of(key), ())

    def adopt(self, records: Iterable[Sequence[Any]]) -> None:
        """Add those of another run's records that this journal does not have yet."""
        for record in records:
            if record[0] not in self._results:
                self.add(Record(*record))

    def add(self, record: Record) -> dict[str, Any]:
        """Queue a record for the next commit, and return its data."""
        self.receive(record)
        self._pending.append(record)
        self._handler.on_record(record)
        return record.data

    async def commit(self) -> None:
        """Return once the queued records are safe."""
        if self._retry:
            await self._retry(self.flush)
        else:
            self.flush()

    def flush(self, *records: Record) -> None:
        """Commit the queued records, and `records` after them."""
        for record in records:
            self.add(record)
        if self._pending:
            self._commit(self._pending)
            self._pending = []
            self._commits += 1

    def report_progress(self) -> None:
        """Commit a record of each agent that is running, for other processes to see."""
        for key in self._running:
            self._report_running(key)
        self.flush()

    async def _call(self, key: str, effect: CallAgent) -> CallRecord:
        """Run an agent to its end, starting it again each time that a wait inside it is over."""
        while True:
            if progress := self._results.get(f"{key}:running"):
                self._resolve_waits(key, progress)
            log = _StepLog(key, self.inner_records(key), self, effect.after)
            try:
                record = await self._handler.call_agent(effect, log)
            except asyncio.CancelledError:
                self._report_running(key)
                raise
            finally:
                self._running.pop(key, None)
            for inner in record.pop("inner", ()):
                self.add(Record(*inner))
            if record["status"] != "waiting":
                return record
            if record["waits"]:  # With none, the engine has only paused it.
                fields: dict[str, Any] = {"status": "waiting", "waits": record["waits"]}
                fields |= {"streamed": record["streamed"]} if "streamed" in record else {}
                self.add(Record(f"{key}:running", "step", log.shown(record) | fields))

    def _resolve_waits(self, key: str, progress: dict[str, Any]) -> None:
        """Record the end of each wait inside a step that is over, or raise if none is."""
        if not progress.get("waits"):
            return
        ended = [(w, outcome) for w in progress["waits"] if (outcome := self._outcome(w))]
        if not ended:
            raise Suspended
        for wait, outcome in ended:
            data = {"status": "succeeded", "result": outcome.get("result")}
            if "timed_out" in outcome:
                data = {"status": "failed", "error": timeout_of(wait).to_json()}
            self.add(Record(wait["key"].replace("~", ":"), "inner", data))
        self.add(Record(f"{key}:running", "step", progress | {"status": "running", "waits": []}))

    def _outcome(self, wait: Wait) -> dict[str, Any] | None:
        key = f"{wait['key']}:event"
        now = self.deadline_clock()
        outcome = self._results.get(key) or self._inbox.outcome(wait, self._results, now)
        if outcome is None and (deadline := deadline_of(wait)) is not None:
            self.deadlines.append(deadline)
        if outcome and wait["kind"] == "event" and key not in self._results:
            self.add(Record(key, "call", outcome))
        return outcome

    def _index(self, record: Record) -> None:
        self._inner.setdefault(keys.path_of(record.key.partition(":")[0]), []).append(record)

    def _report_running(self, key: str) -> None:
        if key in self._running and f"{key}:running" not in self._results:
            log, record = self._running[key]
            self.add(Record(f"{key}:running", "step", log.shown(record)))


@dataclass(slots=True)
class _StepLog:
    """A `StepLog` that adds to the run's journal."""

    key: str
    records: Sequence[Record]
    replayer: Replayer
    after: str | None
    must_pause: bool = False

    def shown(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Return what people see of a call that has not ended."""
        # A remote engine replays a run of format 1, and must get the records that it has.
        names = _SHOWN_WHILE_RUNNING if self.replayer.version > 1 else _SHOWN_WHILE_RUNNING[:-1]
        fields = {name: record[name] for name in names if name in record}
        return fields | {"after": self.after, "status": "running"}

    def started(self, record: CallRecord) -> None:
        self.replayer._running[self.key] = self, record

    def add(self, record: Record) -> None:
        self.replayer._report_running(self.key)
        self.replayer.add(record)

    async def commit(self) -> None:
        await self.replayer.commit()
