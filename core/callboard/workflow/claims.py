"""Sees to it that a run has one driver at most, and that no answer is left without one."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from callboard.base.errors import OperationError
from callboard.runs.records import ENDED, RunHeader
from callboard.runs.run import Run
from callboard.runs.store import Release, RunStore
from callboard.workflow.driver import POLL_SECONDS, Driver
from callboard.workflow.performer import Workshop
from callboard.workflow.plan import Plan

logger = logging.getLogger("callboard")

_GLANCE_SECONDS = 0.05
"""Long enough to outlast another process's `is_taken`, which holds the claim for an instant."""


class Claims:
    """The runs that one board is driving."""

    def __init__(self, workshop: Workshop, store: RunStore) -> None:
        self.workshop = workshop
        self.store = store
        self.background: dict[str, asyncio.Task[Run]] = {}

    def take(self, run_id: str) -> Claim | None:
        """Claim a run, or return None if it has a driver."""
        release = None if self._drives(run_id) else self.store.claim(run_id, _GLANCE_SECONDS)
        return Claim(self, release) if release else None

    @contextmanager
    def taken(self, run_id: str) -> Iterator[Claim]:
        """Claim a run or raise, and let go of it on leaving unless it is being driven."""
        if (claim := self.take(run_id)) is None:
            fix = f"'callboard runs show {run_id}' shows how far it is."
            raise OperationError(f"The run {run_id} is being driven by another process.", fix=fix)
        try:
            yield claim
        finally:
            if not self._drives(run_id):
                claim.release()

    def is_taken(self, run_id: str) -> bool:
        """Say whether any process is driving a run."""
        if self._drives(run_id) or not (release := self.store.claim(run_id, 0)):
            return True
        release()
        return False

    async def until_free(self, run_id: str, seconds: float) -> None:
        """Give a run's driver some time to let go of it."""
        deadline = time.monotonic() + seconds
        while self.is_taken(run_id) and time.monotonic() < deadline:  # noqa: ASYNC110 - a process
            await asyncio.sleep(POLL_SECONDS / 4)

    async def interrupt(self) -> None:
        """Stop driving the runs in the background."""
        if tasks := [task for task in self.background.values() if task.cancel()]:
            await asyncio.wait(tasks)

    def _drives(self, run_id: str) -> bool:
        return run_id in self.background and not self.background[run_id].done()


class Claim:
    """The sole right to drive one run."""

    def __init__(self, claims: Claims, release: Release) -> None:
        self._claims = claims
        self._release: Release | None = release

    def release(self) -> None:
        """Give the claim up, if that has not been done."""
        if release := self._release:
            self._release = None
            release()

    async def drive(self, header: RunHeader, plan: Plan | None = None, *, wait: bool) -> Run:
        """Drive the run until it ends or waits, or have that done in the background."""
        if wait:
            return await self._drive(header, plan)
        store, background = self._claims.store, self._claims.background

        def done(task: asyncio.Task[Run]) -> None:
            self.release()
            if background.get(header.id) is task:
                del background[header.id]
            if not task.cancelled() and (error := task.exception()):
                logger.error("The run %s was interrupted: %s", header.id, error)

        background[header.id] = asyncio.create_task(self._drive(header, plan))
        background[header.id].add_done_callback(done)
        return Run.of(header, store.read(header.id))

    async def _drive(self, header: RunHeader, plan: Plan | None) -> Run:
        store = self._claims.store
        driver = Driver(self._claims.workshop, store, header)
        while True:
            try:
                run = await driver.drive(plan)
            finally:
                self.release()
            # An answer that came while the run was claimed was left for this driver to act on.
            if run.status not in ENDED and len(store.signals(header.id)) > driver.signals_seen:
                self._release = store.claim(header.id, _GLANCE_SECONDS)
            if self._release is None:
                return run
