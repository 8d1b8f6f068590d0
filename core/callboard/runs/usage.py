"""Adds up what a project's runs have used, one run at a time."""

from __future__ import annotations

import asyncio
import math
import re
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from callboard.errors import NotFoundError, ValidationError
from callboard.journal.charges import Charge, total_cost
from callboard.runs.metadata import as_labels
from callboard.runs.search import called_agents

if TYPE_CHECKING:
    from callboard.runs.manager import Runs
    from callboard.runs.view import Run

_PAGE = 200


@dataclass
class UsageRow:
    """The totals for one agent, model, workflow or value. `key` is None for runs that have none."""

    key: str | None
    runs: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0

    def add(self, charge: Charge) -> None:
        """Count a charge."""
        self.input_tokens += charge.usage.get("input_tokens", 0)
        self.output_tokens += charge.usage.get("output_tokens", 0)
        self.cost = total_cost([self.cost, charge.cost])


async def usage_rows(
    runs: Runs, by: str, since: float = 0, ids: Collection[str] | None = None
) -> list[UsageRow]:
    """Return a row for each key, the costliest first.

    Args:
        runs: The project's runs.
        by: `agent`, `model`, `workflow` or `meta.KEY`.
        since: Leave out the runs that started before this time.
        ids: Count only these runs.
    """
    if not re.fullmatch(r"agent|model|workflow|meta\..+", by):
        fix = "Use agent, model, workflow or meta.KEY."
        raise ValidationError(f"Runs cannot be grouped by '{by}'.", fix=fix)
    rows: dict[str | None, UsageRow] = {}
    async for run in _runs_since(runs, since, ids):
        for key, charges in _grouped(run, by).items():
            row = rows.setdefault(key, UsageRow(key))
            row.runs += 1
            for charge in charges:
                row.add(charge)
    return sorted(
        rows.values(),
        key=lambda r: (-(r.cost or 0), -r.input_tokens - r.output_tokens, -r.runs, r.key or ""),
    )


async def _runs_since(runs: Runs, since: float, ids: Collection[str] | None) -> AsyncIterator[Run]:
    offset, oldest, seen = 0, math.inf, set[str]()
    while page := await runs.list(limit=_PAGE, offset=offset, ids=ids):
        offset += len(page)
        for summary in page:
            if summary.created < since:
                return
            # A run that starts meanwhile pushes counted ones on to the next page.
            if summary.created > oldest or summary.id in seen:
                continue
            if summary.created < oldest:
                oldest, seen = summary.created, set()
            seen.add(summary.id)
            await asyncio.sleep(0)  # A server has other requests to answer meanwhile.
            try:
                yield await runs.get(summary.id)
            except NotFoundError:  # It has just been pruned.
                continue


def _grouped(run: Run, by: str) -> dict[str | None, list[Charge]]:
    charges = [charge for step in run.steps for charge in step.charges]
    if by == "workflow":
        return {run.workflow: charges}
    if by.startswith("meta."):
        return {as_labels(run.metadata).get(by.removeprefix("meta.")): charges}
    attempts = (attempt for step in run.steps for attempt in step.history.values())
    called = called_agents(attempts) if by == "agent" else ()
    groups: dict[str | None, list[Charge]] = {agent: [] for agent in called}
    for charge in charges:
        if by == "agent" or charge.model or charge.cost != 0:
            groups.setdefault(charge.agent if by == "agent" else charge.model, []).append(charge)
    return groups
