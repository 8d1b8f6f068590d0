"""The scout: searches for paths, has a model judge them if there is one, and decides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pydantic

from callboard import (
    Agent,
    Context,
    NotFoundError,
    OperationError,
    TimedOutError,
    ValidationError,
)
from callboard_planner import judging
from callboard_planner.goals import Goal, part, parts_of, wanted
from callboard_planner.pool import fix_for_none, name_of, pool
from callboard_planner.records import Attempt, Proposal, Route
from callboard_planner.search import Path, Search
from callboard_planner.wiring import wire

_ATTEMPTS = pydantic.TypeAdapter(list[Attempt])
_BLAMED = 0.5


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What a scout is asked. docs/planning.md says what each key means."""

    task: str
    input: dict[str, object]
    among: list[str] | None
    exclude: list[str]
    capabilities: list[str]
    end_with: str | None
    max_steps: int
    beam: int
    margin: float
    judge: bool | None
    guidance: str
    tried: list[Attempt]

    def __post_init__(self) -> None:
        if not self.task.strip():
            raise ValidationError("The task is empty.", fix="Say in words what the path is for.")
        if min(self.max_steps, self.beam) < 1:
            raise ValidationError("A scout's max_steps and beam must be at least 1.")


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
    """Return the best path, with its rivals unless its lead is clear."""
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
        tried=_earlier_attempts(task, context) if tried is None else tried,
    )
    return await _propose(brief, context)


def _earlier_attempts(task: str, context: Context) -> list[Attempt]:
    """Return what validators have said so far of paths for this task."""
    histories = (
        output["tried"]
        for output in context.results.values()
        if isinstance(output, dict) and output.get("task") == task
        if {"tried", "criteria"} <= output.keys()
    )
    return _ATTEMPTS.validate_python(max(histories, key=len, default=[]))


async def _propose(brief: Brief, context: Context) -> Proposal:
    search, notes = _prepare(brief, context)
    paths = {
        path: _route(path, search, brief, context)
        for path in search.paths(brief.max_steps, brief.beam)
    }
    if not paths:
        raise _no_path(search, brief)
    finalists = _finalists(paths, brief.tried)[: max(brief.beam, 2)]
    notes += [f"{' -> '.join(each.path)} was tried before." for each in brief.tried]
    if len(finalists) > 1 and judging.wants_model(context, judge=brief.judge):
        try:
            ratings = await judging.rate(
                brief.task, brief.guidance, finalists, brief.tried, context
            )
        except (NotFoundError, OperationError, TimedOutError, ValidationError) as error:
            if brief.judge:
                raise
            notes.append(f"No model judged the paths. {error.message}")
            context.emit("handoff:note", message=notes[-1])
        else:
            for path, rating in zip(finalists, ratings, strict=True):
                paths[path].score = round(fmean([paths[path].score, rating]), 4)
    best, *rivals = sorted((paths[path] for path in finalists), key=lambda route: -route.score)
    # A score is a mean over the goals, which would hide a clear difference in one of them.
    gap = (best.score - rivals[0].score) * len(search.goals) if rivals else best.score
    lead = round(min(gap, 1.0), 4)
    clear = lead >= brief.margin and best.score > 0
    return Proposal(
        **vars(best),
        **{key: getattr(brief, key) for key in ("task", "input", "among", "exclude", "tried")},
        decision="commit" if clear else "shortlist",
        lead=lead,
        shortlist=[] if clear else [best, *rivals][: brief.beam],
        notes=notes,
    )


def _prepare(brief: Brief, context: Context) -> tuple[Search, list[str]]:
    own = context.scope.values()
    agents = [
        agent
        for agent in pool(context.agents(), own, brief.among, brief.exclude)
        if not (agent.unavailable and agent.unavailable())
    ]
    if not agents:
        fix = fix_for_none(context.agents(), brief.among)
        raise NotFoundError("The scout can see no agent.", fix=fix)
    goals, unfitted = parts_of(brief.task, agents, context)
    names = dict.fromkeys(filter(None, [*brief.capabilities, brief.end_with]))
    capabilities = {name: wanted(name, agents, context) for name in names}
    for name, goal in capabilities.items():
        if not goal.merit:
            raise NotFoundError(f"No agent that the scout can see has the capability '{name}'.")
    # Among agents that were picked for the job, a weak match is still the best there is.
    picked = brief.among is not None or agents[0] in own
    if not (picked or capabilities or any(goal.best for goal in goals)):
        fix = "'callboard select --explain' shows how near each comes."
        raise NotFoundError(f"No agent fits the task {brief.task[:80]!r}.", fix=fix)
    undone = dict.fromkeys(work for each in brief.tried for work in each.missing)
    known = {goal.text for goal in goals}
    advice = [part(work, agents, context) for work in undone if work not in known]
    goals += [*capabilities.values(), *(goal for goal in advice if goal.best)]
    finishers = list(capabilities[brief.end_with].merit) if brief.end_with else None
    notes = [f"No agent fits {clause[:80]!r} by itself." for clause in unfitted]
    return Search(goals, agents, brief.input, finishers), notes


def _route(path: Path, search: Search, brief: Brief, context: Context) -> Route:
    names, duties = [name_of(agent, context) for agent in path], search.duties(path)
    shares = [[goal for goal in duties if duties[goal] is agent] for agent in path]
    blamed = {name for each in brief.tried for name in each.blamed}.intersection(names)
    return Route(
        path=names,
        tasks=[_task(goals, brief.task) if len(path) > 1 else brief.task for goals in shares],
        reasons=[_reason(index, path, goals) for index, goals in enumerate(shares)],
        score=round(search.score(path) * _BLAMED ** len(blamed), 4),
    )


def _task(goals: Sequence[Goal], whole: str) -> str:
    return "; ".join(goal.text for goal in goals if goal.kind == "part") or whole


def _reason(index: int, path: Path, goals: Sequence[Goal]) -> str:
    if goals:
        return "; ".join(dict.fromkeys(goal.reasons[path[index]] for goal in goals))
    if index + 1 < len(path):
        return f"supplies the input of {path[index + 1].name}"
    return "shares no word with the task"


def _finalists(paths: dict[Path, Route], tried: Sequence[Attempt]) -> list[Path]:
    """Return the paths that are yet to be tried, best first; or else the best that was."""
    marks = {tuple(each.path): each.score for each in tried}
    fresh = [path for path, route in paths.items() if tuple(route.path) not in marks]
    if not fresh:
        return [max(paths, key=lambda path: marks[tuple(paths[path].path)])]
    return sorted(fresh, key=lambda path: -paths[path].score)


def _no_path(search: Search, brief: Brief) -> NotFoundError:
    leaders: list[Agent] = [goal.best for goal in search.goals if goal.best]
    for agent in [*leaders, *search.agents]:
        if lacking := wire(agent, None, brief.input).lacking:
            message = f"No path can start: {agent.id} needs {', '.join(lacking)}."
            return NotFoundError(message, fix="Add that to the input.")
    return NotFoundError(f"No path of up to {brief.max_steps} steps fits.", fix="Raise max_steps.")
