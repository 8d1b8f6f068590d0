"""Lists runs newest first, fetching from Temporal only as far as the caller reads.

Temporal cannot sort by when a run was created. It lists open executions by when they started, and
closed ones by when they closed, latest first. No run was created after either, so a run's turn has
come once both lists have gone back to its creation.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus

from callboard.engines import ENDED, RunHeader, RunSummary
from callboard_temporal import payloads

_PAGE_SIZE = 100
_OPEN = "ExecutionStatus = 'Running'"
_CLOSED = "ExecutionStatus != 'Running' AND ExecutionStatus != 'ContinuedAsNew'"
_CONDITIONS = {
    None: [_OPEN, _CLOSED],  # In this order, a run that ends meanwhile is in one or the other.
    "running": [_OPEN],
    "waiting": [_OPEN],
    "succeeded": ["ExecutionStatus = 'Completed'"],
    "cancelled": ["ExecutionStatus IN ('Completed', 'Canceled')"],
    "failed": ["ExecutionStatus IN ('Failed', 'Terminated', 'TimedOut')"],
}


def memo_of(header: RunHeader) -> dict[str, Any]:
    """Return what a list needs of a header. It goes in the memo, which Temporal lists."""
    summary = header.summary()
    listed = "workflow", "created", "metadata", "task", "agents"
    return {name: getattr(summary, name) for name in listed}


async def newest_first(
    client: Client, queue: str, project: str, status: str | None
) -> AsyncGenerator[RunSummary]:
    """Yield a task queue's runs, leaving out most of those that do not have `status`."""
    ours = f"WorkflowType = '{payloads.WORKFLOW}' AND TaskQueue = {quoted(queue)}"
    reached: dict[AsyncIterator[WorkflowExecution], float] = {
        client.list_workflows(f"{ours} AND {condition}", page_size=_PAGE_SIZE): math.inf
        for condition in _CONDITIONS[status]
    }
    latest: dict[str, WorkflowExecution] = {}
    pending: list[tuple[float, str]] = []
    while reached:
        executions = max(reached, key=reached.__getitem__)
        if found := await anext(executions, None):
            reached[executions] = (found.close_time or found.start_time).timestamp()
            if found.id not in latest:
                heapq.heappush(pending, (-await found.memo_value("created"), found.id))
            latest[found.id] = max(found, latest.get(found.id, found), key=lambda e: e.start_time)
        else:
            del reached[executions]
        while pending and -pending[0][0] >= max(reached.values(), default=-math.inf):
            execution = latest[heapq.heappop(pending)[1]]
            if status != "failed" or not await _was_resumed(client, execution):
                yield await _summary(execution, project)


def quoted(text: str) -> str:
    """Return a string as a list filter takes it."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


async def _was_resumed(client: Client, failed: WorkflowExecution) -> bool:
    later = f"StartTime >= '{failed.start_time.isoformat()}' AND RunId != '{failed.run_id}'"
    return (await client.count_workflows(f"WorkflowId = {quoted(failed.id)} AND {later}")).count > 0


async def _summary(execution: WorkflowExecution, project: str) -> RunSummary:
    memo: dict[str, Any] = dict(await execution.memo())
    status = memo.get("status", "running")
    if execution.close_time and status not in ENDED:  # Temporal ended it.
        status = "cancelled" if execution.status == WorkflowExecutionStatus.CANCELED else "failed"
    closed = execution.close_time and execution.close_time.timestamp()
    return RunSummary(
        id=execution.id.rpartition("/")[2],
        project=project,
        workflow=memo["workflow"],
        status=status,
        created=memo["created"],
        updated=closed or memo.get("updated", memo["created"]),
        metadata=memo.get("metadata", {}),
        task=memo.get("task", ""),
        agents=memo.get("agents", []),
    )
