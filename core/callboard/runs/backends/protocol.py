"""The protocol of backends that store and execute runs."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Protocol

from callboard.journal.records import Record, RunHeader, RunSummary
from callboard.runs.filters import RunFilter
from callboard.runs.view import Run
from callboard.workflow.plan import Plan

RunTask = asyncio.Task[Run]
"""Executes a run, or follows the workers that do, until it ends or waits."""

Amend = Callable[[list[Record]], list[Record]]
"""Returns the records that a journal needs before its run can go on."""

CANCEL_WAIT_SECONDS = 10
"""How long a rejection or a cancellation waits for the run to stop."""


class RunBackend(Protocol):
    """Stores and executes the runs of one board: on this machine, or on a remote engine."""

    async def header(self, run_id: str) -> RunHeader | None:
        """Return a run's header, or None if there is no such run."""

    async def journal(self, run_id: str) -> list[Record]:
        """Return a run's journal so far."""

    def follow(self, header: RunHeader) -> AsyncIterator[Record]:
        """Yield the journal from its start, for as long as the run is executing."""

    def is_executing(self, run_id: str) -> bool:
        """Say whether any process is executing an unfinished run."""

    async def summaries(self, wanted: RunFilter) -> list[RunSummary]:
        """Return a page of runs, newest first."""

    async def count(self, wanted: RunFilter) -> int:
        """Return how many runs pass a filter that has no limit or offset."""
        return len(await self.summaries(wanted))

    async def due(self, project: str) -> list[str]:
        """Return the ids of the runs that should go on, and that only a `resume` will continue."""

    async def start(self, header: RunHeader, plan: Plan) -> RunTask | None:
        """Store a run and start it, or return None if its id is taken."""

    async def resume(self, header: RunHeader, amend: Amend) -> RunTask:
        """Continue a run that nobody is executing."""

    async def signal(self, header: RunHeader, signal: Record) -> RunTask | None:
        """Deliver a signal. None means another process acts on it."""

    async def audit(self, header: RunHeader, signal: Record) -> None:
        """Add a signal that nothing acts on, for the audit trail."""

    async def delete(self, run_ids: Sequence[str]) -> None:
        """Delete runs that have ended."""

    def close(self) -> None:
        """Release files and connections."""
