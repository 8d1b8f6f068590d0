"""Has a model write examples for many agents, each in a run of its own, and saves as it goes."""

from __future__ import annotations

import asyncio
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from callboard import Agent, Callboard, CallboardError, Run
from callboard_contracts.token_budget import COST_BUDGET, TOKEN_BUDGET, Budget
from callboard_examples.editing import ExamplesEditor, Generated
from callboard_examples.staleness import digest_of, profile_of

_WRITER = "examples:example-writer"
_AT_ONCE = 4
_SAVE_SECONDS = 5
"""A save rewrites the whole file, so a fast model's answers share one."""
_MAX_FAILURES_IN_A_ROW = 3


@dataclass
class Generation:
    """One `examples generate`, and what it has done so far."""

    board: Callboard
    editor: ExamplesEditor
    count: int
    report: Callable[[str], None]
    written: dict[str, Generated] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    exhausted_budget: str | None = None
    """The setting that left no room for the next agent, if one did."""
    _unsaved: dict[str, Generated] = field(default_factory=dict)
    _unfinished_runs: set[str] = field(default_factory=set)
    _next_save: float = 0
    _failures_in_a_row: int = 0

    @property
    def cost(self) -> float | None:
        """The cost so far in US dollars, or None if a price is unknown."""
        costs = [run.cost for run in self.runs if run.usage]
        return None if None in costs else sum(filter(None, costs))

    @property
    def spending(self) -> str:
        """The tokens and the cost so far, in words."""
        tokens = self.tokens("input_tokens") + self.tokens("output_tokens")
        return f"{tokens:,} tokens, {'price unknown' if self.cost is None else f'${self.cost:.4f}'}"

    def tokens(self, kind: str) -> int:
        """Return the tokens of one kind so far."""
        return sum(run.usage.get(kind, 0) for run in self.runs)

    async def run(self, agents: Sequence[Agent]) -> None:
        """Write examples for the agents. What is done is saved, however it ends."""
        queue, budget = iter(agents), Budget.read(self.board.environment)
        # Under a budget they go in turn, so that each starts knowing all that has been spent.
        at_once = _AT_ONCE if min(budget.limit) == math.inf else 1
        async with self.board:
            work = (self._work(queue, len(agents), budget) for _ in range(at_once))
            workers = [*map(asyncio.create_task, work)]
            try:
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()
                self._save()
                await asyncio.gather(*workers, return_exceptions=True)
                # A server would resume these, and pay for examples that nobody saves.
                for run_id in self._unfinished_runs:
                    with suppress(CallboardError):
                        await self.board.runs.cancel(run_id)

    async def _work(self, queue: Iterator[Agent], total: int, budget: Budget) -> None:
        # Several failures in a row are the model's, and the remaining agents would fare no better.
        while self._failures_in_a_row < _MAX_FAILURES_IN_A_ROW and (agent := next(queue, None)):
            if setting := self._budget_without_room(budget):
                self.exhausted_budget = setting
                return
            outcome = await self._write(agent)
            self.report(f"[{len(self.written) + len(self.failed)}/{total}] {agent.id}: {outcome}")
            if time.monotonic() >= self._next_save:
                self._save()

    def _budget_without_room(self, budget: Budget) -> str | None:
        """Return the setting that one more run would exceed, were it like the largest so far."""
        tokens = [
            r.usage.get("input_tokens", 0) + r.usage.get("output_tokens", 0) for r in self.runs
        ]
        dollars = [run.cost or 0 for run in self.runs]
        for setting, spent, limit in (
            (TOKEN_BUDGET, tokens, budget.limit.tokens),
            (COST_BUDGET, dollars, budget.limit.dollars),
        ):
            if sum(spent) + max(spent, default=0) > limit:
                return setting.name
        return None

    async def _write(self, agent: Agent) -> str:
        try:
            profile = profile_of(agent)
            self._unfinished_runs.add(run_id := os.urandom(6).hex())
            run = await self.board.runs.run_agent(
                _WRITER, {"profile": profile, "count": self.count}, run_id=run_id
            )
            self._unfinished_runs.remove(run_id)
            self.runs.append(run)
            examples = run.result()
        except CallboardError as error:
            self._failures_in_a_row += 1
            self.failed[agent.id] = str(error)
            return "failed"
        self._failures_in_a_row = 0
        generated = Generated(examples, ", ".join(run.models), digest_of(profile))
        self.written[agent.id] = self._unsaved[agent.id] = generated
        return f"{len(examples)} written ({self.spending} so far)"

    def _save(self) -> None:
        if self._unsaved:
            self.editor.replace_generated(self._unsaved)
            self._unsaved.clear()
            self._next_save = time.monotonic() + _SAVE_SECONDS
