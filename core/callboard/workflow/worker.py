"""Makes the calls of runs that a remote engine drives, with this machine's agents and rights."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from callboard.base.errors import PermissionDeniedError
from callboard.execution.grants import Grant
from callboard.runs.events import record_event
from callboard.runs.records import Record, RunHeader
from callboard.workflow.engine import Invoke
from callboard.workflow.errands import Errand, unpack
from callboard.workflow.performer import Performer, Workshop
from callboard.workflow.resuming import Spent


class Worker:
    """Comes from `Callboard.worker`. No run gets more from it than that board's own grant."""

    def __init__(self, workshop: Workshop, grant: Grant) -> None:
        self._shop = workshop
        self._grant = grant

    async def perform(self, header: RunHeader, errand: Errand) -> dict[str, Any]:
        """Make a call, and return its outcome as JSON values. An agent's failure is one too."""
        call, environment = unpack(errand), self._shop.environment
        environment = replace(environment, model=environment.model or header.board["model"])
        grant, withheld = self._local(Grant.from_json(header.grant))
        header = replace(header, grant=grant.to_json())
        shop = replace(self._shop, environment=environment)
        if not isinstance(call, Invoke):
            return await Performer(shop, header, Spent()).ask(errand.key, call)
        record: dict[str, Any] = {}
        await Performer(shop, header, Spent(**errand.call["spent"])).invoke(call, record)
        if withheld and record.get("error", {}).get("code") == PermissionDeniedError.code:
            record["error"]["message"] += f" The worker was started without {withheld}."
        return record

    def announce(self, header: RunHeader, records: Iterable[Record]) -> None:
        """Tell this board's listeners of a `Conductor`'s news. `perform` tells of handoffs."""
        for record in records:
            if event := record_event(record):
                self._shop.events.emit(header, *event)

    def _local(self, given: Grant) -> tuple[Grant, str]:
        """Move a run's grant to this project and cut it to the board's, naming what was cut."""
        own, theirs = self._grant, given.roots[0]

        def moved(path: Path) -> Path:
            inside = path.is_relative_to(theirs)
            return (own.roots[0] / path.relative_to(theirs) if inside else path).resolve()

        roots = [moved(root) for root in given.roots]
        kept = tuple(root for root in roots if any(map(root.is_relative_to, own.roots)))
        withheld = [f"--allow {right}" for right in sorted(given.rights - own.rights)]
        withheld += [f"--path {root}" for root in roots if root not in kept]
        return Grant(moved(given.base), kept, given.rights & own.rights), ", ".join(withheld)
