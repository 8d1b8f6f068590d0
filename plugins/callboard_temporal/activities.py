"""The workflow's activities: performing its calls, and writing the pages of its journal."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import Coroutine
from functools import partial
from typing import Any, TypeVar

from temporalio import activity
from temporalio.client import WorkflowHandle
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from callboard.engines import RemoteCall, RunHeader, Worker
from callboard_temporal import history, inner, payloads
from callboard_temporal.heartbeats import Heartbeat
from callboard_temporal.options import Bounds

T = TypeVar("T")
HEARTBEAT_SECONDS = 0.5
"""A step learns that it is cancelled only in the answer to a heartbeat."""
_SECONDS_TO_STOP = 3
"""How long a cancelled step has to send its last records."""
_CACHED_STARTS = 256
_UNLOGGED = ApplicationErrorCategory.BENIGN


class Activities:
    """Runs on Temporal's event loop, and has the agents run on the board's own.

    So an agent that holds up its loop misses no heartbeat, and is not run a second time.
    """

    def __init__(self, worker: Worker, board_loop: asyncio.AbstractEventLoop) -> None:
        self._worker = worker
        self._board_loop = board_loop
        self._starts: dict[str, payloads.Start] = {}
        self._copies: dict[str, bytes] = {}

    @activity.defn(name=payloads.PERFORM)
    async def perform(self, data: bytes) -> bytes:
        """Perform a call, and return its result."""
        key, call = json.loads(data)
        heartbeat = Heartbeat(key)
        working = asyncio.create_task(self._perform(key, call, heartbeat))
        try:
            while not (await asyncio.wait([working], timeout=HEARTBEAT_SECONDS))[0]:
                heartbeat.send()
            return working.result()
        except asyncio.CancelledError:
            if (why := activity.cancellation_details()) and why.cancel_requested:
                raise
            raise ApplicationError("The worker stopped", category=_UNLOGGED) from None
        finally:
            if working.cancel():
                await asyncio.wait([working])

    @activity.defn(name=payloads.KEEP)
    async def keep(self, page: bytes, completed: bytes) -> bytes:
        """Return a page, which puts it in the history, and emit the events of its records."""
        header = (await self._start()).run_header()
        self._board_loop.call_soon_threadsafe(
            self._worker.announce, header, payloads.load_lines(completed)
        )
        return page

    @activity.defn(name=payloads.COPY)
    async def copy(self, execution: str, offset: int, size: int) -> bytes:
        """Return a page of an earlier execution's journal. The last one is short."""
        if (lines := self._copies.pop(execution, None)) is None:
            journal = await history.journal_of(activity.client(), _workflow().id, execution)
            lines = payloads.dump_lines(journal) + b"\n"
        if offset + size <= len(lines):
            self._copies = {execution: lines}
        return lines[offset : offset + size]

    async def _perform(self, key: str, call: dict[str, Any], heartbeat: Heartbeat) -> bytes:
        start, loop = await self._start(), asyncio.get_running_loop()
        bounds = Bounds(**start.bounds)
        heartbeat.max_bytes = bounds.text_bytes
        fetch = partial(_recall, _workflow(), bounds.page_bytes, key)
        sender, is_retry = inner.Sender(bounds), activity.info().attempt > 1
        if is_retry:
            await sender.take_over()
        remote = RemoteCall(
            key,
            call,
            recall=lambda part: asyncio.run_coroutine_threadsafe(fetch(part), loop).result(),
            store=lambda records: on_loop(loop, sender.store(records)),
            is_retry=is_retry,
            text=heartbeat.text,
        )
        return payloads.dump(await self._on_board(start.run_header(), remote))

    async def _on_board(self, header: RunHeader, call: RemoteCall) -> dict[str, Any]:
        """Perform a call on the board's loop. If cancelled, wait for it to stop there."""
        stopped = threading.Event()

        async def perform() -> dict[str, Any]:
            try:
                return await self._worker.perform(header, call)
            finally:
                stopped.set()

        try:
            return await on_loop(self._board_loop, perform())
        except asyncio.CancelledError:
            await asyncio.to_thread(stopped.wait, _SECONDS_TO_STOP)
            raise

    async def _start(self) -> payloads.Start:
        """Return the argument of the calling execution, which is too large to go with each call."""
        handle = _workflow()
        execution = handle.run_id or ""
        start = self._starts.pop(execution, None)
        start = start or await history.start_of(activity.client(), handle.id, execution)
        self._starts[execution] = start
        if len(self._starts) > _CACHED_STARTS:
            del self._starts[next(iter(self._starts))]
        return start


def on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """Have another thread's event loop do some work."""
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


def _workflow() -> WorkflowHandle[Any, Any]:
    info = activity.info()
    return activity.client().get_workflow_handle(
        info.workflow_id or "", run_id=info.workflow_run_id
    )


async def _recall(workflow: WorkflowHandle[Any, Any], size: int, key: str, part: str) -> Any:
    pages: list[bytes] = []
    while not pages or len(pages[-1]) == size:
        place = key, part, len(pages) * size
        pages.append(await workflow.query(payloads.RECALL, args=place, result_type=bytes))
    return json.loads(b"".join(pages))
