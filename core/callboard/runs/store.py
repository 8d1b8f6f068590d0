"""The protocol of a run store, and the one that lives in memory."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from callboard.runs.records import Record, RunHeader, RunStatus, RunSummary

Release = Callable[[], None]


class RunStore(Protocol):
    """Keeps runs. Every method is safe to call from any thread."""

    def create(self, header: RunHeader) -> bool:
        """Add a run, and return False if its id is taken."""

    def header(self, run_id: str) -> RunHeader | None:
        """Return what a run froze, or None if there is no such run."""

    def append(self, run_id: str, records: Sequence[Record]) -> None:
        """Add all of the records or none, and return only once they are safe."""

    def read(self, run_id: str, skip: int = 0) -> list[Record]:
        """Return the journal, less its first `skip` records."""

    def signals(self, run_id: str) -> list[Record]:
        """Return the journal's signals alone, cheaply."""

    def summaries(
        self, project: str | None, status: str | None, limit: int | None, offset: int
    ) -> list[RunSummary]:
        """Return runs, newest first."""

    def delete(self, run_ids: Sequence[str]) -> None:
        """Forget runs."""

    def claim(self, run_id: str, seconds: float) -> Release | None:
        """Become the only driver of a run, or return None if it has one for that long.

        The claim ends with a call of what is returned, or with the process.
        """

    def close(self) -> None:
        """Let go of files and connections. A later call opens them again."""


def last_status(records: Sequence[Record]) -> RunStatus | None:
    """Return the status that these records leave a run in, if they set one."""
    return next((r.data["status"] for r in reversed(records) if r.kind == "status"), None)


@dataclass
class _Kept:
    header: RunHeader
    summary: RunSummary
    journal: list[Record] = field(default_factory=list)
    signals: dict[str, Record] = field(default_factory=dict)


class MemoryStore:
    """A `RunStore` that lasts as long as the process."""

    def __init__(self) -> None:
        self._runs: dict[str, _Kept] = {}
        self._claims: dict[str, object] = {}
        self._lock = threading.Lock()

    def create(self, header: RunHeader) -> bool:
        """Add a run, and return False if its id is taken."""
        project, created = header.board["project"], header.created
        summary = RunSummary(header.id, project, header.workflow, "running", created, created)
        kept = _Kept(header, summary)
        return self._runs.setdefault(header.id, kept) is kept

    def header(self, run_id: str) -> RunHeader | None:
        """Return what a run froze."""
        kept = self._runs.get(run_id)
        return kept.header if kept else None

    def append(self, run_id: str, records: Sequence[Record]) -> None:
        """Add the records."""
        with self._lock:
            kept = self._runs[run_id]
            for record in records:
                if record.kind == "status":
                    status = record.data["status"]
                    kept.summary = replace(kept.summary, status=status, updated=time.time())
                if record.kind != "signal" or kept.signals.setdefault(record.key, record) is record:
                    kept.journal.append(record)

    def read(self, run_id: str, skip: int = 0) -> list[Record]:
        """Return the journal."""
        return self._runs[run_id].journal[skip:] if run_id in self._runs else []

    def signals(self, run_id: str) -> list[Record]:
        """Return the signals."""
        return list(self._runs[run_id].signals.values())

    def summaries(
        self, project: str | None, status: str | None, limit: int | None, offset: int
    ) -> list[RunSummary]:
        """Return runs, newest first."""
        every = [kept.summary for kept in reversed(list(self._runs.values()))]
        kept = [s for s in every if project in (None, s.project) and status in (None, s.status)]
        return kept[offset:][:limit]

    def delete(self, run_ids: Sequence[str]) -> None:
        """Forget runs."""
        for run_id in run_ids:
            self._runs.pop(run_id, None)

    def claim(self, run_id: str, seconds: float) -> Release | None:
        """Become the only driver of a run."""

        def release() -> None:
            del self._claims[run_id]

        return release if self._claims.setdefault(run_id, release) is release else None

    def close(self) -> None:
        """Do nothing: nothing is open."""
