"""Which runs a list asks for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from callboard.errors import ValidationError
from callboard.journal.records import ENDED, STATUSES, RunSummary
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

    def __post_init__(self) -> None:
        if self.status not in (None, *STATUSES):
            fix = f"Use one of {', '.join(STATUSES)}."
            raise ValidationError(f"No run can be '{self.status}'.", fix=fix)

    def accepts(self, run: RunSummary) -> bool:
        """Say whether a run passes the conditions."""
        fits = self.project in (None, run.project) and self.status in (None, run.status)
        fits = fits and (self.ids is None or run.id in self.ids)
        if self.ended_by is not None:
            fits = fits and run.status in ENDED and run.updated <= self.ended_by
        return fits and matches(run.metadata, self.metadata) and self.search.accepts(run)

    def page_of(self, newest_first: Iterable[RunSummary]) -> list[RunSummary]:
        """Return the page, for a store that cannot filter by itself."""
        found = [*filter(self.accepts, newest_first)]
        if self.search.sort == "updated":
            found.sort(key=lambda run: -run.updated)
        return found[self.offset :][: self.limit]
