"""Acts on a message: starts its run, finds the run of a repeat, or answers a task that waits."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from a2a.types import Message, SendMessageRequest
from a2a.utils.errors import (
    PushNotificationNotSupportedError,
    TaskNotFoundError,
    UnsupportedOperationError,
)

from callboard import Run, ValidationError
from callboard_server.a2a.messages import ApprovalAnswer, RunRequest, SentData, context_of
from callboard_server.auth.caller import Caller
from callboard_server.facade.board import BoardFacade
from callboard_server.facade.runs import StartOptions

Action = Callable[[], Awaitable[Run]]


class MessageDispatcher:
    """Handles the messages of one caller."""

    def __init__(self, facade: BoardFacade, caller: Caller) -> None:
        self._runs = facade.runs
        self._sessions = facade.sessions
        self._caller = caller

    async def run(self, task_id: str) -> Run:
        """Return the run behind a task."""
        if run := await self._runs.find(self._caller, task_id):
            return run
        raise TaskNotFoundError(f"There is no task '{task_id}'.")

    async def prepare(
        self, request: SendMessageRequest, trace_id: str | None
    ) -> tuple[str, Action]:
        """Return the run's id and a call that starts it, so that one can subscribe first."""
        self._caller.require("run")
        if request.configuration.HasField("task_push_notification_config"):
            raise PushNotificationNotSupportedError
        if request.message.task_id:
            return request.message.task_id, partial(self._answer, request.message)
        run_request = RunRequest.read(request)
        run_ids = run_request.run_ids(self._caller.name)
        # A sender who timed out has cancelled the task, and repeats the message to try afresh.
        while run := await self._runs.find(self._caller, run_id := next(run_ids)):
            if run.status != "cancelled":
                return run_id, partial(self._runs.resume, self._caller, run_id)
        return run_id, partial(self._start, run_request, run_id, trace_id)

    async def _start(self, run_request: RunRequest, run_id: str, trace_id: str | None) -> Run:
        caller, input = self._caller, run_request.input
        options = StartOptions(
            task=run_request.task, run_id=run_id, trace_id=trace_id, metadata=run_request.metadata
        )
        if run_request.workflow:
            return await self._runs.start_workflow(caller, run_request.workflow, input, **options)
        options["reason"] = run_request.reason
        session = f"a2a/{context_of(run_id)}"
        return await self._sessions.send(caller, session, run_request.skill, input, **options)

    async def _answer(self, message: Message) -> Run:
        run = await self.run(message.task_id)
        if message.context_id not in ("", context_of(run.id)):
            raise ValidationError(f"The task {run.id} belongs to another context.")
        # A yes that is delivered twice must not approve the next question too.
        receipt = f"(A2A message {message.message_id})"
        if any((entry["comment"] or "").endswith(receipt) for entry in run.audit):
            return run
        if not run.ended and (sent := SentData.read(message, run.waiting)):
            return await self._runs.send(
                self._caller, run.id, sent.name, sent.data, comment=receipt
            )
        if not run.waiting:
            raise UnsupportedOperationError(
                f"The task {run.id} waits for no answer. Leave out taskId to start another."
            )
        answer = ApprovalAnswer.read(message)
        approvals = [each for each in run.waiting if each.kind != "event"]
        if len(approvals) > 1 and not answer.step:
            steps = ", ".join(each.key for each in approvals)
            fix = f"Send data with 'approve', and one of these as 'step': {steps}."
            raise ValidationError(f"{len(approvals)} steps are waiting.", fix=fix)
        act = self._runs.approve if answer.approves else self._runs.reject
        comment = f"{answer.comment or ''} {receipt}".lstrip()
        step = answer.step or approvals[0].key
        # A question shows each wait's key as its `step`. That means this wait, never a later one.
        keys = {each.key for each in approvals} | {entry["step"] for entry in run.audit}
        key = step if step in keys else None
        return await act(self._caller, run.id, step=step, key=key, comment=comment)
