"""Prepares a new run: its workflow and its header."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from callboard.agents.grants import Grant
from callboard.agents.inputs import input_problems
from callboard.agents.invocation import require_active
from callboard.agents.requests import input_for
from callboard.agents.schemas import bad_input
from callboard.catalog.agent import Agent
from callboard.catalog.registry import Registry
from callboard.errors import NotFoundError, ValidationError
from callboard.journal.records import FORMAT_VERSION, RunHeader
from callboard.journal.values import storable
from callboard.middleware import StartCall
from callboard.runs.metadata import checked_metadata
from callboard.runtime.runtime import Runtime
from callboard.workflow.model import Step, Workflow
from callboard.workflow.plan import Plan


def single_step_workflow(
    registry: Registry,
    agent: str | Agent | Callable[..., Any],
    start: StartCall,
    timeout: float | None,
    grant: Grant,
) -> Workflow:
    """Return the workflow that calls one agent, or raise in that agent's terms if it cannot."""
    try:
        found = registry.find(agent) if isinstance(agent, str) else agent
    except NotFoundError as error:
        raise ValidationError(error.message, fix=error.fix) from error
    found = registry.find_function(found) if callable(found) else registry.entry_of(found)
    input, task, reason = start.input, start.task, start.reason
    require_active(found)
    if problems := input_problems(found, input_for(found, input, task, grant)):
        raise bad_input(found, problems)
    name = re.sub(r"[^\w-]+", "-", found.slug).strip("-") or "agent"
    # By reference, so that neither the input nor the task is ever taken for a template.
    step = Step(
        id=name, agent=found.reference, input="$input", task="$task", reason=reason, timeout=timeout
    )
    return Workflow(id=name, steps=[step])


def new_header(
    plan: Plan,
    start: StartCall,
    grant: Grant,
    board: dict[str, Any],
    run_id: str | None,
    trace_id: str | None,
) -> RunHeader:
    """Return the header of a new run."""
    if run_id is not None and not re.fullmatch(r"\w[\w.:@-]{0,199}", run_id):
        fix = "Use up to 200 letters, digits, '_', '-', '.', ':' and '@'."
        raise ValidationError(f"{run_id[:80]!r} cannot be a run id.", fix=fix)
    return RunHeader(
        id=run_id or os.urandom(6).hex(),
        workflow=plan.workflow.qualified_id,
        trace_id=trace_id or os.urandom(16).hex(),
        created=time.time(),
        plan=plan.to_json(),
        input=start.input,
        task=start.task,
        grant=grant.to_json(),
        board=board,
        metadata=dict(start.metadata),
        version=FORMAT_VERSION,
    )


async def admit(
    runtime: Runtime,
    board_metadata: Mapping[str, Any],
    task: str | None,
    input: Any,
    metadata: object,
    reason: str | None = None,
) -> StartCall:
    """Pass a new run through the `start` middleware, before anything of it is stored."""
    labels = {**board_metadata, **({} if metadata is None else checked_metadata(metadata))}
    start = StartCall(task, storable(input, "The input"), labels, reason)
    if middleware := runtime.middleware.start:
        start = await middleware.chain(start)
        start = start.replace(input=storable(start.input, "The input"))
    task = storable(start.task, "The task")
    return start.replace(task=task, metadata=checked_metadata(start.metadata))


def require_same_request(header: RunHeader, workflow: Workflow, start: StartCall) -> None:
    """Raise unless a run whose id is given again was started with the same request."""
    stored = header.workflow, header.input, header.task
    if stored != (workflow.qualified_id, start.input, start.task):
        differs = "another workflow or input"
    elif header.metadata != start.metadata:
        differs = "other metadata"
    else:
        return
    raise ValidationError(f"The run {header.id} exists, with {differs}.", fix="Use another run id.")
