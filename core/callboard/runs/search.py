"""Finding runs by their words, their workflow, their agents and their times."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from callboard.errors import LimitExceededError, ValidationError
from callboard.journal.records import Record, RunSummary

MAX_SEARCH_CHARACTERS = 200
Sort = Literal["created", "updated"]


@dataclass(frozen=True)
class RunSearch:
    """The conditions that a store checks run by run. `Runs.list` describes them."""

    words: str = ""
    workflow: str | None = None
    agent: str | None = None
    since: float | None = None
    until: float | None = None
    sort: Sort = "created"

    def __post_init__(self) -> None:
        if self.sort not in ("created", "updated"):
            fix = "Use created or updated."
            raise ValidationError(f"Runs cannot be sorted by '{self.sort}'.", fix=fix)
        if len(self.words) > MAX_SEARCH_CHARACTERS:
            message = f"A search is longer than {MAX_SEARCH_CHARACTERS} characters."
            raise LimitExceededError(message, fix="Use fewer words.")

    def __bool__(self) -> bool:
        return self != RunSearch()

    def accepts(self, run: RunSummary) -> bool:
        """Say whether a run passes the conditions."""
        text = f"{run.id} {run.workflow} {run.task}".lower()
        time = run.updated if self.sort == "updated" else run.created
        return (
            all(word in text for word in self.words.lower().split())
            and self.workflow in (None, run.workflow)
            and self.agent in (None, *run.agents)
            and (self.since is None or time >= self.since)
            and (self.until is None or time < self.until)
        )


def agents_in(records: Sequence[Record]) -> list[str]:
    """Return the agents that worked in these records' steps, once each."""
    return [*dict.fromkeys(called_agents(each.data for each in records if each.kind == "step"))]


def called_agents(calls: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Yield the agent of each call that was made, and those of its handoffs."""
    for call in calls:
        if call.get("agent") and call.get("status") != "skipped" and not call.get("reused"):
            yield call["agent"]
            yield from called_agents(call.get("handoffs", ()))
