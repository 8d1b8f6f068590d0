"""Takes one run as far as it can go."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from callboard.base.errors import OperationError
from callboard.execution.handoff import Handoff
from callboard.runs.graph import graph_of
from callboard.runs.records import ENDED, Record, RunHeader, RunStatus
from callboard.runs.run import Run
from callboard.runs.store import RunStore, last_status
from callboard.workflow.engine import Stopped, Suspended
from callboard.workflow.interpreter import Interpreter
from callboard.workflow.journal import JournalEngine
from callboard.workflow.performer import Performer, Workshop
from callboard.workflow.plan import Plan

POLL_SECONDS = 0.1
"""How soon one process sees what another has done to a run."""


def status_record(status: RunStatus, **fields: Any) -> Record:
    """Build the record of a change in a run's status."""
    return Record(":status", "status", {"status": status, "at": time.time(), **fields})


def is_called_off(signals: Sequence[Record]) -> bool:
    """Say whether somebody has rejected or cancelled the run."""
    return any(signal.data["action"] != "approve" for signal in signals)


class Driver:
    """Drives a run that this process has claimed."""

    def __init__(self, workshop: Workshop, store: RunStore, header: RunHeader) -> None:
        self._shop = workshop
        self._store = store
        self._header = header
        self.signals_seen = 0

    async def drive(self, plan: Plan | None = None) -> Run:
        """Interpret the run until it ends or waits. Interrupted, it stays resumable."""
        header = self._header
        journal = self._store.read(header.id)
        if last_status(journal) in ENDED:
            return Run.of(header, journal)
        performer = Performer(self._shop, header)
        _count_what_is_spent(journal, performer)

        def append(records: list[Record]) -> None:
            self._store.append(header.id, records)
            journal.extend(records)

        engine = JournalEngine(journal, append, performer)
        signals = [record for record in journal if record.kind == "signal"]
        self.signals_seen = len(signals)
        try:
            if is_called_off(signals):
                end = status_record("cancelled")
            else:
                engine.add(status_record("running"))
                if last_status(journal) == "waiting":
                    engine.flush()
                end = await self._interpret(plan or Plan.from_json(header.plan), engine)
            run = self._finish(engine, end, journal, performer)
        except asyncio.CancelledError:
            with suppress(OperationError):
                engine.flush()
            raise
        except OperationError as error:
            error.fix = f"{error.fix} Then 'callboard runs resume {header.id}' goes on."
            raise
        return run

    async def _interpret(self, plan: Plan, engine: JournalEngine) -> Record:
        header = self._header
        interpreter = Interpreter(engine, self._shop.environment.limits)
        work = asyncio.create_task(
            interpreter.run(plan, Handoff("", header.input, header.task), {})
        )
        try:
            while not (await asyncio.wait([work], timeout=POLL_SECONDS))[0]:
                if is_called_off(self._store.signals(header.id)):
                    return status_record("cancelled")
                engine.show_progress()
            return status_record("succeeded", output=work.result())
        except Stopped as stopped:
            return status_record("failed", error=stopped.failure.to_json())
        except Suspended:
            return status_record("waiting")
        finally:
            if work.cancel():
                await asyncio.wait([work])
                if not work.cancelled():
                    work.exception()  # It no longer matters, and would be logged if not taken.

    def _finish(
        self, engine: JournalEngine, end: Record, journal: list[Record], performer: Performer
    ) -> Run:
        engine.flush(end)
        known = {record.key for record in journal if record.kind == "signal"}
        late = [each for each in self._store.signals(self._header.id) if each.key not in known]
        run = Run.of(self._header, [*journal, *late])
        if self._shop.events.heard:
            graph = graph_of(step.to_json() for step in run.steps).to_json()
            counts = {"node_count": len(graph["nodes"]), "edge_count": len(graph["edges"])}
            performer.executor.emit("execution:graph", graph | counts)
        return run


def _count_what_is_spent(journal: Sequence[Record], performer: Performer) -> None:
    """Carry calls and tokens over a crash or a wait, so that neither renews a limit."""
    executor = performer.executor
    for key, kind, data in journal:
        if kind == "resume":
            executor.calls = 0
            executor.usage.clear()
        elif kind == "step" and ":" not in key:
            executor.calls += 1 + len(data.get("handoffs", ()))
            executor.usage.update(data.get("usage", {}))
