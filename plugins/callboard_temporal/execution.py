"""The Temporal workflow. It lends a `Conductor` activities and a clock, and keeps its journal."""

from __future__ import annotations

import asyncio
import itertools
import json
from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from callboard import LimitExceededError, OperationError
from callboard.engines import Conductor, Errand, Record, RunHeader
from callboard_temporal import wire
from callboard_temporal.options import Bounds

_WORKERS_LOST = 5
"""An agent's failure is an outcome, for our error policies. Temporal retries only lost workers,
and not for ever, since the step may be what kills them."""
_BYTES_A_TASK = 3 * 1024 * 1024
"""What one workflow task sends goes in one gRPC message, of 4 MB at most."""
_NO_LIMIT = timedelta(days=3650)
_LOCAL_LIMIT = timedelta(minutes=5)


@workflow.defn(name=wire.WORKFLOW)
class Execution:
    """One stretch of a run: until it ends, or its history has grown long."""

    @workflow.init
    def __init__(self, start: bytes) -> None:
        self._start = wire.Start.load(start)
        self._bounds = Bounds(**self._start.bounds)
        self._signals: list[Record] = []
        self._news: list[Record] = []
        self._errands: dict[str, Errand] = {}
        self._numbers = itertools.count(1)
        self._journal_bytes = 0
        self._has_moved = False
        self._wants_breath = False
        self._gate = asyncio.Lock()
        self._sent_bytes = 0

    @workflow.run
    async def run(self, start: bytes) -> str:
        """Conduct the run, and write down each record."""
        journal = [*await self._copy(), *(Record(*each) for each in self._start.opening)]
        header, limits = RunHeader(**self._start.header), self._start.limits
        conductor = Conductor(header, journal, self, limits=limits, fan_out=self._bounds.fan_out)
        conducting = asyncio.create_task(conductor.conduct())

        def has_work() -> bool:
            while self._signals:
                conductor.hear(self._signals.pop(0))
            self._news += conductor.news()
            return bool(self._news) or self._wants_breath

        while has_work() or not conducting.done():
            await workflow.wait_condition(lambda: has_work() or conducting.done())
            await self._write()
            info = workflow.info()
            size = info.get_current_history_length(), info.get_current_history_size()
            if self._has_moved and self._bounds.is_long(*size):
                conductor.pause()
        return self._close(conducting.result())

    @workflow.signal(name=wire.SIGNAL)
    def signal(self, record: bytes) -> None:
        """Take in a person's word. Its own event is its place in the journal."""
        self._signals.append(Record(*json.loads(record)))
        self._has_moved = True

    @workflow.query(name=wire.RECALL)
    def recall(self, key: str, part: str, offset: int) -> bytes:
        """Give a worker one page of the past that its errand left behind."""
        return wire.dump(self._errands[key].recall(part))[offset:][: self._bounds.page_bytes]

    def now(self) -> float:
        """Return the time, always in as many digits.

        A replay may be told a later time, if a write was slow, and must cut the same pages.
        """
        return float(f"{workflow.time():.5f}1")

    async def breathe(self) -> None:
        """Wait for a write, since Temporal takes two seconds without a pause for a deadlock."""
        self._wants_breath = True
        await workflow.wait_condition(lambda: not self._wants_breath)

    async def send(self, errand: Errand) -> dict[str, Any]:
        """Have any worker do an errand."""
        data, self._has_moved = wire.dump([errand.key, errand.call]), True
        if len(data) > self._bounds.page_bytes:
            raise self._bounds.too_large("The step's input", len(data))
        await self._make_room(len(data))
        self._errands[errand.key] = errand
        activity = workflow.start_activity(
            wire.PERFORM,
            data,
            result_type=bytes,
            # A replay compares ids, so one that strays fails, and gives no step another's outcome.
            activity_id=f"{next(self._numbers)} {errand.key[-200:]}",
            start_to_close_timeout=_NO_LIMIT,
            heartbeat_timeout=timedelta(seconds=self._bounds.heartbeat_timeout),
            retry_policy=RetryPolicy(backoff_coefficient=1, maximum_attempts=_WORKERS_LOST),
        )
        try:
            # Unshielded, a cancellation would come back as the activity's own failure.
            return dict(json.loads(await asyncio.shield(activity)))
        except ActivityError as error:
            raise _explained(error) from error
        finally:
            del self._errands[errand.key]
            if activity.cancel():
                activity.add_done_callback(lambda ended: ended.cancelled() or ended.exception())

    async def _copy(self) -> list[Record]:
        """Bring the earlier journal into this history, since Temporal will forget that one."""
        pages: list[bytes] = []
        while self._start.previous and (not pages or len(pages[-1]) == self._bounds.page_bytes):
            await self._make_room(self._bounds.page_bytes)
            place = self._start.previous, self._journal_bytes, self._bounds.page_bytes
            pages.append(await _local(wire.COPY, *place))
            self._journal_bytes += len(pages[-1])
        return wire.load_lines(b"".join(pages))

    async def _write(self) -> None:
        if not (self._news or self._wants_breath):
            return
        news, self._news = self._news, []
        lines, size = wire.dump_lines(news), self._bounds.page_bytes
        self._journal_bytes += len(lines)
        if self._journal_bytes > self._bounds.journal_bytes:
            refusal = self._bounds.too_long()
            raise ApplicationError(str(refusal), type=refusal.code)
        for offset in range(0, len(lines) or 1, size):
            page = lines[offset : offset + size]
            await self._make_room(len(page))
            await _local(wire.KEEP, page, lines if offset + size >= len(lines) else b"")
        self._wants_breath = False
        if statuses := [each.data for each in news if each.kind == "status"]:
            workflow.upsert_memo({"status": statuses[-1]["status"], "updated": statuses[-1]["at"]})

    async def _make_room(self, size: int) -> None:
        async with self._gate:
            if self._sent_bytes + size > _BYTES_A_TASK:
                await workflow.sleep(0.001)  # A timer ends the workflow task.
                self._sent_bytes = 0
            self._sent_bytes += size

    def _close(self, status: str) -> str:
        if status == "running":
            start = replace(self._start, previous=workflow.info().run_id, opening=[])
            workflow.continue_as_new(wire.dump(vars(start)))
        if status == "failed":
            raise ApplicationError(f"See 'callboard runs show {self._start.header['id']}'.")
        return status


async def _local(name: str, *arguments: object) -> bytes:
    """Run an activity on this worker. Only its result goes in the history, as a single event."""
    result: bytes = await workflow.execute_local_activity(
        name, args=arguments, result_type=bytes, start_to_close_timeout=_LOCAL_LIMIT
    )
    return result


def _explained(error: ActivityError) -> Exception:
    cause = error.cause
    if isinstance(cause, ApplicationError) and cause.type == LimitExceededError.code:
        return LimitExceededError(cause.message)
    message = f"{_WORKERS_LOST} workers in turn failed or were lost at this step: {cause}."
    return OperationError(message, fix="See their logs: the agent may be what ends them.")
