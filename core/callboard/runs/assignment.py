"""Settles a choice before a run: passes over agents that cannot take it, and asks the judge."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from callboard.agents.grants import Grant
from callboard.agents.requests import obstacle
from callboard.catalog.agent import Agent
from callboard.errors import CallboardError
from callboard.runs.manager import Runs
from callboard.selection import judging
from callboard.selection.choice import Choice, Objection, unavailability
from callboard.selection.revising import judged, passing_over, question_for, unjudged
from callboard.threads import in_thread


async def assign(
    runs: Runs,
    choice: Choice,
    input: Any,
    grant: Grant,
    *,
    judge: bool | None,
    run_id: str | None,
    metadata: Mapping[str, Any] | None,
) -> Choice:
    """Return the choice among the agents that can take the request, judged if that is wanted."""
    task = choice.query.task

    def objection(agent: Agent) -> str | None:
        # An input was written for some agent, whose error says more than another's answer would.
        return (task and input is None and obstacle(agent, task, grant)) or unavailability(agent)

    choice = await in_thread(partial(passing_over, choice, objection))
    # Named after the run, so that a request that is repeated gets the same verdict.
    judge_run = run_id and f"{run_id[:190]}.judge"
    return await ask_judge(runs, choice, judge, objection, run_id=judge_run, metadata=metadata)


async def ask_judge(
    runs: Runs,
    choice: Choice,
    wanted: bool | None,
    objection: Objection = lambda agent: None,
    **options: Any,
) -> Choice:
    """Have the judge pick, in a run of its own. If it fails, the choice stands, with a note."""
    try:
        if not (asked := question_for(choice, wanted, objection)):
            return choice
        judge, question = asked
        run = await runs.run_agent(
            judge, question, task=choice.query.task, timeout=judging.TIMEOUT_SECONDS, **options
        )
        return judged(choice, judging.Verdict.of(run.result(), question))
    except CallboardError as error:
        return unjudged(choice, error.message)
