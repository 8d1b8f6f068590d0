"""`board.runs`: starts, follows, steers and prunes runs."""

from __future__ import annotations

import asyncio
import builtins
import json
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from callboard.agents.grants import Grant
from callboard.catalog.agent import Agent
from callboard.environment import StrPath
from callboard.errors import CallboardError, ConflictError, NotFoundError
from callboard.events import Event, events_of
from callboard.journal.records import (
    ENDED,
    Record,
    RunHeader,
    RunSummary,
    cancels_run,
)
from callboard.journal.resume import proof_of_writing, restart_if_failed
from callboard.journal.signals import audit_entry, unique_key
from callboard.journal.waits import answer_key
from callboard.middleware import StartCall
from callboard.names import did_you_mean
from callboard.runs.answers import (
    contrary_answer,
    data_signal,
    find_approval,
    find_event,
    first_answer,
    is_overdue,
)
from callboard.runs.backends.factory import backend_for
from callboard.runs.backends.protocol import RunTask
from callboard.runs.background import BackgroundRuns
from callboard.runs.filters import RunFilter
from callboard.runs.new_run import admit, new_header, require_same_request, single_step_workflow
from callboard.runs.rerun import grant_within, reused_records, todays_plan
from callboard.runs.search import RunSearch, Sort
from callboard.runs.usage import usage_rows
from callboard.runs.view import Run, Waiting, run_of
from callboard.runtime.runtime import Runtime
from callboard.storage import LockedError
from callboard.threads import blocking
from callboard.workflow.inputs import bind_input
from callboard.workflow.model import Workflow

logger = logging.getLogger("callboard")


class Runs:
    """Starts, follows and steers runs. Any process that shares the store can steer any run.

    `run`, `approve` and `resume` execute the run until it ends or waits. With `wait=False`, and
    from `start`, it goes on in the background for as long as the board is open. On a remote engine
    the workers execute it, and the board only follows. Most methods have a blocking form, such as
    `run_sync`. Those that take a run's id raise `NotFoundError` if there is no such run.
    """

    def __init__(
        self,
        runtime: Runtime,
        engine: str,
        grant: Grant,
        board: dict[str, Any],
        metadata: Mapping[str, Any],
    ) -> None:
        self._runtime = runtime
        self._backend = backend_for(runtime, engine, board)
        self._grant = grant
        self._admit = partial(admit, runtime, metadata)
        self._board = board
        self._background = BackgroundRuns(runtime.events)
        self._unresumable: set[str] = set()

    @property
    def active(self) -> int:
        """How many runs are going on in the background."""
        return len(self._background.tasks)

    async def run(
        self,
        workflow: Workflow | StrPath,
        input: Any = None,
        *,
        task: str | None = None,
        run_id: str | None = None,
        grant: Grant | None = None,
        trace_id: str | None = None,
        wait: bool = True,
        metadata: Mapping[str, Any] | None = None,
    ) -> Run:
        """Validate a workflow and run it.

        Args:
            workflow: A `Workflow`, a name or a path.
            input: Its input, as values that can be stored as JSON.
            task: What to do, in words. Steps read it as `$task`.
            run_id: Makes the call idempotent: an id that exists means that run, not a new one.
            grant: What the run may touch. By default the board's grant.
            trace_id: 32 hexadecimal digits for its events to carry. By default they are random.
            wait: If false, return at once and go on in the background.
            metadata: Labels to store with the run, such as its tenant, over the board's own.

        Returns:
            The run. A step that fails gives a failed run, not an exception.

        Raises:
            ValidationError: The workflow or its input is not valid, or `run_id` belongs to a run
                with another workflow, input or metadata.
        """
        if not isinstance(workflow, Workflow):
            workflow = self._runtime.workflows.find(workflow)
        start = await self._admit(task, input, metadata)
        return await self._launch(workflow, start, run_id, grant, trace_id, wait=wait)

    async def _launch(
        self,
        workflow: Workflow,
        start: StartCall,
        run_id: str | None = None,
        grant: Grant | None = None,
        trace_id: str | None = None,
        *,
        wait: bool = True,
    ) -> Run:
        """Store and execute a run that the middleware has admitted, unless its id exists."""
        start = start.replace(input=bind_input(workflow, start.input, start.task))
        if not (run_id and await self._backend.header(run_id)):
            plan = self._runtime.validator().require(workflow, start.input)
            header = new_header(plan, start, self._confined(grant), self._board, run_id, trace_id)
            if execution := await self._backend.start(header, plan):
                return await self._await_or_detach(header, execution, wait=wait)
        header = await self._header(run_id or "")
        require_same_request(header, workflow, start)
        run = await self.get(header.id)
        return await self.resume(header.id, wait=wait) if run.status == "running" else run

    async def run_agent(
        self,
        agent: str | Agent | Callable[..., Any],
        input: Any = None,
        *,
        reason: str | None = None,
        timeout: float | None = None,  # noqa: ASYNC109 - recorded as the agent's failure
        **options: Any,
    ) -> Run:
        """Run one agent, as a workflow of one step.

        Args:
            agent: The agent, its name, or its `@agent` function.
            input: Its input.
            reason: Why this agent was chosen, for the run's record.
            timeout: The seconds that it may take.
            **options: The keyword arguments of `run`.
        """
        task, metadata = options.pop("task", None), options.pop("metadata", None)
        start = await self._admit(task, input, metadata, reason)
        grant = options.get("grant") or self._grant
        workflow = single_step_workflow(self._runtime.registry, agent, start, timeout, grant)
        return await self._launch(workflow, start, **options)

    async def start(self, workflow: Workflow | StrPath, input: Any = None, **options: Any) -> Run:
        """Start a workflow in the background, and return at once. It takes the options of `run`."""
        return await self.run(workflow, input, **options, wait=False)

    async def get(self, run_id: str) -> Run:
        """Return a run's current state."""
        return await self._view(await self._header(run_id))

    async def wait(self, run_id: str) -> Run:
        """Return a run once it has ended, is waiting, or has been interrupted."""
        if task := self._background.tasks.get(run_id):
            await asyncio.wait([task])
            if not task.cancelled():
                return task.result()
        async for _ in self.events(run_id):
            pass
        return await self.get(run_id)

    async def list(
        self,
        *,
        words: str = "",
        workflow: str | None = None,
        agent: str | None = None,
        since: float | None = None,
        until: float | None = None,
        sort: Sort = "created",
        status: str | None = None,
        limit: int | None = 50,
        offset: int = 0,
        everywhere: bool = False,
        metadata: Mapping[str, Any] | None = None,
        ids: Iterable[str] | None = None,
    ) -> builtins.list[RunSummary]:
        """Return a page of runs, newest first.

        Args:
            words: Only the runs that have each of these in their id, workflow or listed task.
            workflow: Only the runs of the workflow with this id.
            agent: Only the runs that have this id among their `agents`.
            since: Only the runs that started at this time or later, in seconds since the epoch.
            until: Only the runs that started before this time.
            sort: With `updated`, the order, `since` and `until` go by each run's last update.
            status: Only the runs with this status.
            limit: The most to return. None is all.
            offset: How many to skip.
            everywhere: Include other projects' runs.
            metadata: Only the runs that have all of these keys, with these values.
            ids: Only the runs that have one of these ids.
        """
        project = None if everywhere else self._board["project"]
        among = None if ids is None else frozenset([ids] if isinstance(ids, str) else ids)
        search = RunSearch(words, workflow, agent, since, until, sort)
        wanted = RunFilter(project, status, metadata or {}, limit, offset, among, search=search)
        return [
            replace(each, interrupted=True) if self._is_interrupted(each) else each
            for each in await self._backend.summaries(wanted)
        ]

    async def count(
        self, *, status: str | None = None, since: float | None = None, sort: Sort = "created"
    ) -> int:
        """Return how many of the project's runs `list` has for the same arguments."""
        search = RunSearch(since=since, sort=sort)
        return await self._backend.count(RunFilter(self._board["project"], status, search=search))

    async def events(self, run_id: str) -> AsyncIterator[Event]:
        """Yield the run's recorded events from its start, for as long as it is executing."""
        header, started = await self._header(run_id), set[str]()
        async for record in self._backend.follow(header):
            for event in events_of(header, record, started):
                yield event

    async def stream(self, run_id: str) -> AsyncIterator[str]:
        """Yield a run's text as its agents produce it, from its start until it ends or waits.

        Text streams from a run that this board has in the background, as after `start`.
        If there is none to stream, the run's output is yielded whole, as JSON unless it is text.

        Raises:
            CallboardError: The run failed.
        """
        streamed = False
        async for chunk in self._background.text(run_id):
            streamed = True
            yield chunk
        run = await self.wait(run_id)
        if run.error:
            raise run.error.to_error()
        if run.status == "succeeded" and not streamed:
            output = run.output
            yield output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)

    async def resume(self, run_id: str, *, by: str | None = None, wait: bool = True) -> Run:
        """Continue an interrupted run, or give a failed one fresh attempts.

        Args:
            run_id: The run. Its finished steps are not repeated.
            by: Who is acting, for the audit trail. By default the user's login name.
            wait: If false, return at once and go on in the background.

        Raises:
            OperationError: Another process is executing the run.
        """
        header = await self._header(run_id)
        if (task := self._background.tasks.get(run_id)) and not task.done():
            return await (self.wait(run_id) if wait else self.get(run_id))
        execution = await self._backend.resume(header, partial(restart_if_failed, by))
        return await self._await_or_detach(header, execution, wait=wait)

    async def resume_due(self, *, limit: int | None = None) -> builtins.list[str]:
        """Continue, in the background, the project's runs whose wait has passed its deadline.

        It also takes up this board's runs that a locked store interrupted. `callboard serve` calls
        it every second; its cost does not grow with the store. A run that needs a source which
        this board lacks is left alone, and a remote engine does all this by itself.

        Args:
            limit: The most runs to continue. None is all.

        Returns:
            Their ids, for `wait`.
        """
        resumed: builtins.list[str] = []
        for run_id in await self._backend.due(self._board["project"]):
            if len(resumed) == limit:
                break
            try:
                header = await self._header(run_id)
                if self._has_sources(header) and not self._backend.is_executing(run_id):
                    execution = await self._backend.resume(header, proof_of_writing)
                    await self._await_or_detach(header, execution, wait=False)
                    resumed.append(run_id)
            except LockedError:
                break  # The next call tries again.
            except CallboardError as error:  # One damaged run must not hold up the others.
                if run_id not in self._unresumable:
                    self._unresumable.add(run_id)
                    logger.warning("The run %s cannot be resumed: %s", run_id, error)
            await asyncio.sleep(0)
        return resumed

    async def approve(
        self,
        run_id: str,
        *,
        step: str | Waiting | None = None,
        comment: str | None = None,
        by: str | None = None,
        wait: bool = True,
    ) -> Run:
        """Approve a waiting step, and continue the run. A repeat changes nothing.

        Args:
            run_id: The run.
            step: The waiting step's id or key. It is needed only when several are waiting.
                An entry of `run.waiting` means that very wait, and never a later one of its step.
            comment: Kept in the run's audit trail.
            by: Who is acting, for the audit trail. By default the user's login name.
            wait: If false, return at once and go on in the background.

        Raises:
            ValidationError: `step` is not waiting, or several are and none is named.
            ConflictError: Somebody has given the contrary answer already.
        """
        return await self._answer(run_id, step, audit_entry("approve", by, comment), wait=wait)

    async def reject(
        self,
        run_id: str,
        *,
        step: str | Waiting | None = None,
        comment: str | None = None,
        by: str | None = None,
    ) -> Run:
        """Reject a waiting step, which cancels the run. A repeat changes nothing.

        Args:
            run_id: The run.
            step: The waiting step's id or key. It is needed only when several are waiting.
                An entry of `run.waiting` means that very wait, and never a later one of its step.
            comment: Kept in the run's audit trail.
            by: Who is acting, for the audit trail. By default the user's login name.

        Raises:
            ValidationError: `step` is not waiting, or several are and none is named.
            ConflictError: Somebody has given the contrary answer already.
        """
        return await self._answer(run_id, step, audit_entry("reject", by, comment), wait=True)

    async def send(
        self,
        run_id: str,
        name: str,
        data: Any = None,
        *,
        step: Waiting | None = None,
        comment: str | None = None,
        by: str | None = None,
        wait: bool = True,
    ) -> Run:
        """Send data to a run's `wait_for`, and continue the run. Data that comes early is kept.

        Args:
            run_id: The run.
            name: The event's name.
            data: Values that can be stored as JSON.
            step: The entry of `run.waiting` that the data is for. By default the first wait
                with this name takes it.
            comment: Kept in the run's audit trail.
            by: Who is acting, for the audit trail. By default the user's login name.
            wait: If false, return at once and go on in the background.

        Raises:
            ValidationError: The data does not fit the schema of the wait.
            ConflictError: The run has ended, or the wait's deadline has passed.
        """
        header = await self._header(run_id)
        run, limits = await self._view(header), self._runtime.environment.limits
        if step:
            run.waiting = [find_event(run, step, name)]
        signal = data_signal(run, header.plan, name, data, limits)
        if is_overdue(run, name):
            if run.status == "waiting":
                await self.resume(run_id, wait=wait)
            raise ConflictError(f"The wait for '{name}' timed out before this data was sent.")
        signal |= audit_entry("send", by, comment) | ({"step": step.key} if step else {})
        return await self._signal(run_id, unique_key("send"), signal, wait=wait)

    async def rerun(
        self,
        run_id: str,
        step: str,
        *,
        workflow: Workflow | StrPath | None = None,
        within: Grant | None = None,
        check: Callable[[Workflow], object] | None = None,
        wait: bool = True,
    ) -> Run:
        """Start a new run that keeps a run's earlier results, and runs the rest as it is today.

        The new run has the same input, grant and metadata, and names the old one in `rerun_of`.

        Args:
            run_id: The run.
            step: The id or the key of the first step to run again.
            workflow: Today's workflow. By default it is read again from where the run found it.
                One that was a Python object is reused as the run stored it.
            within: The most that the new run may touch, whatever the old one could.
            check: Is given the workflow that is about to run, and raises to refuse it.
            wait: If false, return at once and go on in the background.

        Raises:
            ValidationError: There is no such step, or today's workflow is not valid.
        """
        old = await self._header(run_id)
        start = await self._admit(old.task, old.input, old.metadata)
        plan, start = todays_plan(self._runtime, old, start, workflow, check)
        reused = [*reused_records(old, await self._backend.journal(run_id), plan, step)]
        grant, execution = grant_within(Grant.from_json(old.grant), within), None
        while execution is None:  # Until its random id is a free one.
            header = new_header(plan, start, self._confined(grant), self._board, None, None)
            header = replace(header, rerun_of=run_id, reused=reused)
            execution = await self._backend.start(header, plan)
        return await self._await_or_detach(header, execution, wait=wait)

    async def cancel(
        self, run_id: str, *, comment: str | None = None, by: str | None = None
    ) -> Run:
        """Stop a run for good, whichever process is executing it.

        Args:
            run_id: The run. One that has ended is left as it is.
            comment: Kept in the run's audit trail.
            by: Who is acting, for the audit trail. By default the user's login name.
        """
        run = await self.get(run_id)
        if run.status in ENDED:
            return run
        return await self._signal(run_id, ":cancel", audit_entry("cancel", by, comment), wait=True)

    async def usage(
        self, by: str = "agent", *, since: float = 0, ids: Iterable[str] | None = None
    ) -> builtins.list[dict[str, Any]]:
        """Return the rows of `callboard usage --format json`, the costliest first.

        Args:
            by: `agent`, `model`, `workflow` or `meta.KEY`.
            since: Leave out the runs that started before this time, in seconds since the epoch.
            ids: Count only these runs.
        """
        rows = await usage_rows(self, by, since, None if ids is None else frozenset(ids))
        return [*map(vars, rows)]

    async def prune(
        self, *, older_than: timedelta = timedelta(days=30), keep: int = 0, everywhere: bool = False
    ) -> builtins.list[str]:
        """Delete old runs that have ended.

        Args:
            older_than: How long ago a run must have ended.
            keep: How many of the newest ended runs to keep, whatever their age.
            everywhere: Include other projects' runs.

        Returns:
            The ids of the deleted runs.
        """
        cutoff = time.time() - older_than.total_seconds()
        project, summaries = None if everywhere else self._board["project"], self._backend.summaries
        newest = await summaries(RunFilter(project, limit=keep, ended_by=math.inf)) if keep else ()
        kept = {each.id for each in newest}
        old = await summaries(RunFilter(project, ended_by=cutoff))
        expired = [each.id for each in old if each.id not in kept]
        if expired:
            await self._backend.delete(expired)
        return expired

    async def close(self) -> None:
        """Interrupt the runs in the background, which stay resumable, and close the store."""
        await self._background.close()
        self._backend.close()

    run_sync = blocking(run)
    run_agent_sync = blocking(run_agent)
    get_sync = blocking(get)
    list_sync = blocking(list)
    resume_sync = blocking(resume)
    approve_sync = blocking(approve)
    reject_sync = blocking(reject)
    send_sync = blocking(send)
    rerun_sync = blocking(rerun)
    cancel_sync = blocking(cancel)
    prune_sync = blocking(prune)

    def _confined(self, grant: Grant | None) -> Grant:
        """Return the grant of a new run, which cannot leave the board's sandbox."""
        grant = grant or self._grant
        return replace(grant, sandbox=grant.sandbox or self._grant.sandbox)

    async def _header(self, run_id: str) -> RunHeader:
        if header := await self._backend.header(run_id):
            return header
        recent = [each.id for each in await self._backend.summaries(RunFilter(limit=200))]
        fix = did_you_mean(run_id, recent, "'callboard runs list' shows them.")
        raise NotFoundError(f"There is no run '{run_id}'.", fix=fix)

    async def _view(self, header: RunHeader) -> Run:
        run = run_of(header, await self._backend.journal(header.id))
        if self._is_interrupted(run):  # It may have finished since the journal was read.
            run = run_of(header, await self._backend.journal(header.id))
            run.interrupted = run.status == "running"
        return run

    def _has_sources(self, header: RunHeader) -> bool:
        needed = {source.partition("=")[0] for source in header.board["sources"]}
        return not needed or needed <= {a.source for a in self._runtime.registry.catalog.entries}

    def _is_interrupted(self, run: Run | RunSummary) -> bool:
        return run.status == "running" and not self._backend.is_executing(run.id)

    async def _await_or_detach(self, header: RunHeader, execution: RunTask, *, wait: bool) -> Run:
        """Return the run once it ends or waits, or leave it to go on in the background."""
        # An earlier task can only be following the run, and would repeat each event.
        self._background.drop(header.id)
        if wait:
            return await execution
        self._background.add(header.id, execution)
        return await self._view(header)

    async def _answer(
        self, run_id: str, step: str | Waiting | None, answer: dict[str, Any], *, wait: bool
    ) -> Run:
        run = await self.get(run_id)
        if waiting := find_approval(run, step):
            step, answer = waiting, answer | {"step": waiting.key, "message": waiting.message}
            run = await self._signal(run_id, answer_key(waiting.key), answer, wait=wait)
        # Checked after signalling too, as somebody may have answered in between.
        if (first := first_answer(run, step)) and first["action"] != answer["action"]:
            refused = answer | {"step": first["step"], "message": first["message"], "refused": True}
            await self._backend.audit(
                await self._header(run_id), Record(unique_key("refused"), "signal", refused)
            )
            raise contrary_answer(run, first)
        # The process that recorded the answer may have died before it could act on it.
        is_stranded = not waiting and run.interrupted and run.audit
        return await self.resume(run_id, wait=wait) if is_stranded else run

    async def _signal(self, run_id: str, key: str, data: dict[str, Any], *, wait: bool) -> Run:
        header, signal = await self._header(run_id), Record(key, "signal", data)
        if execution := await self._backend.signal(header, signal):
            return await self._await_or_detach(header, execution, wait=wait)
        return await (self.wait(run_id) if wait and not cancels_run(signal) else self.get(run_id))
