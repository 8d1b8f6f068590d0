"""Settles a choice before a run: passes over agents that cannot take it, and asks the judge."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from callboard.agents.grants import Grant
from callboard.agents.requests import missing_input
from callboard.catalog.agent import Agent
from callboard.errors import CallboardError
from callboard.runs.manager import Runs
from callboard.selection.choice import Choice, unavailability
from callboard.selection.judging import TIMEOUT_SECONDS, Verdict
from callboard.selection.revising import judged, passing_over, question_for, unjudged
from callboard.threads import in_thread


async def route(
    runs: Runs,
    choice: Choice,
    grant: Grant,
    *,
    check_input: bool,
    judge: bool | None,
    run_id: str | None,
    metadata: Mapping[str, Any] | None,
) -> Choice:
    """Do what `Callboard.route` describes."""
    task = choice.query.task

    def objection(agent: Agent) -> str | None:
        missing = missing_input(agent, task, grant) if task and check_input else None
        return missing or unavailability(agent)

    if check_input:
        choice = await in_thread(partial(passing_over, choice, objection))
    try:
        if not (asked := question_for(choice, judge, objection)):
            return choice
        agent, question = asked
        # Named after the run, so that a request that is repeated gets the same verdict.
        own_id = run_id and f"{run_id[:190]}.judge"
        run = await runs.run_agent(
            agent, question, task=task, timeout=TIMEOUT_SECONDS, run_id=own_id, metadata=metadata
        )
        return judged(choice, Verdict.of(run.result(), question))
    except CallboardError as error:
        return unjudged(choice, error.message)
