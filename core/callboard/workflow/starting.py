"""Prepares a new run: its input, its workflow and what it freezes."""

from __future__ import annotations

import os
import re
import time
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from callboard.base.errors import NotFoundError, ValidationError
from callboard.catalog.agent import Agent
from callboard.catalog.registry import Registry
from callboard.execution.executor import inactive
from callboard.execution.grants import Grant
from callboard.execution.inputs import bind, input_problems
from callboard.execution.problems import bad_input
from callboard.runs.records import RunHeader
from callboard.workflow.model import Step, Workflow
from callboard.workflow.plan import Plan


def as_json(input: Any) -> Any:
    """Return the input as a resumed run would read it back."""
    try:
        return from_json(to_json(input, inf_nan_mode="null", by_alias=True))
    except (PydanticSerializationError, ValueError) as error:
        fix = "Use JSON values, and text that is valid UTF-8."
        raise ValidationError(f"The input cannot be stored: {error}.", fix=fix) from error


def lone_step(
    registry: Registry,
    agent: str | Agent,
    input: Any,
    task: str | None,
    reason: str | None,
    timeout: float | None,
) -> Workflow:
    """Return the workflow that calls one agent, or raise in that agent's terms if it cannot."""
    try:
        found = registry.find(agent) if isinstance(agent, str) else agent
    except NotFoundError as error:
        raise ValidationError(error.message, fix=error.fix) from error
    if found.status != "active":
        raise inactive(found)
    if problems := input_problems(found, bind(found.input_schema, input, task, inherited=False)):
        raise bad_input(found, problems)
    name = re.sub(r"[^\w-]+", "-", found.slug).strip("-") or "agent"
    # By reference, so that neither the input nor the task is ever taken for a template.
    step = Step(
        id=name, agent=found.reference, input="$input", task="$task", reason=reason, timeout=timeout
    )
    return Workflow(id=name, steps=[step])


def freeze(
    plan: Plan,
    input: Any,
    task: str | None,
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
        input=input,
        task=as_json(task),
        grant=grant.to_json(),
        board=board,
    )
