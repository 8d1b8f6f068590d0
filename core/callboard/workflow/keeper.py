"""What `board.runs` asks of whatever keeps its runs and has them driven."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Protocol

from callboard.runs.records import Record, RunHeader, RunSummary
from callboard.runs.run import Run
from callboard.workflow.plan import Plan

Attending = asyncio.Task[Run]
"""Drives a run, or follows those who do, until it ends or waits."""

Amend = Callable[[list[Record]], list[Record]]
"""Returns the records that a journal needs before its run can go on."""

CANCEL_PATIENCE_SECONDS = 10
"""How long a rejection or a cancellation waits for the run to stop."""


class Keeper(Protocol):
    """The runs of one board: on this machine, or on a remote engine."""

    async def header(self, run_id: str) -> RunHeader | None:
        """Return what a run froze, or None if there is no such run."""

    async def journal(self, run_id: str) -> list[Record]:
        """Return a run's journal as it stands."""

    def follow(self, header: RunHeader) -> AsyncIterator[Record]:
        """Yield the journal from its start, for as long as somebody drives the run."""

    def is_driven(self, run_id: str) -> bool:
        """Say whether somebody is at work on an unfinished run."""

    async def summaries(
        self, project: str | None, status: str | None, limit: int | None, offset: int
    ) -> list[RunSummary]:
        """Return runs, newest first."""

    async def start(self, header: RunHeader, plan: Plan) -> Attending | None:
        """Add a run and set it going, or return None if its id is taken."""

    async def resume(self, header: RunHeader, amend: Amend) -> Attending:
        """Set a run going again."""

    async def signal(self, header: RunHeader, signal: Record) -> Attending | None:
        """Record a person's word. Return None if it is left to others to act on it."""

    async def delete(self, run_ids: Sequence[str]) -> None:
        """Forget runs."""

    def close(self) -> None:
        """Let go of files and connections."""
