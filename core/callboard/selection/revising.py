"""Revises a choice after the pipeline: passes over agents, and applies a judge's verdict."""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile
from typing import Any

from callboard.errors import OperationError
from callboard.selection.choice import Choice, Objection, unavailability
from callboard.selection.judging import Verdict, failure_note, question_about


def passing_over(choice: Choice, objection: Objection) -> Choice:
    """Rank again without the leaders that meet an objection, until the best meets none.

    So the next agent must fit the task in its own right, or the fallback answers.
    """
    while choice.best and not choice.fallback and choice._without and objection(choice.best):
        objections = {each.agent: objection(each.agent) for each in choice._leaders()}
        ahead = takewhile(objections.get, objections)
        notes = [*choice.notes, *(f"{a.id} was passed over: {objections[a]}" for a in ahead)]
        choice = replace(choice._without({*filter(objections.get, objections)}), notes=notes)
    return choice


def wants_judge(choice: Choice, wanted: bool | None) -> bool:
    """Tell whether to ask a judge. None leaves it to the strategy that offers one."""
    wanted = bool(choice._judge and choice._judge.by_default) if wanted is None else wanted
    return wanted and bool(choice.query.task and choice.candidates) and not choice.judged


def question_for(
    choice: Choice, wanted: bool | None, objection: Objection
) -> tuple[str, dict[str, Any]] | None:
    """Return the judge's id and its input, or None if there is nothing to ask.

    Raises:
        OperationError: A judge is wanted, and no strategy offers one.
    """
    if not wants_judge(choice, wanted):
        return None
    if choice._judge is None:
        raise OperationError("No strategy of the pipeline offers a judge; 'task' does.")
    shortlist = [each.agent for each in choice._leaders() if not objection(each.agent)]
    return (choice._judge.agent, question_about(shortlist)) if shortlist else None


def recordable_question(choice: Choice, wanted: bool | None) -> dict[str, Any] | None:
    """Return, as JSON values, all that a workflow needs to ask the judge and to act on it."""
    if not (asked := question_for(choice, wanted, unavailability)):
        return None
    fallback = choice._fallback()
    return {"agent": asked[0], "input": asked[1], "otherwise": fallback and fallback.id}


def judged(choice: Choice, verdict: Verdict) -> Choice:
    """Return the choice with the judge's pick first, or with the fallback if none fits."""
    choice = replace(choice, judged=True, judge_reason=verdict.reason)
    if verdict.agent is None:
        fallback = choice._fallback()
        return replace(choice, best=fallback, fallback=fallback is not None)
    leaders = [*choice._leaders()]
    picked = next(each for each in leaders if each.agent.id == verdict.agent)
    first = replace(picked, reasons=[str(verdict), *picked.reasons])
    others = [each for each in choice.candidates if each.agent is not picked.agent]
    return replace(
        choice,
        best=picked.agent,
        fallback=False,
        candidates=[first, *others][: len(choice.candidates)],
        _leaders=lambda: [first, *(each for each in leaders if each is not picked)],
    )


def unjudged(choice: Choice, why: str) -> Choice:
    """Return the choice as it was, with a note on why its judge failed."""
    return replace(choice, notes=[*choice.notes, failure_note(why)])
