"""Prepares a rerun: today's plan, and the records of the earlier run that it keeps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from callboard.agents.grants import Grant
from callboard.environment import StrPath
from callboard.errors import ValidationError
from callboard.journal import keys
from callboard.journal.records import Record, RunHeader
from callboard.journal.resume import results_in
from callboard.middleware import StartCall
from callboard.names import did_you_mean
from callboard.runs.view import Run, StepRun, run_of
from callboard.runtime.runtime import Runtime
from callboard.workflow.inputs import bind_input
from callboard.workflow.model import Workflow
from callboard.workflow.plan import Plan


def todays_plan(
    runtime: Runtime,
    old: RunHeader,
    start: StartCall,
    workflow: Workflow | StrPath | None,
    check: Callable[[Workflow], object] | None,
) -> tuple[Plan, StartCall]:
    """Read a run's workflow again, unless it was a Python object, and bind the input to it."""
    plan = Plan.from_json(old.plan)
    workflow = workflow or (old.workflow if ":" in old.workflow else plan.path)
    if workflow and not isinstance(workflow, Workflow):
        workflow = runtime.workflows.find(workflow)
    if check:
        check(workflow if isinstance(workflow, Workflow) else plan.workflow)
    if not isinstance(workflow, Workflow):
        return plan, start
    start = start.replace(input=bind_input(workflow, start.input, start.task))
    return runtime.validator().require(workflow, start.input), start


def _find_step(run: Run, top_level: Sequence[str], step: str) -> str:
    """Return the path of the step that a path or an id names, in today's workflow."""
    paths = [*dict.fromkeys([*top_level, *(each.key for each in run.steps)])]
    paths = [path for path in paths if keys.enclosing(path)[0] in top_level]
    meant = [step] if step in paths else [p for p in paths if p.rpartition("/")[2] == step]
    if len(meant) == 1:
        return meant[0]
    if meant:
        options = f"Name one of {', '.join(meant[:8])}{', ...' * (len(meant) > 8)}."
        raise ValidationError(f"The step '{step}' ran {len(meant):,} times.", fix=options)
    fix = did_you_mean(step, paths, f"The workflow's steps are {', '.join(top_level[:20])}.")
    raise ValidationError(f"The run {run.id} has no step '{step}'.", fix=fix)


def grant_within(grant: Grant, most: Grant | None) -> Grant:
    """Return what both grants allow. A right that either asks a person for is asked for."""
    if most is None:
        return grant
    pairs = [(ours, theirs) for ours in grant.roots for theirs in most.roots]
    shared = [
        a if a.is_relative_to(b) else b
        for a, b in pairs
        if a.is_relative_to(b) or b.is_relative_to(a)
    ]
    rights = grant.rights & most.rights
    ask = ((grant.rights | grant.ask) & (most.rights | most.ask)) - rights
    roots = tuple(dict.fromkeys(shared or most.roots[:1]))
    return Grant(grant.base, roots, rights, ask=ask, sandbox=grant.sandbox or most.sandbox)


def reused_records(
    old: RunHeader, journal: Sequence[Record], plan: Plan, step: str
) -> Iterator[Record]:
    """Yield the records of the steps that finished before a step, or beside it.

    Args:
        old: The header of the run that is rerun.
        journal: Its journal.
        plan: Today's plan.
        step: The id or the key of the first step to run again.
    """
    run, top_level = run_of(old, journal), [each.id for each in plan.workflow.steps]
    target = _find_step(run, top_level, step)
    results, kinds = results_in(journal), {record.key: record.kind for record in journal}
    steps = {step.key: step for step in run.steps}
    position = {path: n for n, path in enumerate(steps)} | {id: n for n, id in enumerate(top_level)}
    lineage = keys.enclosing(target)
    # Of the steps around the target, the last attempt is kept, and becomes the first.
    around = [next(reversed(steps[path].history)) for path in lineage[:-1]]

    def is_done(step: StepRun) -> bool:
        policy = results.get(f"{next(reversed(step.history))}:policy", {})
        return step.status in ("succeeded", "skipped") or policy.get("action") == "continue"

    def is_kept(path: str, depth: int) -> bool:
        if path not in steps or not is_done(steps[path]) or (not depth and path not in top_level):
            return False
        kind = depth and steps[lineage[depth - 1]].kind
        other_item = kind == "for_each" and keys.parent_of(path) != keys.parent_of(lineage[depth])
        return kind == "parallel" or other_item or position[path] < position[lineage[depth]]

    for key, data in results.items():
        attempt, _, aspect = key.partition(":")
        # A step that asks a judge reports that it is running on every pass, so it keeps that.
        has_judge = "judge" in results.get(f"{attempt}:select", ())
        is_superseded = aspect == "running" and attempt in results and not has_judge
        if not attempt or "~" in attempt or is_superseded:
            continue
        outer = keys.enclosing(attempt)
        depth = sum(mine == theirs for mine, theirs in zip(outer, around, strict=False))
        if depth == len(outer):  # A step around the target: keep only the workflow it returned.
            kept = aspect == "select" or (not aspect and "plan" in data)
        else:
            kept = is_kept(keys.path_of(outer[depth]), depth)
            kept = kept and keys.path_of(outer[depth]) not in lineage
        if kept:
            new_key = lineage[depth - 1] + key.removeprefix(around[depth - 1]) if depth else key
            kind = kinds.get(key, "call")
            # The first run paid for its tokens.
            fields = {k: v for k, v in data.items() if k not in ("usage", "cost")}
            yield Record(new_key, kind, fields | {"reused": True} if kind == "step" else fields)
