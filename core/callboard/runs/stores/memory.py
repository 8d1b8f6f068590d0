"""The run store that lasts as long as the process."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from typing_extensions import override

from callboard.journal.records import ENDED, Record, RunHeader, RunSummary
from callboard.runs.filters import RunFilter
from callboard.runs.search import agents_in
from callboard.runs.stores.protocol import Release, RunStore


@dataclass
class _StoredRun:
    header: RunHeader
    summary: RunSummary
    journal: list[Record] = field(default_factory=list)
    signals: dict[str, Record] = field(default_factory=dict)


class MemoryStore(RunStore):
    """A `RunStore` that lasts as long as the process."""

    is_shared = False

    def __init__(self) -> None:
        self._runs: dict[str, _StoredRun] = {}
        self._deadlines: dict[str, float] = {}
        self._run_locks: dict[str, object] = {}
        self._lock = threading.Lock()

    @override
    def create(self, header: RunHeader) -> bool:
        stored = _StoredRun(header, header.summary())
        return self._runs.setdefault(header.id, stored) is stored

    @override
    def header(self, run_id: str) -> RunHeader | None:
        stored = self._runs.get(run_id)
        return stored.header if stored else None

    @override
    def append(self, run_id: str, records: Sequence[Record]) -> None:
        with self._lock:
            stored = self._runs[run_id]
            if new := [each for each in agents_in(records) if each not in stored.summary.agents]:
                stored.summary = replace(stored.summary, agents=[*stored.summary.agents, *new])
            for record in records:
                if record.kind == "status":
                    status = record.data["status"]
                    stored.summary = replace(stored.summary, status=status, updated=time.time())
                    self._deadlines.pop(run_id, None)
                    if "deadline" in record.data:
                        self._deadlines[run_id] = record.data["deadline"]
                if (
                    record.kind != "signal"
                    or stored.signals.setdefault(record.key, record) is record
                ):
                    stored.journal.append(record)

    @override
    def read(self, run_id: str, skip: int = 0) -> list[Record]:
        return self._runs[run_id].journal[skip:] if run_id in self._runs else []

    @override
    def signals(self, run_id: str) -> list[Record]:
        return list(self._runs[run_id].signals.values())

    @override
    def summaries(self, wanted: RunFilter) -> list[RunSummary]:
        return wanted.page_of(each.summary for each in reversed(list(self._runs.values())))

    @override
    def overdue(self, project: str, now: float) -> list[str]:
        with self._lock:
            return [
                id for at, id in sorted((at, id) for id, at in self._deadlines.items()) if at <= now
            ]

    @override
    def delete(self, run_ids: Sequence[str]) -> int:
        for run_id in run_ids:
            if (stored := self._runs.get(run_id)) and stored.summary.status in ENDED:
                self._runs.pop(run_id, None)
        return len(run_ids)

    def erase_deleted(self) -> None:
        """Do nothing: nothing is on the disk."""

    def lock(self, run_id: str) -> Release | None:
        """Become the only driver of a run."""

        def release() -> None:
            del self._run_locks[run_id]

        return release if self._run_locks.setdefault(run_id, release) is release else None

    def close(self) -> None:
        """Do nothing: nothing is open."""
