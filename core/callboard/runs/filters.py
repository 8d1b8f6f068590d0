"""Which runs a list asks for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from callboard.journal.records import ENDED, RunSummary
from callboard.runs.metadata import matches
from callboard.runs.search import RunSearch


@dataclass(frozen=True)
class RunFilter:
    """One page of the runs that pass every condition, newest first. None is no condition."""

    project: str | None = None
    status: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    limit: int | None = None
    offset: int = 0
    ids: Collection[str] | None = None
    ended_by: float | None = None
    """Only the runs that had ended at this time."""
    search: RunSearch = field(default_factory=RunSearch)

    def accepts(self, run: RunSummary) -> bool:
        """Say whether a run passes the conditions."""
        fits = self.project in (None, run.project) and self.status in (None, run.status)
        fits = fits and (self.ids is None or run.id in self.ids)
        if self.ended_by is not None:
            fits = fits and run.status in ENDED and run.updated <= self.ended_by
        return fits and matches(run.metadata, self.metadata) and self.search.accepts(run)

    def page_of(self, newest_first: Iterable[RunSummary]) -> list[RunSummary]:
        """Return the page, for a store that cannot filter by itself."""
        return [*filter(self.accepts, newest_first)][self.offset :][: self.limit]
