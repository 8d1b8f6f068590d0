"""Runs on this machine: each has one driver at most, and no answer is left without one."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager

from callboard.base.errors import OperationError
from callboard.runs.records import ENDED, Record, RunHeader, RunSummary, calls_off
from callboard.runs.run import Run
from callboard.runs.store import Release, RunStore
from callboard.workflow.driver import POLL_SECONDS, Driver
from callboard.workflow.keeper import CANCEL_PATIENCE_SECONDS, Amend, Attending
from callboard.workflow.performer import Workshop
from callboard.workflow.plan import Plan

_GLANCE_SECONDS = 0.05
"""Long enough to outlast another process's `is_driven`, which holds the claim for an instant."""


class LocalKeeper:
    """A `Keeper` whose runs are in a `RunStore`, and are driven by whoever claims them."""

    def __init__(self, workshop: Workshop, store: RunStore) -> None:
        self._shop = workshop
        self._store = store
        self._claims: dict[str, Release] = {}

    async def header(self, run_id: str) -> RunHeader | None:
        """Return what a run froze."""
        return self._store.header(run_id)

    async def journal(self, run_id: str) -> list[Record]:
        """Return a run's journal."""
        return self._store.read(run_id)

    async def follow(self, header: RunHeader) -> AsyncIterator[Record]:
        """Yield the journal, for as long as any process drives the run."""
        seen = 0
        while True:
            driven = self.is_driven(header.id)
            records = self._store.read(header.id, seen)
            seen += len(records)
            for record in records:
                yield record
            if not driven:
                return
            await asyncio.sleep(POLL_SECONDS)

    def is_driven(self, run_id: str) -> bool:
        """Say whether any process is driving a run."""
        if not self._claim(run_id, 0):
            return True
        self._release(run_id)
        return False

    async def summaries(
        self, project: str | None, status: str | None, limit: int | None, offset: int
    ) -> list[RunSummary]:
        """Return runs, newest first."""
        return self._store.summaries(project, status, limit, offset)

    async def start(self, header: RunHeader, plan: Plan) -> Attending | None:
        """Add a run. It is claimed first, so that nobody takes it for an interrupted one."""
        with self._claiming(header.id):
            if self._store.create(header):
                return self._drive(header, plan)
        self._release(header.id)
        return None

    async def resume(self, header: RunHeader, amend: Amend) -> Attending:
        """Drive a run that nobody is driving."""
        with self._claiming(header.id):
            if records := amend(self._store.read(header.id)):
                self._store.append(header.id, records)
            return self._drive(header)

    async def signal(self, header: RunHeader, signal: Record) -> Attending | None:
        """Record a person's word, and act on it unless the run has a driver, who will."""
        self._store.append(header.id, [signal])
        self._shop.events.emit(header, "run:signal", signal.data)
        deadline = time.monotonic() + CANCEL_PATIENCE_SECONDS * calls_off(signal)
        while not self._claim(header.id):
            if time.monotonic() >= deadline:
                return None
            await asyncio.sleep(POLL_SECONDS / 4)
        return self._drive(header)

    async def delete(self, run_ids: Sequence[str]) -> None:
        """Forget runs."""
        self._store.delete(run_ids)

    def close(self) -> None:
        """Close the store."""
        self._store.close()

    def _claim(self, run_id: str, seconds: float = _GLANCE_SECONDS) -> bool:
        if run_id in self._claims or not (release := self._store.claim(run_id, seconds)):
            return False
        self._claims[run_id] = release
        return True

    def _release(self, run_id: str) -> None:
        self._claims.pop(run_id)()

    @contextmanager
    def _claiming(self, run_id: str) -> Iterator[None]:
        """Claim a run or raise, and let go of it if the block fails."""
        if not self._claim(run_id):
            fix = f"'callboard runs show {run_id}' shows how far it is."
            raise OperationError(f"The run {run_id} is being driven by another process.", fix=fix)
        try:
            yield
        except BaseException:
            self._release(run_id)
            raise

    def _drive(self, header: RunHeader, plan: Plan | None = None) -> Attending:
        """Drive a claimed run, and let go of it at the end."""
        begun = False

        async def drive() -> Run:
            nonlocal begun
            begun, driver = True, Driver(self._shop, self._store, header)
            while True:
                try:
                    run = await driver.drive(plan)
                finally:
                    self._release(header.id)
                # An answer that came while the run was claimed was left for this driver to act on.
                if run.status in ENDED or not (driver.is_behind() and self._claim(header.id)):
                    return run

        def release_if_never_begun(task: Attending) -> None:
            if not begun:
                self._release(header.id)

        attending = asyncio.create_task(drive())
        attending.add_done_callback(release_if_never_begun)
        return attending
