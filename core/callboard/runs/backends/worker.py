"""Performs the calls of a remote engine's runs, with this machine's agents and rights."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from callboard.agents.grants import Grant
from callboard.errors import PermissionDeniedError
from callboard.events import record_event
from callboard.journal.records import Record, RunHeader
from callboard.runs.backends.remote_call import RemoteCall, unpack
from callboard.runs.backends.remote_log import RemoteLog
from callboard.runs.backends.remote_text import pack_text
from callboard.runtime.effects import CallAgent
from callboard.runtime.handler import LocalEffectHandler
from callboard.runtime.runtime import Runtime


class Worker:
    """Comes from `Callboard.worker`. No run gets more rights from it than that board's grant."""

    def __init__(self, runtime: Runtime, grant: Grant) -> None:
        self._runtime = runtime
        self._grant = grant

    async def perform(self, header: RunHeader, errand: RemoteCall) -> dict[str, Any]:
        """Perform one call of a run.

        Args:
            header: The run's header.
            errand: The call, as a `Coordinator` sent it.

        Returns:
            What `Transport.send` must return, as JSON values. An agent's failure is returned
            too, not raised.
        """
        (effect, usage), environment = unpack(errand), self._runtime.environment
        environment = replace(environment, model=environment.model or header.board["model"])
        grant, withheld = self._local(Grant.from_json(header.grant))
        header = replace(header, grant=grant.to_json())
        handler = LocalEffectHandler(self._runtime, header, usage, environment)
        if not isinstance(effect, CallAgent):
            return await handler.decide(errand.key, effect)
        handler.run.remote_text = errand.text
        log = await RemoteLog.open(errand)
        for earlier in log.records:
            if earlier.key.startswith(f"{errand.key}:"):
                usage.observe(earlier)
        try:
            record = await handler.call_agent(effect, log)
        except asyncio.CancelledError:
            with suppress(Exception):  # What it has spent so far still counts, if that can be sent.
                await log.commit()
            raise
        if unsent := await log.close():
            record["inner"] = unsent
        if errand.text:
            output = record.get("output") if record["status"] == "succeeded" else None
            record["streamed"] = pack_text(errand.key, output, errand.text)
        if log.must_pause and record["status"] == "waiting":
            record["waits"] = []  # Its other tasks may have work left, so it must run again first.
        if withheld and record.get("error", {}).get("code") == PermissionDeniedError.code:
            record["error"]["message"] += f" The worker was started without {withheld}."
        return dict(record)

    def announce(self, header: RunHeader, records: Iterable[Record]) -> None:
        """Emit the events of a `Coordinator`'s new records. `perform` emits those of handoffs."""
        for record in records:
            if event := record_event(record):
                self._runtime.events.emit(header, *event)

    def _local(self, given: Grant) -> tuple[Grant, str]:
        """Move a run's grant to this project and cut it to the board's, naming what was cut."""
        own, theirs = self._grant, given.roots[0]

        def moved(path: Path) -> Path:
            inside = path.is_relative_to(theirs)
            return (own.roots[0] / path.relative_to(theirs) if inside else path).resolve()

        roots = [moved(root) for root in given.roots]
        kept = tuple(root for root in roots if any(map(root.is_relative_to, own.roots)))
        withheld = [f"--allow {right}" for right in sorted((given.rights | given.ask) - own.rights)]
        withheld += [f"--path {root}" for root in roots if root not in kept]
        rights, ask = given.rights & own.rights, given.ask & own.rights
        local = replace(given, base=moved(given.base), roots=kept, rights=rights, ask=ask)
        return local, ", ".join(withheld)
