"""Takes one run as far as it can go."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from callboard.base.errors import OperationError
from callboard.base.limits import Limits
from callboard.execution.handoff import Handoff
from callboard.runs.graph import graph_of
from callboard.runs.records import ENDED, Record, RunHeader, calls_off, status_record
from callboard.runs.run import Run, run_of
from callboard.runs.store import RunStore, last_status
from callboard.workflow.engine import Stopped, Suspended
from callboard.workflow.interpreter import Interpreter
from callboard.workflow.journal import JournalEngine
from callboard.workflow.performer import Performer, Workshop
from callboard.workflow.plan import Plan
from callboard.workflow.resuming import Spent

POLL_SECONDS = 0.1
"""How soon one process sees what another has done to a run."""


async def conclusion(
    header: RunHeader, plan: Plan, engine: JournalEngine, limits: Limits
) -> Record:
    """Interpret a run from its start, and return the record of the status that it comes to."""
    try:
        start = Handoff("", header.input, header.task)
        output = await Interpreter(engine, limits).run(plan, start, {})
    except Stopped as stopped:
        return status_record("failed", engine.now(), error=stopped.failure.to_json())
    except Suspended:
        return status_record("waiting", engine.now())
    return status_record("succeeded", engine.now(), output=output)


class Driver:
    """Drives a run that this process has claimed."""

    def __init__(self, workshop: Workshop, store: RunStore, header: RunHeader) -> None:
        self._shop = workshop
        self._store = store
        self._header = header
        self._signals_seen = 0

    async def drive(self, plan: Plan | None = None) -> Run:
        """Interpret the run until it ends or waits. Interrupted, it stays resumable."""
        header = self._header
        journal = self._store.read(header.id)
        if last_status(journal) in ENDED:
            return run_of(header, journal)
        performer = Performer(self._shop, header, Spent.of(journal))

        def append(records: list[Record]) -> None:
            self._store.append(header.id, records)
            journal.extend(records)

        engine = JournalEngine(journal, append, performer)
        signals = [record for record in journal if record.kind == "signal"]
        self._signals_seen = len(signals)
        try:
            if any(map(calls_off, signals)):
                end = status_record("cancelled", engine.now())
            else:
                engine.add(status_record("running", engine.now()))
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

    def is_behind(self) -> bool:
        """Say whether somebody has answered or called off the run since `drive` last began."""
        return len(self._store.signals(self._header.id)) > self._signals_seen

    async def _interpret(self, plan: Plan, engine: JournalEngine) -> Record:
        header = self._header
        work = asyncio.create_task(conclusion(header, plan, engine, self._shop.environment.limits))
        try:
            while not (await asyncio.wait([work], timeout=POLL_SECONDS))[0]:
                if any(map(calls_off, self._store.signals(header.id))):
                    return status_record("cancelled", engine.now())
                engine.show_progress()
            return work.result()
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
        run = run_of(self._header, [*journal, *late])
        if self._shop.events.heard:
            graph = graph_of(step.to_json() for step in run.steps).to_json()
            counts = {"node_count": len(graph["nodes"]), "edge_count": len(graph["edges"])}
            performer.executor.emit("execution:graph", graph | counts)
        return run
