"""Runs cases side by side, each trial as an ordinary run, and checks their answers."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from callboard import Agent, Callboard, CallboardError, Diagnostic, Event, EventName, Run, Workflow
from callboard_evals.assertions import (
    Failed,
    check_limits,
    check_output,
    check_status,
    check_tools,
)
from callboard_evals.cases import Case
from callboard_evals.external_agents import agents_with_own_model, remote_agents
from callboard_evals.interception import Interceptor, Recorder, Replayer, Watcher
from callboard_evals.recordings import RecordedRun, read_recording, write_recording
from callboard_evals.results import Trial, total_cost
from callboard_evals.rubric import JUDGE
from callboard_evals.tool_names import ToolNames


@dataclass
class CaseRunner:
    """Runs the cases of one `callboard eval`. `interceptor` must be a plugin of `board`.

    Attributes:
        warnings: What was wrong with recordings.
        notes: The notes of the runs. One may explain a failure, such as a missing right.
    """

    board: Callboard
    interceptor: Interceptor
    record: bool
    replay: bool
    warnings: list[Diagnostic] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._tools = ToolNames(self.board.environment)
        self._judge = self.board.register(JUDGE)

    async def run(
        self, cases: Sequence[Case], repeat: int | None, concurrency: int
    ) -> list[tuple[Case, list[Trial]]]:
        """Run each case `repeat` times: by default once, or as often as it was recorded.

        Raises:
            ValidationError: A recording cannot be read, so nothing ran.
        """
        watchers = [self._watchers(case, repeat) for case in cases]
        slots, done, total = asyncio.Semaphore(concurrency), 0, sum(map(len, watchers))

        progress = partial(self.board.environment.progress, "Running the cases")
        if total:
            progress(0, total)

        async def run_trial(case: Case, watcher: Watcher) -> Trial:
            nonlocal done
            async with slots:
                trial = await self._trial(case, watcher)
            progress(done := done + 1, total)
            return trial

        async def run_case(case: Case, own: Sequence[Watcher]) -> tuple[Case, list[Trial]]:
            if not own:
                message = "The case has no recording. Run with --record, and commit the result."
                return case, [Trial(failures=[Failed("replay", message)])]
            trials = await asyncio.gather(*(run_trial(case, each) for each in own))
            if recorders := [each for each in own if isinstance(each, Recorder)]:
                self._save(case, trials, recorders)
            return case, trials

        async with self.board:
            self.board.subscribe(self._keep_note)
            return await asyncio.gather(*map(run_case, cases, watchers))

    def _keep_note(self, event: Event) -> None:
        if event.name == EventName.HANDOFF_NOTE:
            self.notes.append(str(event.data.get("message")))

    def _watchers(self, case: Case, repeat: int | None) -> Sequence[Watcher]:
        """Return a watcher for each trial, or none if there is no recording to replay."""
        built_in = self._tools.built_in
        if not self.replay:
            return [Recorder(built_in) if self.record else Watcher() for _ in range(repeat or 1)]
        if not (runs := read_recording(case.recording, self.board.environment.limits)):
            return []
        if repeat and repeat > len(runs):
            message = f"The recording has {len(runs)} of {repeat} runs, so they are used again."
            self._warn(case, message, f"For a true pass rate, use --record --repeat {repeat}.")
        return [Replayer(runs[n % len(runs)], built_in) for n in range(repeat or len(runs))]

    async def _trial(self, case: Case, watcher: Watcher) -> Trial:
        started = time.perf_counter()
        try:
            run = await self._start(case, watcher, case.target, case.input, case.task)
        except CallboardError as error:
            return Trial(failures=[Failed("run", f"The run could not start: {error}")])
        elapsed = round(time.perf_counter() - started, 3)
        remote = remote_agents(run, self.board.catalog)
        unseen = remote + agents_with_own_model(run)
        for agent in unseen if self.record or self.replay else ():
            self._warn(
                case, f"{agent} calls its own model, which no recording stands in for.", None
            )
        seconds: float | None = elapsed
        if isinstance(watcher, Replayer) and run.id in watcher.costs:
            seconds = watcher.recorded.seconds  # A replay's own time says nothing of a model's.
        cost = None if remote else _cost(run, watcher)
        trial = Trial(run.id, run.output, cost, seconds=seconds or elapsed)
        trial.failures += check_status(run)
        if not trial.failures:
            trial.failures += check_output(case.expect, run.output)
            trial.failures += check_tools(case.expect, run, watcher.offered, unseen, self._tools)
            trial.failures += check_limits(case.expect, trial.cost, seconds)
            for rubric in case.expect.rubric:
                trial.failures += await self._judged(case, watcher, trial, rubric)
        if isinstance(watcher, Replayer) and watcher.mismatch:
            trial.failures = [Failed("replay", watcher.mismatch)]
        return trial

    async def _judged(
        self, case: Case, watcher: Watcher, trial: Trial, rubric: str
    ) -> list[Failed]:
        """Have a model judge the trial's output, and add the judge's run to the trial."""
        question = {
            "rubric": rubric,
            "task": case.task,
            "input": case.input,
            "answer": trial.output,
        }
        try:
            run = await self._start(case, watcher, self._judge, question, None)
            trial.judge_run_ids.append(run.id)
            trial.judge_cost = total_cost([trial.judge_cost, _cost(run, watcher)])
            verdict = run.result()
        except CallboardError as error:
            return [Failed("judge", f"The rubric got no verdict: {error}")]
        match verdict:  # Middleware may have rewritten it since its schema was checked.
            case {"passed": True}:
                return []
            case {"passed": False, "reason": reason}:
                return [Failed("rubric", f'"{rubric.strip()}" is not met: {reason}')]
        return [Failed("judge", "The rubric got an answer that is no verdict.")]

    async def _start(
        self, case: Case, watcher: Watcher, target: Agent | Workflow, input: Any, task: str | None
    ) -> Run:
        self.interceptor.watchers[run_id := os.urandom(6).hex()] = watcher
        key = "judged_case" if target is self._judge else "case"
        metadata = {"eval": case.file_in(self.board.environment.project), key: case.name}
        runs = self.board.runs
        if isinstance(target, Agent):
            return await runs.run_agent(target, input, task=task, run_id=run_id, metadata=metadata)
        return await runs.run(target, input, task=task, run_id=run_id, metadata=metadata)

    def _save(self, case: Case, trials: Sequence[Trial], recorders: Sequence[Recorder]) -> None:
        """Write a case's recording, unless its replay could give a better result than it had."""
        if not all(trial.is_complete for trial in trials):
            return self._warn(case, "The case was not recorded, as it did not finish.", None)
        if any(recorder.masked_reply for recorder in recorders):
            if any(trial.failures for trial in trials):
                message = "The case was not recorded: it failed, and a reply holds a secret."
                return self._warn(case, message, "With the secret masked, a replay might pass.")
            message = "A reply holds what looks like a secret, so a replay has *** in its place."
            self._warn(case, message, "Check that the case passes with --replay.")
        is_timed = case.expect.max_seconds is not None  # Otherwise each recording would differ.
        runs = [
            RecordedRun(seconds=trial.seconds if is_timed else None, calls=recorder.calls)
            for trial, recorder in zip(trials, recorders, strict=True)
        ]
        try:
            write_recording(case.recording, case.name, runs, self.board.environment.limits)
        except (CallboardError, OSError) as error:
            trials[0].failures.append(Failed("record", f"The recording was not saved: {error}"))
        return None

    def _warn(self, case: Case, message: str, fix: str | None) -> None:
        place = str(case.file), case.line
        self.warnings.append(Diagnostic("warning", "recording", message, fix, *place))


def _cost(run: Run, watcher: Watcher) -> float | None:
    replayed = watcher.costs.get(run.id, ()) if isinstance(watcher, Replayer) else ()
    return total_cost([run.cost, *replayed])
