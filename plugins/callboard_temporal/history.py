"""Reads a run's journal out of its history, so that looking at a run needs no worker."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import (
    GetWorkflowExecutionHistoryRequest,
    GetWorkflowExecutionHistoryResponse,
)
from temporalio.client import Client
from temporalio.service import RPCError

from callboard import OperationError
from callboard.engines import ENDED, Record
from callboard_temporal import inner, payloads
from callboard_temporal.connection import has_detail

_RETRY_DELAYS = (0.05, 0.2, 0.5, 1.0)


async def start_of(client: Client, workflow: str, execution: str | None = None) -> payloads.Start:
    """Return the argument of an execution, by default the latest."""
    handle = client.get_workflow_handle(workflow, run_id=execution)
    return _start(await _with_values(client, await anext(handle.fetch_history_events(page_size=1))))


async def journal_of(client: Client, workflow: str, execution: str) -> list[Record]:
    """Return the journal as an execution has it."""
    async with aclosing(read(client, workflow, execution)) as batches:
        return await anext(batches)


async def read(
    client: Client, workflow: str, execution: str | None = None
) -> AsyncGenerator[list[Record]]:
    """Yield the journal as it stands, then its new records, through the executions that follow."""
    now = await client.get_workflow_handle(workflow, run_id=execution).describe()
    execution, caught_up, signals = now.run_id, False, set[str]()
    while execution:
        reader = Reader()
        async for events in _pages(client, workflow, execution):
            for event in events:
                reader.take(event)
            if caught_up:
                records = reader.take_records()
            elif reader.length < now.history_length:
                continue
            elif reader.copying:  # Then the execution that it copies from is still there.
                records = await journal_of(client, workflow, reader.copying) + reader.take_records()
            else:
                records = reader.copy + reader.take_records()
            caught_up = True
            yield [each for each in records if each.kind != "signal" or _is_first(each, signals)]
        execution = reader.successor


async def _pages(
    client: Client, workflow: str, execution: str
) -> AsyncGenerator[Sequence[HistoryEvent]]:
    """Yield events as they come. The SDK's iterator hides where a page ends, and a wait begins."""
    request = GetWorkflowExecutionHistoryRequest(
        namespace=client.namespace,
        execution=WorkflowExecution(workflow_id=workflow, run_id=execution),
        wait_new_event=True,
    )
    while True:
        page = await _page(client, request)
        yield [await _with_values(client, event) for event in page.history.events]
        if not page.next_page_token:
            return
        request.next_page_token = page.next_page_token


async def _page(
    client: Client, request: GetWorkflowExecutionHistoryRequest
) -> GetWorkflowExecutionHistoryResponse:
    """Fetch a page, and ask again if Temporal says that the history has changed its branch.

    A busy server says so by mistake, when a long poll gets an outdated notification. The error is
    true only if it lasts, as it does after a failover to another cluster.
    """
    fetch = client.workflow_service.get_workflow_execution_history
    for delay in _RETRY_DELAYS:
        try:
            return await fetch(request, retry=True)
        except RPCError as error:
            if not has_detail(error, "CurrentBranchChanged"):
                raise
        await asyncio.sleep(delay)
    return await fetch(request, retry=True)


async def _with_values(client: Client, event: HistoryEvent) -> HistoryEvent:
    """Replace the reference in an event that a `Reader` takes with the payload that it names."""
    result = event.marker_recorded_event_attributes.details.get("result")
    for payload in (
        *event.workflow_execution_started_event_attributes.input.payloads,
        *event.workflow_execution_signaled_event_attributes.input.payloads,
        *(result.payloads if result else ()),
    ):
        if payload.external_payloads:
            (payload.data,) = await client.data_converter.decode([payload], [bytes])
    return event


def _is_first(signal: Record, seen: set[str]) -> bool:
    first = signal.key not in seen
    seen.add(signal.key)
    return first


def _start(event: HistoryEvent) -> payloads.Start:
    started = event.workflow_execution_started_event_attributes
    if started.workflow_type.name != payloads.WORKFLOW:
        message = f"Temporal has a workflow of another program, {started.workflow_id}."
        raise OperationError(message, fix="Use another run id or task queue.")
    return payloads.Start.load(started.input.payloads[0].data)


class Reader:
    """Takes the events of one execution, in order."""

    def __init__(self) -> None:
        self.length = 0
        self.copy: list[Record] = []
        self.copying: str | None = None
        """The execution whose journal has not yet been copied to the end."""
        self.successor: str | None = None
        self._new_records: list[Record] = []
        self._inner = inner.Receiver()
        self._partial = b""
        self._ended = False

    def take_records(self) -> list[Record]:
        """Return this execution's own records since the last call."""
        records, self._new_records = self._new_records, []
        return records

    def take(self, event: HistoryEvent) -> None:
        """Take in the next event."""
        self.length = event.event_id
        kind = (event.WhichOneof("attributes") or "").removesuffix("_event_attributes")
        match kind.removeprefix("workflow_execution_"):
            case "started":
                start = _start(event)
                self.copying, self._new_records = (
                    start.previous,
                    [Record(*r) for r in start.opening],
                )
            case "marker_recorded":
                result = event.marker_recorded_event_attributes.details.get("result")
                self._take_page(result.payloads[0].data if result else b"")
            case "signaled":
                signal = event.workflow_execution_signaled_event_attributes
                if signal.signal_name == payloads.SIGNAL:
                    self._new_records.append(Record(*json.loads(signal.input.payloads[0].data)))
                elif signal.signal_name == payloads.INNER:
                    self._new_records += self._inner.take(signal.input.payloads[0].data)
            case "continued_as_new":
                continued = event.workflow_execution_continued_as_new_event_attributes
                self.successor = continued.new_execution_run_id
            case "canceled":
                self._end(event, status="cancelled")
            case "failed":
                failure = event.workflow_execution_failed_event_attributes.failure
                self._fail(event, failure.message, failure.application_failure_info.type)
            case "terminated":
                reason = event.workflow_execution_terminated_event_attributes.reason
                self._fail(event, f"Temporal terminated the run: {reason or 'no reason given'}")
            case "timed_out":
                self._fail(event, "Temporal timed the run out.", "TIMEOUT")

    def _take_page(self, page: bytes) -> None:
        *lines, self._partial = (self._partial + page).split(b"\n")
        for line in lines:
            if not line:
                self.copying = None
            elif self.copying:
                self.copy.append(Record(*json.loads(line)))
            else:
                self._new_records.append(record := Record(*json.loads(line)))
                self._ended |= record.kind == "status" and record.data["status"] in ENDED

    def _fail(self, event: HistoryEvent, message: str, code: str = "") -> None:
        error = {"code": code or OperationError.code, "message": message}
        self._end(event, status="failed", error=error)

    def _end(self, event: HistoryEvent, **fields: object) -> None:
        """Record an end that Temporal put to the run, which had no say in it."""
        if not self._ended:
            at = event.event_time.ToMicroseconds() / 1e6
            self._new_records.append(Record(":status", "status", {**fields, "at": at}))
