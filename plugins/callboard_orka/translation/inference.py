"""Completes an outline: a file that leaves out types, a `path_source` or its orchestrator."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from callboard_orka.nodes import NODE_TYPES, PATH_NODES, PromptNode
from callboard_orka.translation.parser import Location, Problems

Entry = dict[str, Any]

_TYPE_BY_KEY = {
    "internal_workflow": "loop",
    "children": "failover",
    "targets": "fork",
    "routing_map": "router",
    "path_source": "path_executor",
}
_ON_A_PATH = [name for name, model in NODE_TYPES.items() if model in PATH_NODES]


def complete(data: Any, problems: Problems) -> Any:
    """Return a copy of the file with what its structure implies, and warn of each assumption."""
    if not isinstance(data, dict):
        return data
    data = copy.deepcopy(data)
    untyped = [(at, entry) for at, entry in _walk(data, ()) if "type" not in entry]
    for _, entry in untyped:
        if kind := _evident_type(entry):
            entry["type"] = kind
    entries = [entry for _, entry in _entries(data, ())]
    for index, entry in enumerate(entries):
        if entry.get("type") == "path_executor":
            _connect(entry, entries[:index])
    for at, entry in untyped:
        # A key that a prompt does not take may be a misspelt `type`, so that stays an error.
        if "id" in entry and entry.keys() <= PromptNode.model_fields.keys():
            entry.setdefault("type", "local_llm")
        if "type" in entry:
            message = f"'{entry.get('id', '?')}' has no 'type', so it runs as a {entry['type']}."
            problems.warn(at, "missing-key", message, "Add its type.")
    if "orchestrator" not in data and any(each.get("type") == "path_executor" for each in entries):
        _run_all_but_path_agents(data)
    return data


def _evident_type(entry: Entry) -> str | None:
    """Return the type that alone has one of the entry's keys, or else that its id spells."""
    by_key = (kind for key, kind in _TYPE_BY_KEY.items() if key in entry)
    return next(by_key, name if (name := str(entry.get("id"))) in NODE_TYPES else None)


def _connect(executor: Entry, earlier: list[Entry]) -> None:
    """Make the loop that an executor reads propose a path. By default that is the last loop."""
    loops = {str(each.get("id")): each for each in earlier if each.get("type") == "loop"}
    layers = (executor, executor.get("params"), executor.get("config"))
    given = (
        each["path_source"] for each in layers if isinstance(each, dict) and "path_source" in each
    )
    source = next(given, None)
    if source is None and loops and all(each.get("id") != "validated_path" for each in earlier):
        source = executor["path_source"] = [*loops][-1]
    name, *keys = str(source).split(".")
    flow = loops.get(name, {}).get("internal_workflow", {})
    members = [entry for _, entry in _entries(flow, ())]
    if any(each.get("type") == "graph-scout" for each in members):
        return
    named = [each for each in members if each.get("id") in keys]
    scout = next(iter(named or members), None)
    if scout is None or "type" in scout or "prompt" in scout:
        return
    scout["type"] = "graph-scout"
    for follower in members[members.index(scout) + 1 :][:1]:
        if "prompt" not in follower:
            follower.setdefault("type", "plan_validator")
    if "orchestrator" not in flow:
        _run_all_but_path_agents(flow)


def _run_all_but_path_agents(flow: Entry) -> None:
    """Add an orchestrator. It leaves out the agents that a path runs, or they would run twice."""
    steering = (entry for _, entry in _entries(flow, ()) if _steers(entry))
    flow["orchestrator"] = {"agents": [entry["id"] for entry in steering if "id" in entry]}


def _steers(entry: Entry) -> bool:
    return "type" in entry and entry["type"] not in _ON_A_PATH


def _entries(flow: Any, at: Location, key: str = "agents") -> Iterator[tuple[Location, Entry]]:
    listed = flow.get(key) if isinstance(flow, dict) else None
    for index, entry in enumerate(listed if isinstance(listed, list) else ()):
        if isinstance(entry, dict):
            yield (*at, key, index), entry


def _walk(flow: Any, at: Location, key: str = "agents") -> Iterator[tuple[Location, Entry]]:
    for place, entry in _entries(flow, at, key):
        yield place, entry
        yield from _walk(entry.get("internal_workflow"), (*place, "internal_workflow"))
        yield from _walk(entry, place, "children")
