"""The protocol that the local backend needs of a store."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from callboard.journal.records import Record, RunHeader, RunSummary
from callboard.runs.filters import RunFilter

Release = Callable[[], None]


class RunStore(Protocol):
    """Stores runs. Every method is safe to call from any thread."""

    is_shared: bool = True
    """Whether other processes use it too, so that a call may find it locked."""

    def create(self, header: RunHeader) -> bool:
        """Add a run, and return False if its id is taken."""

    def header(self, run_id: str) -> RunHeader | None:
        """Return a run's header, or None if there is no such run."""

    def append(self, run_id: str, records: Sequence[Record]) -> None:
        """Add all of the records or none, and return only once they are safe."""

    def read(self, run_id: str, skip: int = 0) -> list[Record]:
        """Return the journal, less its first `skip` records."""

    def signals(self, run_id: str) -> list[Record]:
        """Return the journal's signals alone, cheaply."""

    def summaries(self, wanted: RunFilter) -> list[RunSummary]:
        """Return runs, newest first."""

    def count(self, wanted: RunFilter) -> int:
        """Return how many runs pass a filter that has no limit or offset."""
        return len(self.summaries(wanted))

    def overdue(self, project: str, now: float) -> list[str]:
        """Return the ids of the waiting runs whose deadline has passed, the earliest first."""

    def delete(self, run_ids: Sequence[str]) -> int:
        """Delete the first few runs, unless they are no longer ended, and return how many it took.

        It takes as many as fit in a transaction that other writers hardly notice.
        """

    def erase_deleted(self) -> None:
        """Remove what is left on the disk of deleted runs."""

    def lock(self, run_id: str) -> Release | None:
        """Lock a run in order to execute it.

        Returns:
            A function that unlocks it, or None if it is locked. The lock also ends with the
            process.
        """

    def close(self) -> None:
        """Release files and connections. A later call opens them again."""
