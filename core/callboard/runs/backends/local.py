"""Executes runs in this process. A lock lets only one process execute a run at a time."""

from __future__ import annotations

import asyncio
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from typing_extensions import override

from callboard.agents.consent import with_consent
from callboard.errors import OperationError
from callboard.events import EventName
from callboard.journal.records import (
    ENDED,
    Record,
    RunHeader,
    RunSummary,
    cancels_run,
    last_status,
    status_record,
)
from callboard.journal.resume import RunUsage
from callboard.runs.backends.protocol import CANCEL_WAIT_SECONDS, Amend, RunBackend, RunTask
from callboard.runs.filters import RunFilter
from callboard.runs.graph import graph_of
from callboard.runs.stores.protocol import Release, RunStore
from callboard.runs.view import Run, run_of
from callboard.runtime.handler import LocalEffectHandler
from callboard.runtime.interpreter import interpret
from callboard.runtime.replay import Replayer
from callboard.runtime.runtime import Runtime
from callboard.storage import LockedError, when_unlocked, without_waiting
from callboard.workflow.plan import Plan

logger = logging.getLogger("callboard")
_POLL_SECONDS = 0.1
"""How soon one process sees what another has done to a run."""
_LOCK_WAIT_SECONDS = 0.05
"""Long enough to outlast another process's `is_executing`, which holds the lock for an instant."""
_PAUSE_SECONDS = 0.005
"""Between tries for a run's lock, and between deletions, so that other writers get a turn."""
_LONG_LIST = 2000
"""A list that may be longer is read in a thread."""


class LocalBackend(RunBackend):
    """Keeps runs in a `RunStore`. Whichever process locks a run executes it."""

    def __init__(self, runtime: Runtime, store: RunStore) -> None:
        self._runtime = runtime
        self._store = store
        self._locks: dict[str, Release] = {}
        self._locked_out: dict[str, None] = {}
        """The runs of this backend that a locked store has interrupted, in that order."""

    @override
    async def header(self, run_id: str) -> RunHeader | None:
        return await when_unlocked(self._store.header, run_id)

    @override
    async def journal(self, run_id: str) -> list[Record]:
        return await when_unlocked(self._store.read, run_id)

    @override
    async def follow(self, header: RunHeader) -> AsyncIterator[Record]:
        seen = 0
        while True:
            executing = self.is_executing(header.id)
            records = await when_unlocked(self._store.read, header.id, seen)
            seen += len(records)
            for record in records:
                yield record
            if not executing:
                return
            await asyncio.sleep(_POLL_SECONDS)

    @override
    def is_executing(self, run_id: str) -> bool:
        with suppress(OperationError):  # Nothing can be executing on a read-only store.
            if not self._try_lock(run_id):
                return True
            self._unlock(run_id)
        return False

    @override
    async def summaries(self, wanted: RunFilter) -> list[RunSummary]:
        most = wanted.limit if wanted.ids is None else len(wanted.ids)
        if wanted.search or most is None or most > _LONG_LIST:
            return await asyncio.to_thread(self._store.summaries, wanted)
        return await when_unlocked(self._store.summaries, wanted)

    @override
    async def count(self, wanted: RunFilter) -> int:
        return await asyncio.to_thread(self._store.count, wanted)

    async def due(self, project: str) -> list[str]:
        """Return the runs that a locked store interrupted here, and those past a deadline."""
        overdue = await when_unlocked(self._store.overdue, project, time.time())
        return [*dict.fromkeys([*self._locked_out, *overdue])]

    @override
    async def start(self, header: RunHeader, plan: Plan) -> RunTask | None:
        async with self._locking(header.id):  # First, so that nobody takes the run for interrupted.
            if await when_unlocked(self._store.create, header):
                return self._spawn(header, contextvars.copy_context(), plan)
        self._unlock(header.id)
        return None

    @override
    async def resume(self, header: RunHeader, amend: Amend) -> RunTask:
        async with self._locking(header.id):
            if records := amend(await self.journal(header.id)):
                await when_unlocked(self._store.append, header.id, records)
            return self._spawn(header, contextvars.Context())

    @override
    async def signal(self, header: RunHeader, signal: Record) -> RunTask | None:
        await when_unlocked(self._store.append, header.id, [signal])
        self._runtime.events.emit(header, EventName.RUN_SIGNAL, signal.data)
        deadline = time.monotonic() + CANCEL_WAIT_SECONDS * cancels_run(signal)
        while not await self._lock(header.id):
            if time.monotonic() >= deadline:
                return None
            await asyncio.sleep(_POLL_SECONDS / 4)
        return self._spawn(header, contextvars.Context())

    @override
    async def audit(self, header: RunHeader, signal: Record) -> None:
        await when_unlocked(self._store.append, header.id, [signal])

    @override
    async def delete(self, run_ids: Sequence[str]) -> None:
        left = [*run_ids]
        for run_id in left:
            self._locked_out.pop(run_id, None)
        while left:
            del left[: await when_unlocked(self._store.delete, left)]
            await asyncio.sleep(_PAUSE_SECONDS)
        try:
            await when_unlocked(self._store.erase_deleted)
        except LockedError as error:
            logger.warning("%s", error)

    @override
    def close(self) -> None:
        self._store.close()

    async def _lock(self, run_id: str) -> bool:
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while not self._try_lock(run_id):
            if run_id in self._locks or time.monotonic() > deadline:
                return False
            await asyncio.sleep(_PAUSE_SECONDS)
        return True

    def _try_lock(self, run_id: str) -> bool:
        if run_id in self._locks or not (release := self._store.lock(run_id)):
            return False
        self._locks[run_id] = release
        return True

    def _unlock(self, run_id: str) -> None:
        self._locks.pop(run_id)()

    @asynccontextmanager
    async def _locking(self, run_id: str) -> AsyncIterator[None]:
        """Lock a run or raise, and unlock it only if the block fails."""
        if not await self._lock(run_id):
            fix = f"'callboard runs show {run_id}' shows how far it is."
            raise OperationError(f"The run {run_id} is being driven by another process.", fix=fix)
        try:
            yield
        except BaseException:
            self._unlock(run_id)
            raise

    def _spawn(
        self, header: RunHeader, variables: contextvars.Context, plan: Plan | None = None
    ) -> RunTask:
        """Start a task that executes a locked run, and unlocks it at the end.

        A resumed run gets empty context `variables`, so that it never acts as whoever resumed it.
        """
        begun = False

        async def execute() -> Run:
            nonlocal begun
            begun = True
            self._locked_out.pop(header.id, None)
            try:
                return await self._execute_until_idle(header, plan)
            except LockedError:
                self._locked_out[header.id] = None
                raise

        def unlock_if_never_begun(task: RunTask) -> None:
            if not begun:
                self._unlock(header.id)

        task = asyncio.create_task(execute(), context=variables)
        task.add_done_callback(unlock_if_never_begun)
        return task

    async def _execute_until_idle(self, header: RunHeader, plan: Plan | None) -> Run:
        while True:
            try:
                journal = await self.journal(header.id)
                signals = sum(record.kind == "signal" for record in journal)
                run = await self._execute(header, journal, plan)
            finally:
                self._unlock(header.id)
            # Whoever sent a signal while the run was locked has left it for this task.
            is_behind = not run.ended and len(await self._signals(header)) > signals
            if not (is_behind and await self._lock(header.id)):
                return run

    async def _signals(self, header: RunHeader) -> list[Record]:
        return await when_unlocked(self._store.signals, header.id)

    async def _execute(self, header: RunHeader, journal: list[Record], plan: Plan | None) -> Run:
        """Interpret the run until it ends or waits. If interrupted, it stays resumable."""
        if last_status(journal) in ENDED:
            return run_of(header, journal)

        def commit(records: list[Record]) -> None:
            self._store.append(header.id, records)
            journal.extend(records)

        handler = LocalEffectHandler(
            self._runtime, with_consent(header, journal), RunUsage.of(journal)
        )
        retry = when_unlocked if self._store.is_shared else None
        replayer = Replayer(journal, commit, handler, version=header.version, retry=retry)
        try:
            if any(cancels_run(record) for record in journal if record.kind == "signal"):
                end = status_record("cancelled", replayer.now())
            else:
                replayer.add(status_record("running", replayer.now()))
                if last_status(journal) == "waiting":
                    await replayer.commit()
                end = await self._supervise(header, plan or Plan.from_json(header.plan), replayer)
            replayer.add(end)
            await replayer.commit()
            return await self._conclude(header, journal)
        except asyncio.CancelledError:
            with suppress(OperationError):
                await replayer.commit()
            raise
        except OperationError as error:
            error.fix = f"{error.fix} Then 'callboard runs resume {header.id}' goes on."
            raise

    async def _supervise(self, header: RunHeader, plan: Plan, replayer: Replayer) -> Record:
        """Interpret the run, while reporting its progress and watching for a cancellation."""
        limits = self._runtime.environment.limits
        work = asyncio.create_task(interpret(header, plan, replayer, limits))
        try:
            while not (await asyncio.wait([work], timeout=_POLL_SECONDS))[0]:
                with suppress(LockedError):  # Both can wait for the next turn.
                    if any(map(cancels_run, without_waiting(self._store.signals, header.id))):
                        return status_record("cancelled", replayer.now())
                    without_waiting(replayer.report_progress)
            return work.result()
        finally:
            if work.cancel():
                await asyncio.wait([work])
                if not work.cancelled():
                    work.exception()  # asyncio would log an exception that nobody retrieved.

    async def _conclude(self, header: RunHeader, journal: list[Record]) -> Run:
        known = {record.key for record in journal if record.kind == "signal"}
        late = [each for each in await self._signals(header) if each.key not in known]
        run = run_of(header, [*journal, *late])
        if self._runtime.events.has_listeners:
            graph = graph_of(step.to_json() for step in run.steps).to_json()
            counts = {"node_count": len(graph["nodes"]), "edge_count": len(graph["edges"])}
            self._runtime.events.emit(header, EventName.EXECUTION_GRAPH, graph | counts)
        return run
