"""Implements the A2A methods on top of runs."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any, NoReturn

from a2a.server.context import ServerCallContext
from a2a.server.events import Event as Update
from a2a.server.request_handlers import RequestHandler, validate_request_params
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    ListTasksResponse,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
)
from a2a.utils import errors
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.task import validate_page_size

from callboard import Event, Run
from callboard_contracts.remote_agents import A2A_SKILLS_EXTENSION
from callboard_server.a2a import tasks
from callboard_server.a2a.dispatch import Action, MessageDispatcher
from callboard_server.a2a.errors import translating_errors
from callboard_server.a2a.listing import list_tasks
from callboard_server.auth.caller import Caller
from callboard_server.facade.board import BoardFacade
from callboard_server.facade.runs import parse_trace_id

_ANSWER_POLL_SECONDS = 0.5


class Handler(RequestHandler):
    """Replaces the SDK's default handler, whose task store would duplicate the run store."""

    def __init__(self, facade: BoardFacade) -> None:
        self._facade = facade
        self._runs = facade.runs
        self._events = facade.events
        self._dispatch = partial(MessageDispatcher, facade)

    @validate_request_params
    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Task:
        """Handle a message and, by default, wait until its task ends or needs an answer."""
        with translating_errors(context) as caller:
            run_id, act = await self._dispatch(caller).prepare(params, _trace_id(context))
            run = await act()
            if not params.configuration.return_immediately:
                run = await self._runs.wait(caller, run_id)
            return tasks.task_of(run, exact=_is_exact(context))

    @validate_request_params
    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Update]:
        """Handle a message, and follow its task."""
        with translating_errors(context) as caller:
            run_id, act = await self._dispatch(caller).prepare(params, _trace_id(context))
            async with aclosing(self._follow(context, run_id, act)) as updates:
                async for update in updates:
                    yield update

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Update]:
        """Follow a task that has not ended. If it waits, follow it past the answer."""
        with translating_errors(context) as caller:
            look = partial(self._dispatch(caller).run, params.id)
            if (await look()).status not in ("running", "waiting"):
                raise errors.UnsupportedOperationError(f"The task {params.id} has ended.")
            async with aclosing(self._follow(context, params.id, look, subscribes=True)) as updates:
                async for update in updates:
                    yield update

    @validate_request_params
    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task:
        """Return a task's current state."""
        with translating_errors(context) as caller:
            run = await self._dispatch(caller).run(params.id)
            return tasks.task_of(run, exact=_is_exact(context))

    @validate_request_params
    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        """Cancel a task. This is idempotent."""
        with translating_errors(context) as caller:
            await self._dispatch(caller).run(params.id)
            if (run := await self._runs.cancel(caller, params.id)).status != "cancelled":
                raise errors.TaskNotCancelableError(f"The task {run.id} is {run.status}.")
            return tasks.task_of(run)

    async def on_list_tasks(
        self, params: ListTasksRequest, context: ServerCallContext
    ) -> ListTasksResponse:
        """Return a page of the caller's tasks, the latest update first."""
        size = params.page_size if params.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
        validate_page_size(size)
        with translating_errors(context) as caller:
            page = await list_tasks(self._facade, caller, params, size)
            runs = filter(None, [await self._runs.find(caller, run_id) for run_id in page.ids])
        show = partial(tasks.task_of, artifacts=params.include_artifacts, exact=_is_exact(context))
        return ListTasksResponse(
            tasks=map(show, runs),
            next_page_token=page.next_token,
            page_size=size,
            total_size=page.total,
        )

    async def on_get_extended_agent_card(self, params: Any, context: ServerCallContext) -> NoReturn:
        """Refuse: the one card already shows all that its caller may see."""
        raise errors.UnsupportedOperationError("There is no extended card.")

    async def _refuse_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        """Refuse: no request may make the server call an address of its choosing."""
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _refuse_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _refuse_push

    async def _follow(
        self, context: ServerCallContext, run_id: str, act: Action, *, subscribes: bool = False
    ) -> AsyncGenerator[Update]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        with self._events.subscribed(run_id, events.put_nowait):
            run, caller = await act(), context.state["caller"]
            yield tasks.task_of(run, artifacts=False) if subscribes else tasks.initial_task(run)
            waiting = asyncio.create_task(
                self._next_stop(caller, run) if subscribes else self._runs.wait(caller, run_id)
            )
            waiting.add_done_callback(lambda _: events.put_nowait(None))
            try:
                while event := await events.get():
                    if update := tasks.progress(event):
                        yield update
            finally:
                waiting.cancel()
        for last in tasks.outcome(waiting.result(), exact=_is_exact(context)):
            yield last

    async def _next_stop(self, caller: Caller, seen: Run) -> Run:
        """Return a run once it has ended, or waits for something other than it did."""
        while True:
            run = await self._runs.wait(caller, seen.id)
            if not (run.status == seen.status == "waiting" and run.waiting == seen.waiting):
                return run
            await asyncio.sleep(_ANSWER_POLL_SECONDS)  # Another process may take the answer.


def _is_exact(context: ServerCallContext) -> bool:
    return A2A_SKILLS_EXTENSION in context.requested_extensions


def _trace_id(context: ServerCallContext) -> str | None:
    return parse_trace_id(context.state["headers"].get("traceparent", ""))
