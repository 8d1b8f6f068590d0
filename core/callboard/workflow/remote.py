"""Runs on a remote engine, which keeps them and has its own workers drive them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from callboard.runs.events import EventBus, event_of, replay
from callboard.runs.records import ENDED, Record, RunHeader, RunSummary, calls_off
from callboard.runs.remote import RemoteStore
from callboard.runs.run import Run, run_of
from callboard.workflow.keeper import CANCEL_PATIENCE_SECONDS, Amend, Attending
from callboard.workflow.plan import Plan

_STALL_SECONDS = 3.0


class RemoteKeeper:
    """A `Keeper` that follows its runs, and tells the board's subscribers what it reads."""

    def __init__(self, store: RemoteStore, events: EventBus, board: dict[str, Any]) -> None:
        self._store = store
        self._events = events
        self._board = board

    async def header(self, run_id: str) -> RunHeader | None:
        """Return what a run froze. Its project is this one, whatever its folder was called."""
        header = await self._store.header(run_id)
        return header and replace(header, board=self._board)

    async def journal(self, run_id: str) -> list[Record]:
        """Return a run's journal."""
        async with aclosing(self._store.read(run_id)) as batches:
            return await anext(batches)

    async def follow(self, header: RunHeader, after: Record | None = None) -> AsyncIterator[Record]:
        """Yield the journal until the run rests, which it must do `after` that signal."""
        journal: list[Record] = []
        async with aclosing(self._store.read(header.id)) as batches:
            async for batch in batches:
                for record in batch:
                    journal.append(record)
                    after = None if after and after.key == record.key else after
                    yield record
                if not after and _rests(header, journal):
                    return

    def is_driven(self, run_id: str) -> bool:
        """Say yes: the engine finds another worker for a run that has lost its own."""
        return True

    async def summaries(
        self, project: str | None, status: str | None, limit: int | None, offset: int
    ) -> list[RunSummary]:
        """Return runs, newest first. Other projects' runs are their owners' to list and prune."""
        every = sorted(await self._store.summaries(), key=lambda each: -each.created)
        return [each for each in every if status in (None, each.status)][offset:][:limit]

    async def start(self, header: RunHeader, plan: Plan) -> Attending | None:
        """Add a run, and follow it."""
        return self._attend(header, 0) if await self._store.start(header) else None

    async def resume(self, header: RunHeader, amend: Amend) -> Attending:
        """Reopen a failed run. Any other needs only following."""
        journal = await self.journal(header.id)
        if records := amend(journal):
            await self._store.reopen(header.id, records)
        return self._attend(header, len(journal))

    async def signal(self, header: RunHeader, signal: Record) -> Attending:
        """Send a person's word, and follow what comes of it."""
        known = len(await self.journal(header.id))
        await self._store.signal(header.id, signal)
        return self._attend(header, known, signal)

    async def delete(self, run_ids: Sequence[str]) -> None:
        """Forget runs."""
        await self._store.delete(run_ids)

    def close(self) -> None:
        """Do nothing: a connection ends when it is dropped."""

    def _attend(self, header: RunHeader, known: int, signal: Record | None = None) -> Attending:
        """Follow a run, and tell of the records beyond the first `known`."""

        async def attend() -> Run:
            journal, started = list[Record](), set[str]()
            explaining = asyncio.create_task(self._explain_holdups(header))
            patience = CANCEL_PATIENCE_SECONDS if signal and calls_off(signal) else None
            try:
                async with asyncio.timeout(patience):
                    async for record in self.follow(header, signal):
                        journal.append(record)
                        for event in replay(header, record, started):
                            if len(journal) > known:
                                self._events.pass_on(event)
            except TimeoutError:
                pass  # No worker has heard it yet. The first that does will stop the run.
            finally:
                explaining.cancel()
            return run_of(header, journal)

        return asyncio.create_task(attend())

    async def _explain_holdups(self, header: RunHeader) -> None:
        said = None
        with suppress(Exception):  # Whatever it is, those who follow the run meet it too.
            while True:
                await asyncio.sleep(_STALL_SECONDS)
                if (message := await self._store.holdup(header.id)) not in (None, said):
                    said = message
                    self._events.pass_on(event_of(header, "run:note", {"message": message}))


def _rests(header: RunHeader, journal: list[Record]) -> bool:
    """Say whether a run has ended, or waits with every answer acted upon."""
    last = next((each for each in reversed(journal) if each.kind in ("status", "signal")), None)
    if last is None or last.kind == "signal":
        return False
    status = last.data["status"]
    return status in ENDED or status == "waiting" == run_of(header, journal).status
