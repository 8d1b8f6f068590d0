"""Writes a plan out as the steps of a workflow."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count, zip_longest
from typing import Any

from callboard import Agent
from callboard_planner.records import Plan
from callboard_planner.wiring import Wiring, wire_path


def steps_of(
    plan: Plan, agents: Sequence[Agent], names: Sequence[str]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return the steps, and the input that they refer to.

    A task that a workflow would take for a template or a reference travels in that input.
    """
    steps: list[dict[str, Any]] = []
    input = dict(plan.input)
    legs = zip_longest(agents, names, plan.tasks, plan.reasons[: len(agents)])
    for (agent, name, share, reason), wiring in zip(legs, wire_path(agents, input), strict=True):
        id = _unused(re.sub(r"[^\w-]+", "-", agent.name).strip("-"), [s["id"] for s in steps])
        step: dict[str, Any] = {"id": id, "agent": name}
        task = share
        if wiring.sources is None and share != plan.task:
            task = f"{share} (as one part of: {plan.task})"
        if task.lstrip().startswith("$") or "{{" in task or "{%" in task:
            key = _unused(f"{id}-task", list(input))
            input[key], task = task, f"$input.{key}"
        if task:
            step["task"] = task
        before = steps[-1]["id"] if steps else None
        if (given := _input_of(wiring, plan, before, task)) is not None:
            step["input"] = given
        steps.append(step | ({"reason": reason} if reason else {}))
    if input:  # Or the first step would inherit the tasks too.
        steps[0].setdefault("input", {})
    return steps, input


def _input_of(wiring: Wiring, plan: Plan, before: str | None, task: str) -> dict[str, Any] | None:
    if wiring.sources is None:
        data = {key: f"$input.{key}" for key in plan.input if re.fullmatch(r"\w[\w-]*", key)}
        return data | ({"previous": f"$steps.{before}"} if before else {}) if data else None
    return {
        key: {
            "input": f"$input.{key}",
            "field": f"$steps.{before}.{key}",
            "output": f"$steps.{before}",
            "task": task,
        }[source]
        for key, source in wiring.sources.items()
    }


def _unused(name: str, taken: Sequence[str]) -> str:
    name = name or "step"
    spellings = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in spellings if each not in taken)
