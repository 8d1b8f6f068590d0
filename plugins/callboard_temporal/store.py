"""Starts, steers and lists runs in Temporal."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution as ExecutionId
from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import (
    DeleteWorkflowExecutionRequest,
    DescribeTaskQueueRequest,
)
from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from callboard import Environment
from callboard.engines import ENDED, Record, RunHeader, RunSummary
from callboard_temporal import history, wire
from callboard_temporal.connection import Connection

_FAILED_TASKS_THAT_ARE_NO_ACCIDENT = 3


class TemporalStore:
    """A `RemoteStore`. A task queue stands for a project: its workers have that one's agents."""

    def __init__(self, environment: Environment) -> None:
        self._connection = Connection(environment)
        self._queue = self._connection.options.task_queue
        self._bounds = self._connection.options.bounds
        self._limits = environment.limits

    async def start(self, header: RunHeader) -> bool:
        """Add a run, and return False if its id is taken."""
        start = wire.Start(vars(header), vars(self._limits), vars(self._bounds))
        async with self._connection.client() as client:
            return await self._launch(client, start, WorkflowIDReusePolicy.REJECT_DUPLICATE)

    async def header(self, run_id: str) -> RunHeader | None:
        """Return what a run froze, or None if there is no such run."""
        async with self._connection.client() as client:
            try:
                return RunHeader(**(await history.start_of(client, self._id(run_id))).header)
            except RPCError as error:
                if _is_gone(error):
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

    async def signal(self, run_id: str, signal: Record) -> None:
        """Pass on a person's word, unless the run has ended meanwhile."""
        data = self._fitting(wire.dump(signal), "The comment")
        async with self._connection.client() as client:
            try:
                await client.get_workflow_handle(self._id(run_id)).signal(wire.SIGNAL, data)
            except RPCError as error:
                if not _is_gone(error):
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
            )
            await self._launch(client, start, WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY)

    async def holdup(self, run_id: str) -> str | None:
        """Say so if no worker takes the run up, or each that does fails to."""
        async with self._connection.client() as client:
            now = (await client.get_workflow_handle(self._id(run_id)).describe()).raw_description
            if now.pending_workflow_task.attempt > _FAILED_TASKS_THAT_ARE_NO_ACCIDENT:
                return "The workers fail to interpret this run. Their logs say why."
            for step in now.pending_activities:
                if step.attempt > 1:
                    return "A worker was lost in mid-step. Another takes that step up."
            scheduled = PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
            queued = any(step.state == scheduled for step in now.pending_activities)
            if (queued or now.HasField("pending_workflow_task")) and not await self._polled(client):
                return f"No worker serves the task queue '{self._queue}'. Start 'callboard worker'."
        return None

    async def summaries(self, project: str | None) -> list[RunSummary]:
        """Return the runs of this task queue, or with None those of the whole namespace."""
        query = f"WorkflowType = '{wire.WORKFLOW}' AND ExecutionStatus != 'ContinuedAsNew'"
        query += f" AND TaskQueue = {_quoted(self._queue)}" if project else ""
        async with self._connection.client() as client:
            found = [each async for each in client.list_workflows(query)]
        latest = {each.id: each for each in sorted(found, key=lambda each: each.start_time)}
        return [await _summary(each, project) for each in latest.values()]

    async def delete(self, run_ids: Sequence[str]) -> None:
        """Have Temporal forget each execution of these runs, which it does in its own time."""
        async with self._connection.client() as client:
            for run_id in run_ids:
                query = f"WorkflowId = {_quoted(self._id(run_id))}"
                async for each in client.list_workflows(query):
                    execution = ExecutionId(workflow_id=each.id, run_id=each.run_id)
                    request = DeleteWorkflowExecutionRequest(
                        namespace=client.namespace, workflow_execution=execution
                    )
                    await client.workflow_service.delete_workflow_execution(request, retry=True)

    def _id(self, run_id: str) -> str:
        return f"{self._queue}/{run_id}"

    async def _launch(
        self, client: Client, start: wire.Start, reuse: WorkflowIDReusePolicy
    ) -> bool:
        header = start.header
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                wire.WORKFLOW,
                self._fitting(wire.dump(vars(start)), "The workflow with its input"),
                id=self._id(header["id"]),
                task_queue=self._queue,
                id_reuse_policy=reuse,
                memo={"workflow": header["workflow"], "created": header["created"]},
            )
            return True
        return False

    def _fitting(self, data: bytes, subject: str) -> bytes:
        if len(data) > self._bounds.page_bytes:
            raise self._bounds.too_large(subject, len(data))
        return data

    async def _polled(self, client: Client) -> bool:
        request = DescribeTaskQueueRequest(
            namespace=client.namespace,
            task_queue=TaskQueue(name=self._queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        return bool((await client.workflow_service.describe_task_queue(request)).pollers)


async def _summary(execution: WorkflowExecution, project: str | None) -> RunSummary:
    memo: dict[str, Any] = dict(await execution.memo())
    status = memo.get("status", "running")
    if execution.close_time and status not in ENDED:  # Temporal ended it.
        status = "cancelled" if execution.status == WorkflowExecutionStatus.CANCELED else "failed"
    closed = execution.close_time and execution.close_time.timestamp()
    return RunSummary(
        id=execution.id.rpartition("/")[2],
        project=project or f"task queue {execution.task_queue}",
        workflow=memo["workflow"],
        status=status,
        created=memo["created"],
        updated=closed or memo.get("updated", memo["created"]),
    )


def _is_gone(error: RPCError) -> bool:
    """Tell a missing or finished workflow from a missing namespace, which has the same status."""
    missing_namespace = any("Namespace" in each.type_url for each in error.grpc_status.details)
    return error.status == RPCStatusCode.NOT_FOUND and not missing_namespace


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
