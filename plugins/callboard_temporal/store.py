"""Starts, steers and lists runs in Temporal."""

from __future__ import annotations

import math
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from temporalio.api.common.v1 import WorkflowExecution as ExecutionId
from temporalio.api.enums.v1 import (
    PendingActivityState,
    PendingWorkflowTaskState,
    WorkflowTaskFailedCause,
)
from temporalio.api.workflowservice.v1 import (
    DeleteWorkflowExecutionRequest,
    DescribeWorkflowExecutionResponse,
    GetWorkflowExecutionHistoryReverseRequest,
)
from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from callboard import Environment, OperationError
from callboard.engines import PagedStore, Record, RunHeader, RunSummary, StreamingStore
from callboard_temporal import heartbeats, history, listing, payloads
from callboard_temporal.connection import Connection, is_gone

_MAX_FAILED_TASKS = 3
_SECONDS_TO_TAKE_WORK = 4
_UNSEEN_PAYLOAD = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_EXTERNAL_STORAGE_FAILURE


class TemporalStore(PagedStore, StreamingStore):
    """A task queue stands for a project: its workers have that project's agents."""

    def __init__(self, environment: Environment) -> None:
        self._connection = Connection(environment)
        self._queue = self._connection.options.task_queue
        self._bounds = self._connection.options.bounds
        self._limits = environment.limits
        self._project = str(environment.project)

    async def start(self, header: RunHeader) -> bool:
        """Add a run, and return False if its id is taken."""
        start = payloads.Start(vars(header), vars(self._limits), vars(self._bounds))
        async with self._connection.client() as client:
            return await self._launch(client, start, WorkflowIDReusePolicy.REJECT_DUPLICATE)

    async def header(self, run_id: str) -> RunHeader | None:
        """Return a run's header, or None if there is no such run."""
        async with self._connection.client() as client:
            try:
                return (await history.start_of(client, self._id(run_id))).run_header()
            except RPCError as error:
                if is_gone(error):
                    return None
                raise

    async def read(self, run_id: str) -> AsyncGenerator[list[Record]]:
        """Yield the journal as it stands, then its new records as they come."""
        async with (
            self._connection.client() as client,
            aclosing(history.read(client, self._id(run_id))) as batches,
        ):
            async for batch in batches:
                yield batch

    async def text(self, run_id: str) -> dict[str, dict[str, str]]:
        """Return what the steps in progress had written by their latest heartbeats."""
        async with self._connection.client() as client:
            return await heartbeats.text_of(client, self._id(run_id))

    async def signal(self, run_id: str, signal: Record) -> None:
        """Send a signal, unless the run has ended meanwhile."""
        data = payloads.dump(signal)
        async with self._connection.client() as client:
            try:
                await client.get_workflow_handle(self._id(run_id)).signal(payloads.SIGNAL, data)
            except RPCError as error:
                if not is_gone(error):
                    raise

    async def reopen(self, run_id: str, records: Sequence[Record]) -> None:
        """Go on in a new execution, under today's limits. Of two who try at once, one does."""
        async with self._connection.client() as client:
            failed = (await client.get_workflow_handle(self._id(run_id)).describe()).run_id
            start = replace(
                await history.start_of(client, self._id(run_id), failed),
                limits=vars(self._limits),
                bounds=vars(self._bounds),
                previous=failed,
                opening=records,
                version=payloads.FORMAT_VERSION,
            )
            await self._launch(client, start, WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY)

    async def holdup(self, run_id: str) -> str | None:
        """Say so if no worker takes the run up, or each that does fails to."""
        async with self._connection.client() as client:
            now = (await client.get_workflow_handle(self._id(run_id)).describe()).raw_description
            if now.pending_workflow_task.attempt > 1 and (why := await _unseen(client, now)):
                return f"A worker cannot go on with this run. {why}"
        if now.pending_workflow_task.attempt > _MAX_FAILED_TASKS:
            return (
                "The workers fail to interpret this run, and their logs say why. To go on from its"
                f" journal, 'temporal workflow terminate -w {self._id(run_id)}' and resume it."
            )
        # Temporal lists a dead worker for minutes, so go by how long a task has been unclaimed.
        if _oldest_unclaimed_task(now) < time.time() - _SECONDS_TO_TAKE_WORK:
            return f"No worker is free on the task queue '{self._queue}'. Start 'callboard worker'."
        if any(step.attempt > 1 for step in now.pending_activities):
            return "A worker was lost in mid-step, so that step runs again."
        return None

    async def summaries(self) -> list[RunSummary]:
        """Return the runs of this task queue."""
        return [run async for run in self.newest_first(None)]

    async def newest_first(self, status: str | None) -> AsyncGenerator[RunSummary]:
        """Yield the runs of this task queue, fetching a page at a time."""
        async with (
            self._connection.client() as client,
            aclosing(listing.newest_first(client, self._queue, self._project, status)) as runs,
        ):
            async for run in runs:
                yield run

    async def delete(self, run_ids: Sequence[str]) -> None:
        """Delete these runs' files, and have Temporal forget the runs, in its own time."""
        async with self._connection.client() as client:
            for run_id in run_ids:
                workflow = self._id(run_id)
                if await _is_open(client, workflow):  # The list lags, and it has just been resumed.
                    continue
                async for each in client.list_workflows(f"WorkflowId = {listing.quoted(workflow)}"):
                    execution = ExecutionId(workflow_id=each.id, run_id=each.run_id)
                    request = DeleteWorkflowExecutionRequest(
                        namespace=client.namespace, workflow_execution=execution
                    )
                    await client.workflow_service.delete_workflow_execution(request, retry=True)
                try:
                    await self._connection.folder.delete(workflow)
                except OSError as error:
                    message = f"{error.filename} cannot be deleted: {error.strerror}."
                    raise OperationError(message, fix="Prune as the workers' user.") from error

    def _id(self, run_id: str) -> str:
        return f"{self._queue}/{run_id}"

    async def _launch(
        self, client: Client, start: payloads.Start, reuse: WorkflowIDReusePolicy
    ) -> bool:
        header = start.run_header()
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                payloads.WORKFLOW,
                payloads.dump(vars(start)),
                id=self._id(header.id),
                task_queue=self._queue,
                id_reuse_policy=reuse,
                memo=listing.memo_of(header),
            )
            return True
        return False


async def _is_open(client: Client, workflow: str) -> bool:
    try:
        return (await client.get_workflow_handle(workflow).describe()).close_time is None
    except RPCError as error:
        if is_gone(error):
            return False
        raise


async def _unseen(client: Client, run: DescribeWorkflowExecutionResponse) -> str | None:
    """Return why the last workflow task failed, if that was for want of a large value."""
    request = GetWorkflowExecutionHistoryReverseRequest(
        namespace=client.namespace,
        execution=run.workflow_execution_info.execution,
        maximum_page_size=10,
    )
    page = await client.workflow_service.get_workflow_execution_history_reverse(request)
    failures = (event.workflow_task_failed_event_attributes for event in page.history.events)
    return next((e.failure.cause.message for e in failures if e.cause == _UNSEEN_PAYLOAD), None)


def _oldest_unclaimed_task(run: DescribeWorkflowExecutionResponse) -> float:
    """Return the time of the oldest task that no worker has taken."""
    times = [
        step.scheduled_time
        for step in run.pending_activities
        if step.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
    ]
    task = run.pending_workflow_task
    if task.state == PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_SCHEDULED:
        times.append(task.scheduled_time)
    return min((each.ToMilliseconds() / 1000 for each in times), default=math.inf)
