"""Starts, reads and controls runs for a caller, within the limit on active runs."""

from __future__ import annotations

import asyncio
import builtins
import logging
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, Unpack

from callboard import Agent, Callboard, CallboardError, Choice, NotFoundError, Run
from callboard.engines import RunSummary
from callboard_server.auth.caller import Caller
from callboard_server.errors import BusyError, StateError
from callboard_server.facade.catalog import CallerCatalog, SelectOptions
from callboard_server.facade.store import BATCH, ServerStore
from callboard_server.facade.waits import in_order, wait_to_answer

logger = logging.getLogger("callboard.server")
_CAPACITY_POLL_SECONDS = 0.2
_DUE_POLL_SECONDS = 1
_MAX_RESUMPTIONS = 2


class StartOptions(TypedDict, total=False):
    """The optional arguments for starting a run. A grant is deliberately not among them."""

    task: str | None
    run_id: str | None
    """Makes the start idempotent."""
    trace_id: str | None
    reason: str | None
    """Why the agent was chosen. A workflow takes none."""
    metadata: Mapping[str, Any] | None


def parse_trace_id(traceparent: str) -> str | None:
    """Return the trace that a W3C `traceparent` header names."""
    found = re.match(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-", traceparent)
    return found[1] if found else None


class CallerRuns:
    """Runs, by caller. Methods that start or control a run return at once; `wait` waits.

    No method takes a grant, so no protocol can widen the board's.
    """

    def __init__(
        self, board: Callboard, catalog: CallerCatalog, store: ServerStore, limit: int
    ) -> None:
        self._board = board
        self._catalog = catalog
        self._store = store
        self._limit = limit
        self._reserved: set[str] = set()
        self._resumed: set[str] = set()
        self._is_resuming = False

    @property
    def active(self) -> int:
        """How many runs count against the limit."""
        return self._board.runs.active + len(self._reserved)

    async def start_agent(
        self,
        caller: Caller,
        name: str | None,
        input: Any,
        *,
        judge: bool | None = None,
        **options: Unpack[StartOptions],
    ) -> Run:
        """Start the named agent or, if `name` is None, the caller's best one for the task."""
        caller.require("run")
        agent, why = await self.resolve(caller, name, input, judge=judge, **options)
        options["reason"] = options.get("reason") or why
        return await self._start(caller, partial(self._board.runs.run_agent, agent, input), options)

    async def start_workflow(
        self,
        caller: Caller,
        given: str | dict[str, Any],
        input: Any,
        **options: Unpack[StartOptions],
    ) -> Run:
        """Start a workflow, given its name, its path inside the project, or a chain of agents."""
        caller.require("run")
        if isinstance(given, str):
            workflow = await asyncio.to_thread(self._catalog.workflow, caller, given)
        else:
            workflow = self._catalog.chain(caller, given)
        return await self._start(caller, partial(self._board.runs.run, workflow, input), options)

    async def select(
        self,
        caller: Caller,
        task: str | None,
        *,
        judge: bool | None = None,
        **options: Unpack[SelectOptions],
    ) -> Choice:
        """Rank the caller's agents. The judge is a run, so it takes the role that runs do."""
        if judge:
            caller.require("run")
            self._require_capacity()
        choice = await asyncio.to_thread(self._catalog.select, caller, task, **options)
        if not caller.has_role("run"):  # The note below would also show which files exist.
            return choice
        choice = await self._board.route(choice, check_input=False, judge=judge)
        best = choice.best
        if best and task and not await asyncio.to_thread(self._board.accepts, best, task):
            note = f"{best.id} cannot work from these words alone, so chat passes it over."
            return replace(choice, notes=[*choice.notes, f"{note} So does a run with no input."])
        return choice

    async def resolve(
        self,
        caller: Caller,
        name: str | None,
        input: Any = None,
        *,
        judge: bool | None = None,
        **options: Unpack[StartOptions],
    ) -> tuple[Agent, str | None]:
        """Return the agent that `start_agent` would run and, if it was selected, the reason."""
        if name is None:
            choice = await asyncio.to_thread(self._catalog.select, caller, options.get("task"))
            run_id, metadata = options.get("run_id"), options.get("metadata")
            choice = await self._board.route(
                choice, check_input=input is None, judge=judge, run_id=run_id, metadata=metadata
            )
            agent, notes = choice.runnable()
            return agent, "; ".join([*notes, choice.why(agent)])
        if not self._board.catalog.matches(name):  # The watcher may not have seen its file yet.
            await asyncio.to_thread(self._board.reload)
        return self._catalog.agent(caller, name), None

    async def reserve(self, caller: Caller) -> tuple[str, Callable[[], None]]:
        """Reserve capacity for a run that a service starts. Return its id and a release call."""
        caller.require("run")
        self._require_capacity()
        self._reserved.add(run_id := secrets.token_hex(6))
        try:
            await self._store.record_owner(caller, "run", run_id)
        except BaseException:
            self._reserved.discard(run_id)
            raise
        return run_id, partial(self._reserved.discard, run_id)

    async def find(self, caller: Caller, run_id: str) -> Run | None:
        """Return a run, or None if it does not exist or the caller may not see it."""
        run = await self._load(run_id)
        return run if run and await self._is_visible(caller, run) else None

    async def get(self, caller: Caller, run_id: str) -> Run:
        """Return a run's current state, or raise `NotFoundError`."""
        if run := await self.find(caller, run_id):
            return run
        raise NotFoundError(f"There is no run '{run_id}'.")

    async def wait(self, caller: Caller, run_id: str, seconds: float | None = None) -> Run:
        """Return a run once it has ended or is waiting, or as it stands after `seconds`."""
        run = await self.get(caller, run_id)
        if seconds == 0:
            return run
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while run.interrupted and self._is_resuming:  # Its turn may be yet to come.
                    await asyncio.sleep(_CAPACITY_POLL_SECONDS)
                    run = await self.get(caller, run_id)
                await self._board.runs.wait(run_id)
        return await self.get(caller, run_id)

    async def list(
        self,
        caller: Caller,
        *,
        limit: int = 50,
        offset: int = 0,
        **filters: Any,
    ) -> builtins.list[dict[str, Any]]:
        """Return the summaries of the caller's runs that pass the filters of `board.runs.list`."""
        listing = partial(self._board.runs.list, **filters)
        if not caller.binding:
            return [each.to_json() for each in await listing(limit=limit, offset=offset)]
        # Few runs pass most filters, and then those are quicker to go through than the caller's.
        if any(filters.values()) and len(few := await listing(limit=BATCH)) < BATCH:
            owned = await self._store.owned_among(caller, "run", [each.id for each in few])
            found = _only_owned(few, owned)
        else:
            found = []
            async with aclosing(self._store.owned_runs(caller)) as batches:
                async for owned in batches:
                    found += _only_owned(await listing(ids=owned, limit=len(owned)), owned)
                    if len(found) >= offset + limit:
                        break
        return [each.to_json() for each in found[offset : offset + limit]]

    async def summaries(self, caller: Caller, **filters: Any) -> builtins.list[RunSummary]:
        """Return all of the caller's runs that pass these filters of `board.runs.list`."""
        if not caller.binding:
            return await self._board.runs.list(limit=None, **filters)
        owned = {k: v async for batch in self._store.owned_runs(caller) for k, v in batch.items()}
        return _only_owned(await self._board.runs.list(ids=owned, limit=None, **filters), owned)

    def to_json(self, caller: Caller, run: Run) -> dict[str, Any]:
        """Return a run's JSON. Of other agents' work, a bound token sees only the handoffs."""
        shown = run.to_json()
        shown.update(task=run.task, waiting=[*map(vars, in_order(run))])
        for step in shown["steps"] if caller.binding else ():
            agents = {entry["agent"] for entry in step["transcript"]}
            open_ = {id for id in agents if self._catalog.shows_work(caller, id, step["agent"])}
            step["transcript"] = [
                entry
                for entry in step["transcript"]
                if entry["type"] == "handoff" or entry["agent"] in open_
            ]
        return shown

    async def usage(self, caller: Caller, by: str, since: float) -> builtins.list[dict[str, Any]]:
        """Return what the caller's runs have used since a time."""
        ids = None
        if caller.binding:
            ids = [each["run_id"] for each in await self.list(caller, since=since, limit=2**31)]
        return await self._board.runs.usage(by, since=since, ids=ids)

    async def approve(
        self,
        caller: Caller,
        run_id: str,
        *,
        step: str | None = None,
        key: str | None = None,
        comment: str | None = None,
    ) -> Run:
        """Approve a waiting step, or the very wait that has `key`, and continue the run."""
        run = await self._require_can_continue(caller, run_id)
        meant = wait_to_answer(run, key, "approve") if key else step
        return await self._board.runs.approve(
            run_id, step=meant, comment=comment, by=caller.name, wait=False
        )

    async def send(
        self,
        caller: Caller,
        run_id: str,
        name: str,
        data: Any,
        *,
        key: str | None = None,
        comment: str | None = None,
    ) -> Run:
        """Send data to a run's wait, and continue the run. With `key`, only that wait takes it."""
        run = await self._require_can_continue(caller, run_id)
        meant = wait_to_answer(run, key, "send") if key else None
        return await self._board.runs.send(
            run_id, name, data, step=meant, comment=comment, by=caller.name, wait=False
        )

    async def rerun(self, caller: Caller, run_id: str, step: str) -> Run:
        """Rerun from a step, with no right and no agent that a start by this caller would lack."""
        self._require_sources(await self._get_to_control(caller, run_id))
        check = partial(self._catalog.require_startable, caller)
        begin = partial(self._board.runs.rerun, run_id, step, within=self._board.grant, check=check)
        return await self._start(caller, begin, {})

    async def reject(
        self,
        caller: Caller,
        run_id: str,
        *,
        step: str | None = None,
        key: str | None = None,
        comment: str | None = None,
    ) -> Run:
        """Reject a waiting step, or the very wait that has `key`, which cancels the run."""
        run = await self._get_to_control(caller, run_id)
        meant = wait_to_answer(run, key, "reject") if key else step
        return await self._board.runs.reject(run_id, step=meant, comment=comment, by=caller.name)

    async def cancel(self, caller: Caller, run_id: str, *, comment: str | None = None) -> Run:
        """Cancel a run. It cannot be resumed."""
        await self._get_to_control(caller, run_id)
        return await self._board.runs.cancel(run_id, comment=comment, by=caller.name)

    async def resume(self, caller: Caller, run_id: str) -> Run:
        """Resume an interrupted run, or retry a failed one."""
        run = await self._get_to_control(caller, run_id)
        if run.status != "failed" and not run.interrupted:
            return run
        self._require_sources(run)
        self._require_capacity()
        return await self._board.runs.resume(run_id, by=caller.name, wait=False)

    async def resume_interrupted(self) -> None:
        """Resume the project's interrupted runs, oldest first, as capacity allows."""
        self._is_resuming = True
        try:
            for each in reversed(await self._board.runs.list(status="running", limit=None)):
                while self.active >= self._limit:  # noqa: ASYNC110 - the board has no signal for it
                    await asyncio.sleep(_CAPACITY_POLL_SECONDS)
                await self._resume_if_interrupted(each)
        finally:
            self._is_resuming = False

    async def resume_due(self) -> None:
        """Keep resuming the runs that are past a deadline, or that a locked store interrupted."""
        said = None
        while True:
            try:
                for run_id in await self._board.runs.resume_due(
                    limit=max(self._limit - self.active, 0)
                ):
                    logger.info("Resumed the run %s, which was due.", run_id)
                said = None
            except CallboardError as error:
                if said != (said := str(error)):
                    logger.warning("The runs that are due cannot be resumed yet: %s", error)
            await asyncio.sleep(_DUE_POLL_SECONDS)

    async def reset_crash_counts(self) -> None:
        """Record, at a clean shutdown, that no resumed run crashed the server."""
        with suppress(CallboardError):
            await self._store.forget_resumptions(self._resumed)

    async def forget_pruned(self) -> None:
        """Drop the owners, turns and crash counts of runs that have been pruned."""
        if stored := await self._store.ids("run") - self._reserved:
            kept = {each.id for each in await self._board.runs.list(limit=None)}
            gone = stored - kept
            if self._board.engine in self._board.remote_engines():  # Its list may lag.
                gone = {id for id in gone if not await self._load(id)}
            await self._store.forget("run", gone)
            await self._store.forget_resumptions(gone)

    async def _start(
        self, caller: Caller, begin: Callable[..., Awaitable[Run]], options: StartOptions
    ) -> Run:
        """Start a run. It counts against the limit while a remote engine is still being called."""
        existing = await self._load(run_id) if (run_id := options.get("run_id")) else None
        if existing and not await self._is_visible(caller, existing):
            raise StateError(f"The run id {run_id} is taken.", fix="Use another.")
        if not existing or existing.interrupted:
            self._require_capacity()
        self._reserved.add(reservation := secrets.token_hex(6))
        try:
            run = await begin(**options, wait=False)
        finally:
            self._reserved.discard(reservation)
        if not existing:
            await self._store.record_owner(caller, "run", run.id, run.created)
        return run

    async def _resume_if_interrupted(self, listed: RunSummary) -> None:
        try:
            if listed.interrupted and (run := await self._board.runs.get(listed.id)).interrupted:
                self._require_sources(run)
                await self._require_no_crash_loop(run)
                await self._board.runs.resume(run.id, wait=False)
                logger.info("Resumed the run %s of %s.", run.id, listed.workflow)
        except CallboardError as error:
            logger.warning("The run %s cannot be resumed: %s", listed.id, error)

    async def _load(self, run_id: str) -> Run | None:
        try:
            return await self._board.runs.get(run_id)
        except NotFoundError:  # Its suggestions are the ids of other people's runs.
            return None

    async def _get_to_control(self, caller: Caller, run_id: str) -> Run:
        caller.require("run")
        return await self.get(caller, run_id)

    async def _require_can_continue(self, caller: Caller, run_id: str) -> Run:
        """Return a run, if the caller controls it and this server could go on with it."""
        run = await self._get_to_control(caller, run_id)
        if run.status == "waiting" or run.interrupted:
            self._require_sources(run)
            self._require_capacity()
        return run

    async def _is_visible(self, caller: Caller, run: Run) -> bool:
        ours = run.project == str(self._board.environment.project)
        return ours and await self._store.is_visible(caller, "run", run.id, run.created)

    def _require_sources(self, run: Run) -> None:
        """Raise if the run needs a source that this server lacks, as it would then fail."""
        here = {agent.source for agent in self._board.catalog.entries}
        for source in run.board["sources"]:
            if source.partition("=")[0] not in here:
                message = f"The run has the source {source}, which this server does not read."
                raise StateError(message, fix="Steer it with 'callboard runs'.")

    async def _require_no_crash_loop(self, run: Run) -> None:
        """Raise if resuming the run keeps crashing the server at the same step."""
        finished = sum(step.status not in ("running", "waiting") for step in run.steps)
        if await self._store.count_resumption(run.id, finished) >= _MAX_RESUMPTIONS:
            message = "The server died each time that it was resumed, with no step finished."
            fix = f"Try 'callboard runs resume {run.id}', or cancel it."
            raise StateError(message, fix=fix)
        self._resumed.add(run.id)

    def _require_capacity(self) -> None:
        if self.active >= self._limit:
            raise BusyError(
                f"The server is at its limit of {self._limit} runs at once.",
                fix="Try again shortly, or raise max_runs under [server] in callboard.toml.",
            )


def _only_owned(runs: Iterable[RunSummary], owned: Mapping[str, float | None]) -> list[RunSummary]:
    """Return the runs that are in `owned`, and not later ones that reuse an id."""
    return [run for run in runs if run.id in owned and owned[run.id] in (None, run.created)]
