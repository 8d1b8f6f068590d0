"""The validator: scores a plan by static criteria always, and by a model's when there is one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from callboard import Agent, CallboardError, Context, ValidationError
from callboard.names import did_you_mean
from callboard_planner import judging
from callboard_planner.goals import FIT, parts_of
from callboard_planner.plans import agent_on_path, read_plan
from callboard_planner.pool import pool
from callboard_planner.records import Attempt, Plan, Verdict
from callboard_planner.wiring import wire_path

_VITAL = ("agents_available", "inputs_fit")
"""A path that fails one of these could not run, whatever else is said for it."""
_STATIC = (*_VITAL, "no_repeats", "covers_task")
_QUESTIONS = {
    "complete": "Would the path do all that the task asks?",
    "ordered": "Does each agent come after those whose work it needs?",
    "economical": "Is every agent on the path needed?",
    "safe": "Does the path keep clear of changes that the task does not ask for?",
}


@dataclass(frozen=True)
class _Objection:
    criterion: str
    text: str
    blamed: str | None = None
    missing: str | None = None


async def validator(
    plan: dict[str, Any] | list[str],
    context: Context,
    *,
    questions: dict[str, str] | None = None,
    weights: dict[str, float] | None = None,
    threshold: float = 0.9,
    judge: bool | None = None,
) -> Verdict:
    """Return the plan with its score, and with the feedback that a scout's next round reads."""
    asked = _QUESTIONS if questions is None else questions
    read = read_plan(plan, context)
    return await _validate(read, context, asked, weights or {}, threshold, judge=judge)


async def _validate(
    plan: Plan,
    context: Context,
    questions: Mapping[str, str],
    weights: Mapping[str, float],
    threshold: float,
    *,
    judge: bool | None,
) -> Verdict:
    _check_names(questions, weights)
    agents, objections = _look_up(plan, context)
    objections = objections or list(_objections(plan, agents, context))
    failed = {each.criterion for each in objections}
    criteria = {name: name not in failed for name in _STATIC}
    attempt = Attempt(
        path=plan.path,
        feedback=[f"{each.criterion}: {each.text}" for each in objections],
        blamed=[each.blamed for each in objections if each.blamed],
        missing=[each.missing for each in objections if each.missing],
    )
    runnable = failed.isdisjoint(_VITAL)
    if runnable and questions and judging.wants_model(context, judge=judge):
        answers, advice = await judging.answer(plan, agents, questions, context)
        criteria |= answers
        if refused := [name for name, passed in answers.items() if not passed]:
            attempt.feedback += [f"{name}: {questions[name]} No." for name in refused]
            attempt.feedback += advice.feedback
            attempt.blamed += advice.blamed
            attempt.missing += advice.missing
    attempt.score = _weighted(criteria, weights) if runnable else 0.0
    changes: dict[str, Any] = {
        "score": attempt.score,
        "approved": runnable and attempt.score >= threshold,
        "tried": [*plan.tried, attempt],
    }
    return Verdict(**vars(plan) | changes, criteria=criteria, feedback=attempt.feedback)


def _check_names(questions: Mapping[str, str], weights: Mapping[str, float]) -> None:
    for name in questions.keys() & {*_STATIC, "advice", "remove", "missing"}:
        raise ValidationError(f"The name '{name}' is taken.", fix="Give the question another.")
    known = [*_STATIC, *questions]
    for name, weight in weights.items():
        if name not in known:
            fix = did_you_mean(name, known, f"The criteria are {', '.join(known)}.")
            raise ValidationError(f"There is no criterion '{name}' to weigh.", fix=fix)
        if weight < 0:
            raise ValidationError(f"The weight of '{name}' is negative.", fix="Use 0 to ignore it.")


def _weighted(criteria: Mapping[str, bool], weights: Mapping[str, float]) -> float:
    total = sum(weights.get(name, 1.0) for name in criteria)
    earned = sum(weights.get(name, 1.0) for name, passed in criteria.items() if passed)
    return round(earned / total, 4) if total else 1.0


def _look_up(plan: Plan, context: Context) -> tuple[list[Agent], list[_Objection]]:
    agents, objections = [], []
    for name in plan.path:
        try:
            agents.append(agent_on_path(name, context))
        except CallboardError as error:
            objections.append(_Objection("agents_available", str(error), blamed=name))
    return agents, objections


def _objections(plan: Plan, agents: Sequence[Agent], context: Context) -> Iterator[_Objection]:
    for name, wiring in zip(plan.path, wire_path(agents, plan.input), strict=True):
        if wiring.lacking:
            text = f"{name} needs {', '.join(wiring.lacking)}, which nothing gives it."
            yield _Objection("inputs_fit", text, blamed=name)
    for agent, count in Counter(agents).items():
        if count > 1:
            yield _Objection("no_repeats", f"{agent.name} would run {count} times.")
    if not plan.task:
        return
    others = pool(context.agents(), context.scope.values(), plan.among, plan.exclude)
    for goal in parts_of(plan.task, list(dict.fromkeys([*agents, *others])), context)[0]:
        if goal.best and all(goal.merit.get(agent, 0.0) < FIT for agent in agents):
            text = f"No agent on the path fits {goal.text[:80]!r}, as {goal.best.name} would."
            if lacking := wire_path([goal.best], plan.input)[0].lacking:
                text += f" It needs {', '.join(lacking)} in the input."
            yield _Objection("covers_task", text, missing=goal.text)
