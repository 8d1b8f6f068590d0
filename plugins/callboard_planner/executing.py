"""The executor: turns a plan into a workflow, which runs under the executor's own step."""

from __future__ import annotations

from typing import Any, Literal

from callboard import Context, OperationError, ValidationError, Workflow
from callboard_planner.plans import agent_on_path, read_plan
from callboard_planner.pool import name_of
from callboard_planner.records import Plan
from callboard_planner.steps import steps_of
from callboard_planner.wiring import wire_path


async def executor(
    plan: dict[str, Any] | list[str],
    context: Context,
    *,
    data: dict[str, Any] | None = None,
    on_failure: Literal["stop", "continue"] = "stop",
) -> Any:
    """Return the path as steps. `data` is laid over the plan's input."""
    return _expand(read_plan(plan, context), data or {}, on_failure, context)


def _expand(plan: Plan, data: dict[str, Any], on_failure: str, context: Context) -> Workflow:
    if plan.approved is False:
        feedback = " ".join(plan.tried[-1].feedback if plan.tried else ())
        error = OperationError(
            f"The path {' -> '.join(plan.path)} was not approved. {feedback}".strip(),
            fix="Allow more rounds, lower the threshold, or guard this step with 'when'.",
        )
        error.retryable = False
        raise error
    plan.input |= data
    agents = [agent_on_path(name, context) for name in plan.path]
    for agent, wiring in zip(agents, wire_path(agents, plan.input), strict=True):
        if wiring.lacking:
            message = f"{agent.id} needs {', '.join(wiring.lacking)}, which nothing gives it."
            raise ValidationError(message, fix="Add that to the executor's 'data'.")
    steps, input = steps_of(plan, agents, [name_of(agent, context) for agent in agents])
    results = {step["id"]: f"$steps.{step['id']}" for step in steps}
    workflow = {
        "id": "path",
        "error_handling": on_failure,
        "steps": steps,
        "result": {"path": list(results), "results": results, "result": [*results.values()][-1]},
    }
    return Workflow.model_validate(workflow).with_input(input or None)
