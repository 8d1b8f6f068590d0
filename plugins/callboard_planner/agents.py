"""The three agents. Each imports its work when it runs, since every listing reads this file."""

from typing import Any, Literal

from callboard import Context, agent
from callboard_planner.pool import MACHINERY
from callboard_planner.records import Attempt, Proposal, Verdict

_TAGS = ("internal", MACHINERY)


@agent(machinery=True, tags=_TAGS)
async def scout(
    task: str,
    context: Context,
    *,
    input: dict[str, Any] | None = None,
    among: list[str] | None = None,
    exclude: list[str] | None = None,
    capabilities: list[str] | None = None,
    end_with: str | None = None,
    max_steps: int = 4,
    beam: int = 3,
    margin: float = 0.05,
    judge: bool | None = None,
    guidance: str = "",
    tried: list[Attempt] | None = None,
) -> Proposal:
    """Propose a path of agents for a task."""
    from callboard_planner.scouting import Brief, earlier_attempts, propose

    brief = Brief(
        task=task,
        input=input or {},
        among=among,
        exclude=exclude or [],
        capabilities=capabilities or [],
        end_with=end_with,
        max_steps=max_steps,
        beam=beam,
        margin=margin,
        judge=judge,
        guidance=guidance,
        tried=earlier_attempts(task, context) if tried is None else tried,
    )
    return await propose(brief, context)


@agent(machinery=True, tags=_TAGS)
async def validator(
    plan: dict[str, Any] | list[str],
    context: Context,
    *,
    questions: dict[str, str] | None = None,
    weights: dict[str, float] | None = None,
    threshold: float = 0.9,
    judge: bool | None = None,
) -> Verdict:
    """Score a proposed path of agents against named criteria."""
    from callboard_planner.plans import read_plan
    from callboard_planner.validating import validate

    return await validate(
        read_plan(plan, context), context, questions, weights or {}, threshold, judge=judge
    )


@agent(machinery=True, tags=_TAGS)
async def executor(
    plan: dict[str, Any] | list[str],
    context: Context,
    *,
    data: dict[str, Any] | None = None,
    on_failure: Literal["stop", "continue"] = "stop",
) -> Any:
    """Run a proposed path of agents as durable steps."""
    from callboard_planner.executing import expand
    from callboard_planner.plans import read_plan

    return expand(read_plan(plan, context), data or {}, on_failure, context)
