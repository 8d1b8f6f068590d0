"""The catalogs and labelled tasks that routing.py measures."""

from __future__ import annotations

import json
import os
import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from callboard import Agent, Callboard

HERE = Path(__file__).parent
SHARED = Path(os.environ.get("CALLBOARD_SHARED", "../shared"))
COLLECTIONS = ("claude-voltagent", "claude-wshobson", "copilot-awesome")


@dataclass(frozen=True)
class RoutingSet:
    """Agents, and tasks with the slugs of those that may take them: none when nothing fits."""

    name: str
    agents: list[Agent]
    tasks: list[tuple[str, set[str]]]


def all_sets(half: str) -> Iterator[RoutingSet]:
    """Yield the `tune` or the `report` half of every set, or the `whole` of it."""
    yield public("toole", half)
    yield with_generated_examples(public("toole", half))
    yield (clinc := public("clinc150", half))
    yield _with_uneven_examples(clinc)
    halves = yaml.safe_load((HERE / "routing_tasks.yaml").read_text("utf-8"))
    labelled = halves.get(half) or {
        key: tasks + halves["report"][key] for key, tasks in halves["tune"].items()
    }
    small_talk = [(task, set[str]()) for task in labelled["small_talk"]]
    for name in COLLECTIONS:
        agents = _collection(SHARED / "corpus" / name)
        yield RoutingSet(name, agents, _resolve(labelled["coding"], agents) + small_talk)
    team = [
        Agent(**each) for each in yaml.safe_load((HERE / "routing_team.yaml").read_text("utf-8"))
    ]
    yield RoutingSet("team of eight", team, _resolve(labelled["team"], team) + small_talk)


def public(name: str, half: str) -> RoutingSet:
    """Read a public set, whose odd lines are for tuning and whose even lines are for the report."""
    agents = {row["name"]: Agent(**row) for row in _rows(name, "agents.jsonl")}
    queries = _rows(name, "queries.jsonl")
    queries = queries if half == "whole" else queries[half == "report" :: 2]
    tasks = [(row["task"], {agents[each].slug for each in row["expected"]}) for row in queries]
    return RoutingSet(name, list(agents.values()), tasks)


def with_generated_examples(whole: RoutingSet, share: float = 1, seed: int = 0) -> RoutingSet:
    """Give a random share of the agents the four examples that a model wrote for each."""
    examples = {row["name"]: row["examples"] for row in _rows(whole.name, "examples.jsonl")}
    chosen = random.Random(seed).sample(whole.agents, round(share * len(whole.agents)))
    agents = [a.replace(examples=examples[a.name]) if a in chosen else a for a in whole.agents]
    return replace(whole, name=f"{whole.name}, with generated examples", agents=agents)


def samples(whole: RoutingSet, size: int, count: int) -> Iterator[RoutingSet]:
    """Yield tiny catalogs, each with its own agents' tasks and some that nothing fits."""
    chance = random.Random(size)
    wanted = {slug for _, expected in whole.tasks for slug in expected}
    pool = [agent for agent in whole.agents if agent.slug in wanted]
    strays = [(task, expected) for task, expected in whole.tasks if not expected][:20]
    for _ in range(count):
        agents = chance.sample(pool, min(size, len(pool)))
        slugs = {agent.slug for agent in agents}
        own = [(task, expected) for task, expected in whole.tasks if expected & slugs]
        yield RoutingSet(whole.name, agents, own + strays)


def _rows(name: str, file: str) -> list[Any]:
    with (SHARED / "routing" / name / file).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _with_uneven_examples(whole: RoutingSet) -> RoutingSet:
    chance = random.Random(1)
    agents = [a.replace(examples=a.examples[: chance.choice([0, 0, 3, 10])]) for a in whole.agents]
    return replace(whole, name=f"{whole.name}, half without examples", agents=agents)


def _collection(folder: Path) -> list[Agent]:
    with tempfile.TemporaryDirectory() as home:
        board = Callboard(project=home, home=home, sources=[folder.resolve()], isolated=True)
        if agents := list(board.agents()):
            return agents
    raise SystemExit(f"{folder} gave no agents; 'callboard list --source' says why.")


def _resolve(cases: list[dict[str, Any]], agents: list[Agent]) -> list[tuple[str, set[str]]]:
    """Turn globs into slugs. A copy of an acceptable agent is acceptable too."""
    tasks = []
    for case in cases:
        named = [a for a in agents if any(fnmatchcase(a.slug, glob) for glob in case["expected"])]
        texts = {(agent.description, agent.instructions) for agent in named}
        if slugs := {a.slug for a in agents if (a.description, a.instructions) in texts}:
            tasks.append((case["task"], slugs))
    return tasks
