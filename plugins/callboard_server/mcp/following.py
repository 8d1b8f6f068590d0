"""Follows a run for one tool call: it reports progress, asks the user, and answers in time."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from itertools import count
from typing import Any, Literal

from mcp import MCPError
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.message import ServerMessageMetadata
from mcp.types import ElicitRequest, ElicitResult, InputRequiredResult
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from callboard import CallboardError, Event, EventName, Run
from callboard_server.auth.caller import Caller
from callboard_server.facade.board import BoardFacade
from callboard_server.facade.documents import document_of
from callboard_server.mcp import elicitation, results

Call = Context[Any, Any]
Answer = str | InputRequiredResult
HEARTBEAT_SECONDS = 10
MAX_QUESTIONS = 10
"""The official clients give up on a call that asks more often than this."""


@dataclass(frozen=True)
class Followed:
    """A run that a call waits for. A client that repeats the call with an answer sends it back."""

    run_id: str
    session: str | None
    shape: Literal["result", "status", "outcome"]
    seconds: int
    asked: int = 0

    def report(self, facade: BoardFacade, caller: Caller, run: Run) -> dict[str, Any]:
        """Return the tool's answer for the run's present state."""
        if self.shape == "outcome":
            return results.outcome(run, document_of(facade.board, facade.runs, caller, run))
        show = results.status if self.shape == "status" else results.result
        return show(self.session or run.id, run)


class Follower:
    """Waits for runs on behalf of one tool call."""

    def __init__(self, facade: BoardFacade, call: Call, caller: Caller) -> None:
        self._facade, self._runs, self._events = facade, facade.runs, facade.events
        self._call, self._caller = call, caller
        self._progress: Iterator[int] = count()

    async def follow(self, followed: Followed) -> Answer:
        """Answer once the run ends, the time is up, or it waits for what the user has not given."""
        deadline = asyncio.get_running_loop().time() + followed.seconds
        while followed.seconds:
            run = await self._wait(followed.run_id, deadline)
            open_ = elicitation.questions(self._call.request_context, self._caller, run)
            if not open_ or followed.asked >= MAX_QUESTIONS:
                break
            key, question = next(iter(open_.items()))
            if self._call.protocol_version in MODERN_PROTOCOL_VERSIONS:
                state = json.dumps(astuple(replace(followed, asked=followed.asked + 1)))
                return InputRequiredResult(input_requests={key: question}, request_state=state)
            if last := await self._deliver(followed, key, await self._ask(question, deadline)):
                return last
        return await self._report(followed)

    async def resume(self, state: str) -> Answer:
        """Go on with a call that the client has repeated, now with the user's answer."""
        followed = Followed(*json.loads(state))
        key, answer = next(iter((self._call.input_responses or {}).items()), ("", None))
        return await self._deliver(followed, key, answer) or await self.follow(followed)

    async def _wait(self, run_id: str, deadline: float) -> Run:
        """Wait for the run. A client that hears nothing for long gives up, and lacks its id."""
        news: asyncio.Queue[str] = asyncio.Queue()

        def note(event: Event) -> None:
            if event.name == EventName.HANDOFF_START:
                news.put_nowait(f"{event.data['to']} is at work")

        async def report() -> None:
            latest = "running"
            while True:
                await self._call.report_progress(
                    next(self._progress), None, f"Run {run_id}: {latest}"
                )
                with suppress(TimeoutError):
                    async with asyncio.timeout(HEARTBEAT_SECONDS):
                        latest = await news.get()

        reporting = asyncio.create_task(report())
        try:
            with self._events.subscribed(run_id, note):
                left = max(deadline - asyncio.get_running_loop().time(), 0)
                return await self._runs.wait(self._caller, run_id, left)
        finally:
            reporting.cancel()

    async def _ask(self, question: ElicitRequest, deadline: float) -> ElicitResult | None:
        """Ask an older client, whose call stays open meanwhile. No answer in time is None."""
        request = self._call.request_context
        with suppress(TimeoutError, MCPError):
            async with asyncio.timeout_at(deadline):
                metadata = ServerMessageMetadata(related_request_id=request.request_id)
                return await request.session.send_request(question, ElicitResult, metadata=metadata)
        return None

    async def _deliver(self, followed: Followed, key: str, answer: object) -> str | None:
        """Act on an answer. If the call should not go on, return what it says instead."""
        try:
            if await elicitation.deliver(self._runs, self._caller, followed.run_id, key, answer):
                return None
        except CallboardError as error:
            return await self._report(followed, answer_refused=str(error))
        return await self._report(followed)

    async def _report(self, followed: Followed, **more: str) -> str:
        run = await self._runs.get(self._caller, followed.run_id)
        report = followed.report(self._facade, self._caller, run) | more
        if elicitation.questions(self._call.request_context, self._caller, run):
            report["next"] += " get_agent_session_status with wait_seconds asks the user."
        if run.status == "failed" and followed.shape != "status":
            raise ToolError(results.as_json(report))
        return results.as_json(report)
