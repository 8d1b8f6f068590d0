"""The backend for a remote engine, which stores runs and has its own workers execute them."""

from __future__ import annotations

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from typing_extensions import override

from callboard.errors import CallboardError
from callboard.events import EventBus, EventName, event_of
from callboard.journal.records import ENDED, Record, RunHeader, RunSummary, cancels_run
from callboard.runs.backends.protocol import CANCEL_WAIT_SECONDS, Amend, RunBackend, RunTask
from callboard.runs.backends.remote_engine import PagedStore, RemoteStore, StreamingStore
from callboard.runs.backends.remote_events import EventRelay
from callboard.runs.filters import RunFilter
from callboard.runs.view import Run, run_of
from callboard.workflow.plan import Plan

_STALL_SECONDS = 3.0
_TEXT_SECONDS, _SILENT_SECONDS = 0.25, 2.0
"""The time between requests for text: while it comes, and once none has come for a while."""


class RemoteBackend(RunBackend):
    """Follows a remote engine's runs, and passes their events to the board's subscribers."""

    def __init__(self, store: RemoteStore, events: EventBus, board: dict[str, Any]) -> None:
        self._store = store
        self._events = events
        self._board = board
        self._relays: dict[str, EventRelay] = {}
        self._watches: Counter[str] = Counter()

    @override
    async def header(self, run_id: str) -> RunHeader | None:
        header = await self._store.header(run_id)
        return header and replace(header, board=self._board)

    @override
    async def journal(self, run_id: str) -> list[Record]:
        async with aclosing(self._store.read(run_id)) as batches:
            return await anext(batches)

    async def follow(self, header: RunHeader, after: Record | None = None) -> AsyncIterator[Record]:
        """Yield the journal until the run ends or waits, and not before the signal `after`."""
        journal: list[Record] = []
        async with aclosing(self._store.read(header.id)) as batches:
            async for batch in batches:
                for record in batch:
                    # Whoever reads a step's end first must find its text emitted already.
                    if relay := self._relays.get(header.id):
                        relay.take(len(journal), record)
                    journal.append(record)
                    after = None if after and after.key == record.key else after
                    yield record
                if not after and _is_idle(header, journal):
                    return

    def is_executing(self, run_id: str) -> bool:
        """Say yes: the engine finds another worker for a run that has lost its own."""
        return True

    async def summaries(self, wanted: RunFilter) -> list[RunSummary]:
        """Return runs, newest first. Other projects' runs are their owners' to list and prune."""
        wanted = replace(wanted, project=None)
        if wanted.search.sort == "updated" or not isinstance(self._store, PagedStore):
            return wanted.page_of(sorted(await self._store.summaries(), key=lambda r: -r.created))
        found: list[RunSummary] = []
        async with aclosing(self._store.newest_first(wanted.status)) as runs:
            async for run in runs:
                if wanted.accepts(run):
                    found.append(run)
                if wanted.limit is not None and len(found) >= wanted.offset + wanted.limit:
                    break
        return wanted.page_of(found)

    async def start(self, header: RunHeader, plan: Plan) -> RunTask | None:
        """Add a run, and follow it."""
        is_new = await self._store.start(header)
        return self._watch(header, EventRelay(header, [], self._events)) if is_new else None

    async def resume(self, header: RunHeader, amend: Amend) -> RunTask:
        """Reopen a failed run. Any other needs only following."""
        journal = await self.journal(header.id)
        if records := amend(journal):
            await self._store.reopen(header.id, records)
        return self._watch(header, self._relay(header, journal))

    async def signal(self, header: RunHeader, signal: Record) -> RunTask:
        """Send a signal, and follow the run from there."""
        relay = self._relay(header, await self.journal(header.id))
        if cancels_run(signal):  # A cancelled step has no record to bring its text.
            await self._fetch_text(header, relay)
        await self._store.signal(header.id, signal)
        return self._watch(header, relay, signal)

    @override
    async def audit(self, header: RunHeader, signal: Record) -> None:
        await self._store.signal(header.id, signal)

    @override
    async def delete(self, run_ids: Sequence[str]) -> None:
        await self._store.delete(run_ids)

    async def due(self, project: str) -> list[str]:
        """Return none: the engine has timers and retries of its own."""
        return []

    def close(self) -> None:
        """Do nothing: a connection ends when it is dropped."""

    def _relay(self, header: RunHeader, journal: Sequence[Record]) -> EventRelay:
        return self._relays.get(header.id) or EventRelay(header, journal, self._events)

    def _watch(self, header: RunHeader, relay: EventRelay, signal: Record | None = None) -> RunTask:
        """Follow a run, and have its events emitted. Watches that overlap share a relay."""

        async def watch() -> Run:
            journal = list[Record]()
            explaining = asyncio.create_task(self._explain_stalls(header))
            polling = asyncio.create_task(self._poll_text(header, relay))
            seconds = CANCEL_WAIT_SECONDS if signal and cancels_run(signal) else None
            try:
                async with asyncio.timeout(seconds):
                    async for record in self.follow(header, signal):
                        journal.append(record)
            except TimeoutError:
                pass  # No worker has received it yet. The first that does will stop the run.
            finally:
                explaining.cancel()
                polling.cancel()
            return run_of(header, journal)

        def leave(_: RunTask) -> None:
            self._watches[header.id] -= 1
            if not self._watches[header.id]:
                del self._watches[header.id], self._relays[header.id]
                self._events.followed.discard(header.id)

        relay = self._relays.setdefault(header.id, relay)
        self._watches[header.id] += 1
        self._events.followed.add(header.id)
        task = asyncio.create_task(watch())
        task.add_done_callback(leave)
        return task

    async def _poll_text(self, header: RunHeader, relay: EventRelay) -> None:
        seconds = _TEXT_SECONDS
        while True:
            await asyncio.sleep(seconds)
            has_come = await self._fetch_text(header, relay)
            seconds = _TEXT_SECONDS if has_come else min(seconds * 1.25, _SILENT_SECONDS)

    async def _fetch_text(self, header: RunHeader, relay: EventRelay) -> bool:
        """Emit what the run's agents have written since, and say whether there was anything."""
        steps: Mapping[str, Mapping[str, str]] = {}
        if relay.wants_text and isinstance(self._store, StreamingStore):
            with suppress(CallboardError):  # The next request, or the step's end, brings it.
                steps = await self._store.text(header.id)
        return sum(relay.take_text(key, texts) for key, texts in steps.items()) > 0

    async def _explain_stalls(self, header: RunHeader) -> None:
        said = None
        with suppress(Exception):  # Whatever it is, those who follow the run meet it too.
            while True:
                await asyncio.sleep(_STALL_SECONDS)
                if (message := await self._store.holdup(header.id)) not in (None, said):
                    said = message
                    self._events.notify_subscribers(
                        event_of(header, EventName.RUN_NOTE, {"message": message})
                    )


def _moves_run(record: Record) -> bool:
    return record.kind == "status" or (record.kind == "signal" and not record.data.get("refused"))


def _is_idle(header: RunHeader, journal: list[Record]) -> bool:
    """Say whether a run has ended, or waits with every answer and deadline acted upon."""
    last = next(filter(_moves_run, reversed(journal)), None)
    if last is None or last.kind == "signal":
        return False
    if last.data.get("deadline", math.inf) <= time.time():
        return False
    status = last.data["status"]
    return status in ENDED or status == "waiting" == run_of(header, journal).status
