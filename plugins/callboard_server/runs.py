"""Runs for a caller: started under the limit, with the server's grant, and seen by right."""

from __future__ import annotations

import asyncio
import builtins
import logging
import re
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AbstractContextManager, aclosing, suppress
from functools import partial
from typing import Any, TypedDict, Unpack

from callboard import Agent, Callboard, CallboardError, Event, NotFoundError, Run
from callboard_server.caller import Caller
from callboard_server.directory import Directory
from callboard_server.errors import BusyError, ConflictError
from callboard_server.following import Following, Hear
from callboard_server.ledger import Ledger

logger = logging.getLogger("callboard.server")
_ROOM_POLL_SECONDS = 0.2
_MOST_RESUMPTIONS = 2


class Starting(TypedDict, total=False):
    """What may go with the start of a run. A grant may not."""

    task: str | None
    run_id: str | None
    """Given again, it starts no second run."""
    trace_id: str | None


def trace_id_in(traceparent: str) -> str | None:
    """Return the trace that a W3C `traceparent` header names."""
    found = re.match(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-", traceparent)
    return found[1] if found else None


class Runs:
    """Every method that starts or steers a run returns at once; `wait` waits for it.

    None takes a grant, so no protocol can widen the board's.
    """

    def __init__(
        self,
        board: Callboard,
        directory: Directory,
        ledger: Ledger,
        following: Following,
        limit: int,
    ) -> None:
        self._board = board
        self._directory = directory
        self._ledger = ledger
        self._limit = limit
        self._reserved: set[str] = set()
        self._following = following
        self._resumed: set[str] = set()

    @property
    def active(self) -> int:
        """How many runs count against the limit."""
        return self._board.runs.active + len(self._reserved)

    async def start_agent(
        self,
        caller: Caller,
        name: str | None,
        input: Any = None,
        *,
        reason: str | None = None,
        **options: Unpack[Starting],
    ) -> Run:
        """Start the agent of this name, or with None the caller's best for the task."""
        caller.require("run")
        agent, why = await self.resolve(caller, name, options.get("task"))
        begin = partial(self._board.runs.run_agent, agent, input, reason=reason or why)
        return await self._start(caller, begin, options)

    async def start_workflow(
        self,
        caller: Caller,
        given: str | dict[str, Any],
        input: Any = None,
        **options: Unpack[Starting],
    ) -> Run:
        """Start a workflow, given its name, its path inside the project, or a chain of agents."""
        caller.require("run")
        if isinstance(given, str):
            workflow = await asyncio.to_thread(self._directory.workflow, caller, given)
        else:
            workflow = self._directory.chain(caller, given)
        return await self._start(caller, partial(self._board.runs.run, workflow, input), options)

    async def resolve(
        self, caller: Caller, name: str | None, task: str | None
    ) -> tuple[Agent, str | None]:
        """Return the agent that `start_agent` would run, and why if it was chosen."""
        if name is None:
            choice = await asyncio.to_thread(self._directory.select, caller, task)
            agent, _ = choice.runnable()
            return agent, choice.why(agent)
        if not self._board.catalog.matches(name):  # Its file may be a moment old.
            await asyncio.to_thread(self._board.reload)
        return self._directory.agent(caller, name), None

    def reserve(self, caller: Caller) -> tuple[str, Callable[[], None]]:
        """Admit a run that a service will drive. Return its id, and what to call at its end."""
        caller.require("run")
        self._require_room()
        self._reserved.add(run_id := secrets.token_hex(6))
        self._ledger.credit(caller, "run", run_id)
        return run_id, partial(self._reserved.discard, run_id)

    async def get(self, caller: Caller, run_id: str) -> Run:
        """Return a run as it stands."""
        if (run := await self._find(run_id)) and self._shows(caller, run):
            return run
        raise NotFoundError(f"There is no run '{run_id}'.")

    async def wait(self, caller: Caller, run_id: str, seconds: float | None = None) -> Run:
        """Return a run once it has ended or is waiting, or as it stands after `seconds`."""
        run = await self.get(caller, run_id)
        if seconds == 0:
            return run
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._board.runs.wait(run_id)
        return await self.get(caller, run_id)

    async def list(
        self, caller: Caller, *, status: str | None = None, limit: int = 50, offset: int = 0
    ) -> builtins.list[dict[str, Any]]:
        """Return the summaries of the caller's runs, newest first."""
        runs = self._board.runs
        if caller.bound:
            every = await runs.list(status=status, limit=None)
            found = [r for r in every if self._ledger.shows(caller, "run", r.id, r.created)]
            found = found[offset : offset + limit]
        else:
            found = await runs.list(status=status, limit=limit, offset=offset)
        return [each.to_json() for each in found]

    async def approve(
        self, caller: Caller, run_id: str, *, step: str | None = None, comment: str | None = None
    ) -> Run:
        """Approve a waiting step, and go on with the run."""
        if (run := await self._steer(caller, run_id)).status == "waiting":
            self._require_sources(run)
            self._require_room()
        return await self._board.runs.approve(
            run_id, step=step, comment=comment, by=caller.name, wait=False
        )

    async def reject(
        self, caller: Caller, run_id: str, *, step: str | None = None, comment: str | None = None
    ) -> Run:
        """Reject a waiting step, which cancels the run."""
        await self._steer(caller, run_id)
        return await self._board.runs.reject(run_id, step=step, comment=comment, by=caller.name)

    async def cancel(self, caller: Caller, run_id: str, *, comment: str | None = None) -> Run:
        """Stop a run for good."""
        await self._steer(caller, run_id)
        return await self._board.runs.cancel(run_id, comment=comment, by=caller.name)

    async def resume(self, caller: Caller, run_id: str) -> Run:
        """Go on with an interrupted run, or give a failed one fresh attempts."""
        run = await self._steer(caller, run_id)
        if run.status != "failed" and not run.interrupted:
            return run
        self._require_sources(run)
        self._require_room()
        return await self._board.runs.resume(run_id, by=caller.name, wait=False)

    async def resume_interrupted(self) -> None:
        """Go on with the project's interrupted runs, oldest first, as the limit leaves room."""
        runs = self._board.runs
        for each in reversed(await runs.list(status="running", limit=None)):
            while self.active >= self._limit:  # noqa: ASYNC110 - the board has no signal for it
                await asyncio.sleep(_ROOM_POLL_SECONDS)
            try:
                if each.interrupted and (run := await runs.get(each.id)).interrupted:
                    self._require_sources(run)
                    self._require_headway(run)
                    await runs.resume(each.id, wait=False)
                    logger.info("Resumed the run %s of %s.", each.id, each.workflow)
            except CallboardError as error:
                logger.warning("The run %s cannot be resumed: %s", each.id, error)

    def acquit_resumed(self) -> None:
        """Note, at an orderly stop, that none of the resumed runs has crashed the server."""
        with suppress(CallboardError):
            self._ledger.forget_resumptions(self._resumed)

    async def forget_pruned(self) -> None:
        """Take the runs that have been pruned out of the ledger."""
        if noted := self._ledger.ids("run"):
            kept = {each.id for each in await self._board.runs.list(limit=None)}
            # A remote engine's list may lag behind its runs.
            gone = {id for id in noted - kept if not await self._find(id)}
            self._ledger.forget("run", gone)
            self._ledger.forget_resumptions(gone)

    async def events(self, caller: Caller, run_id: str) -> AsyncGenerator[Event]:
        """Yield a run's events from its start until it ends or waits, streamed text included."""
        await self.get(caller, run_id)
        async with aclosing(self._following.events(run_id)) as events:
            async for event in events:
                yield event

    def listening(self, run_id: str, hear: Hear) -> AbstractContextManager[None]:
        """Have `hear` called with each event of a run that the caller is about to start."""
        return self._following.listening(run_id, hear)

    async def _start(
        self, caller: Caller, begin: Callable[..., Awaitable[Run]], options: Starting
    ) -> Run:
        """Start a run, which counts against the limit even while a remote engine is asked."""
        existing = await self._find(run_id) if (run_id := options.get("run_id")) else None
        if existing and not self._shows(caller, existing):
            raise ConflictError(f"The run id {run_id} is taken.", fix="Use another.")
        if not existing or existing.interrupted:
            self._require_room()
        self._reserved.add(place := secrets.token_hex(6))
        try:
            run = await begin(**options, wait=False)
        finally:
            self._reserved.discard(place)
        if not existing:
            self._ledger.credit(caller, "run", run.id, run.created)
        return run

    async def _find(self, run_id: str) -> Run | None:
        try:
            return await self._board.runs.get(run_id)
        except NotFoundError:  # Its suggestions are the ids of other people's runs.
            return None

    async def _steer(self, caller: Caller, run_id: str) -> Run:
        caller.require("run")
        return await self.get(caller, run_id)

    def _shows(self, caller: Caller, run: Run) -> bool:
        ours = run.project == str(self._board.environment.project)
        return ours and self._ledger.shows(caller, "run", run.id, run.created)

    def _require_sources(self, run: Run) -> None:
        """Raise rather than fail a run for the lack of agents that its own command line had."""
        here = {agent.source for agent in self._board.catalog.entries}
        for source in run.board["sources"]:
            if source.partition("=")[0] not in here:
                message = f"The run has the source {source}, which this server does not read."
                raise ConflictError(message, fix="Steer it with 'callboard runs'.")

    def _require_headway(self, run: Run) -> None:
        """Raise rather than let a step that crashes the process do so at every start."""
        finished = sum(step.status not in ("running", "waiting") for step in run.steps)
        if self._ledger.note_resumption(run.id, finished) >= _MOST_RESUMPTIONS:
            message = "The server died each time that it was resumed, with no step finished."
            fix = f"Try 'callboard runs resume {run.id}', or cancel it."
            raise ConflictError(message, fix=fix)
        self._resumed.add(run.id)

    def _require_room(self) -> None:
        if self.active >= self._limit:
            raise BusyError(
                f"The server is at its limit of {self._limit} runs at once.",
                fix="Try again shortly, or raise max_runs under [server] in callboard.toml.",
            )
