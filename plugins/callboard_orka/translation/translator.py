"""Translates an OrKa file to a workflow: its sequence, forks, routers and loops become steps."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from callboard.names import did_you_mean, fold, slug
from callboard.reading import Document
from callboard_orka.nodes import Executor, Fork, Join, Loop, Node, Router, Scout, Validator
from callboard_orka.state import META, scorer_name
from callboard_orka.translation.inference import complete
from callboard_orka.translation.local_agents import local_agent
from callboard_orka.translation.parser import Definition, Flow, Location, Problems, parse_flow
from callboard_orka.translation.scope_checks import Call, ScopeChecker
from callboard_support.step_ids import to_id, unique_id

Step = dict[str, Any]

_INPUT_SCHEMA = {
    "type": "object",
    "properties": {"input": {"description": "The text or the JSON that every agent is given."}},
    "required": ["input"],
}
_LOCATION = "_place"
"""A temporary key for a step's or an agent's location in the OrKa file."""


@dataclass(frozen=True)
class _CallSite:
    """Where in the file's flow a node is called."""

    scope: ChainMap[str, Definition]
    loops: tuple[str, ...] = ()
    callers: tuple[Definition, ...] = ()
    forks: dict[str, list[str]] = field(default_factory=dict)
    """The nodes that each fork so far has run."""


def translate(document: Document) -> dict[str, Any]:
    """Return the workflow, and remap the document's line numbers to its steps and agents."""
    problems = Problems(document)
    flow = parse_flow(complete(document.data, problems), (), problems, {})
    problems.raise_if_any()
    translator = _Translator(flow, problems)
    steps = translator.sequence(flow, _CallSite(ChainMap(flow.definitions)))
    translator.resolve_scouts()
    problems.raise_if_any()
    answer = Node(id=translator.new_id("answer", map(slug, flow.definitions)), type="answer")
    description = document.data.get("description")
    workflow = {
        "id": to_id(str(flow.id or Path(document.path).stem)) or "other",
        "description": description.strip() if isinstance(description, str) else None,
        "input_schema": _INPUT_SCHEMA,
        "agents": [*_agents(flow.definitions.values()), local_agent(answer)],
        "steps": [*steps, {"id": answer.id, "agent": answer.id, "input": {}}],
    }
    document.lines = dict(_relocate_lines(workflow, (), document))
    return workflow


class _Translator:
    def __init__(self, flow: Flow, problems: Problems) -> None:
        self._flow = flow
        self._problems = problems
        self._calls: list[Call] = []
        self._ids: set[str] = set()

    def new_id(self, name: str, also_taken: Iterable[str] = ()) -> str:
        """Reserve a unique step id. A node may be called from several places."""
        self._ids.add(id := unique_id(name, self._ids.union(also_taken)))
        return id

    def sequence(self, flow: Flow, site: _CallSite) -> list[Step]:
        """Translate an orchestrator's list, putting each node after its `depends_on`."""
        waiting, steps = list(flow.sequence), list[Step]()
        while waiting:
            queued = {name for name, _ in waiting}
            ready = (
                entry
                for entry in waiting
                if entry[0] not in site.scope
                or queued.isdisjoint(site.scope[entry[0]].node.depends_on)
            )
            if (entry := next(ready, None)) is None:
                message = f"'depends_on' goes round in a circle among {', '.join(sorted(queued))}."
                self._problems.error(waiting[0][1], "workflow-cycle", message, "Remove one link.")
                break
            waiting.remove(entry)
            steps += self._steps([entry[0]], entry[1], site)
        return steps

    def resolve_scouts(self) -> None:
        """Give each scout its candidates and check scopes, once every call is known."""
        checker = ScopeChecker(self._flow, self._calls, self._problems)
        has_consumer = any(
            call.definition.node.type in ("path_executor", "plan_validator") for call in self._calls
        )
        for call in self._calls:
            if isinstance(call.definition.node, Scout):
                among = [each.node.id for each in checker.candidates(call)]
                call.step["input"] |= {"among": among, "follow": not has_consumer}
        checker.check(scouts_run_paths=not has_consumer)

    def _steps(self, names: Sequence[str], at: Location, site: _CallSite) -> list[Step]:
        steps = []
        for name in names:
            definition = site.scope.get(name)
            if definition is None:
                self._report_unknown(name, at, site)
            elif definition in site.callers:
                cycle = " -> ".join(each.node.id for each in (*site.callers, definition))
                message = f"These call each other without end: {cycle}."
                self._problems.error(at, "workflow-cycle", message, "Use a loop.")
            else:
                inside = replace(site, callers=(*site.callers, definition))
                steps += self._translate(definition, at, inside)
        return steps

    def _translate(self, definition: Definition, at: Location, site: _CallSite) -> list[Step]:
        node = definition.node
        if node.type == "failover":
            return self._failover(definition, at, site)
        step = self._call(definition, at, site)
        match node:
            case Fork():
                return [self._fork(node, definition, step["id"], site)]
            case Loop():
                return [self._loop(node, definition, step["id"], site)]
            case Router():
                return [step, *self._routes(node, definition, step["id"], site)]
            case Join():
                step["input"]["members"] = self._members(node, definition, site)
            case Executor():
                self._require_earlier(node.path_source, definition, "path_source", site)
                self._require_inside(node.path_source, definition, site)
            case Validator(evaluation_target=str(target)):
                self._require_earlier(target, definition, "evaluation_target", site)
        return [step]

    def _call(self, definition: Definition, at: Location, site: _CallSite) -> Step:
        name = definition.node.id
        step: Step = {"id": self.new_id(name), "agent": name, "input": _input(site)}
        self._calls.append(Call(definition, at, site.scope, site.callers[:-1], step))
        step[_LOCATION] = definition.at
        return step

    def _fork(self, node: Fork, definition: Definition, id: str, site: _CallSite) -> Step:
        before, branches = len(self._calls), list[Step]()
        for index, names in enumerate(node.targets):
            steps = self._steps(names, (*definition.location_of("targets"), index), site)
            if len(steps) > 1:
                steps = [{"id": self.new_id(f"{id}.{index + 1}"), "steps": steps}]
            branches += steps
        members = [call.definition.node.id for call in self._calls[before:]]
        site.forks.update(dict.fromkeys([node.id, node.group or node.id], members))
        limit = {"concurrency": 1} if node.mode == "sequential" else {}
        return {"id": id, "parallel": branches, **limit, _LOCATION: definition.at}

    def _members(self, node: Join, definition: Definition, site: _CallSite) -> list[str]:
        if node.group not in site.forks:
            message = f"No fork '{node.group}' has run by the time of the join '{node.id}'."
            fix = did_you_mean(node.group, site.forks, "Give 'group' the id of an earlier fork.")
            self._problems.error(definition.location_of("group"), "unknown-step", message, fix)
        return site.forks.get(node.group, [])

    def _routes(
        self, node: Router, definition: Definition, id: str, site: _CallSite
    ) -> Iterator[Step]:
        self._require_earlier(node.decision_key, definition, "decision_key", site)
        for index, (value, names) in enumerate(node.routing_map.items()):
            at = (*definition.location_of("routing_map"), value)
            if steps := self._steps(names, at, site):
                route = self.new_id(f"{id}.{to_id(value) or 'other'}")
                when = f"steps['{id}'].branch == {index}"
                yield {"id": route, "when": when, "input": {}, "steps": steps, _LOCATION: at}

    def _failover(self, definition: Definition, at: Location, site: _CallSite) -> list[Step]:
        """Let each child but the last fail, and try the next only if none has answered."""
        group, steps = self.new_id(f"{definition.node.id}.children"), list[Step]()
        for child in definition.children:
            step = self._call(child, child.at, site)
            step["input"]["must_answer"] = True
            if steps:
                step["when"] = " and ".join(f"'{META}' not in steps['{s['id']}']" for s in steps)
            if child is not definition.children[-1]:
                step["error_handling"] = "continue"
            steps.append(step)
        return [
            {"id": group, "agents": _agents(definition.children), "steps": steps, _LOCATION: at},
            self._call(definition, at, site),
        ]

    def _loop(self, node: Loop, definition: Definition, id: str, site: _CallSite) -> Step:
        flow = definition.inner or Flow(None, [], {})
        scope, loops = site.scope.new_child(flow.definitions), (*site.loops, node.id)
        inside = replace(site, scope=scope, loops=loops)
        scorer = scorer_name(node.id)
        score = {"id": self.new_id(f"{id}.score"), "agent": scorer, "input": _input(inside)}
        return {
            "id": id,
            "loop": {"until": f"steps['{score['id']}'].threshold_met", "max": node.max_loops},
            "agents": [*_agents(flow.definitions.values()), local_agent(node, scorer)],
            "steps": [*self.sequence(flow, inside), score],
            _LOCATION: definition.at,
        }

    def _require_earlier(
        self, source: str, definition: Definition, key: str, site: _CallSite
    ) -> None:
        """Report a key that should name the output of an earlier node, and does not."""
        ran = [call.definition.node.id for call in self._calls[:-1]]
        if any(source == name or source.startswith(f"{name}.") for name in ran):
            return
        planned = (isinstance(call.definition.node, Executor | Scout) for call in self._calls[:-1])
        if source in site.scope and any(planned):
            return  # A path may have run it.
        name = source.partition(".")[0]
        message = f"The {key} of '{definition.node.id}' is '{name}', which has not run by then."
        fix = did_you_mean(name, ran, "Name an agent that comes before it.")
        self._problems.error(definition.location_of(key), "unknown-step", message, fix)

    def _require_inside(self, source: str, definition: Definition, site: _CallSite) -> None:
        """Report a `path_source` that reaches into a loop for a node that it does not have."""
        loop, *keys = source.split(".")
        flow = site.scope[loop].inner if loop in site.scope else None
        name = next((key for key in keys if key not in ("response", "result")), None)
        known = {*site.scope, *(each.node.id for each in flow.walk())} if flow else None
        if name and known and name not in {*known, "past_loops", "input"}:
            message = f"The loop '{loop}' has no agent '{name}' for '{definition.node.id}' to read."
            fix = did_you_mean(name, known, f"Name its scout, or write only '{loop}'.")
            self._problems.error(
                definition.location_of("path_source"), "unknown-step", message, fix
            )

    def _report_unknown(self, name: str, at: Location, site: _CallSite) -> None:
        for owner in self._flow.walk():
            inside = [*owner.children, *(owner.inner.definitions.values() if owner.inner else ())]
            if any(each.node.id == name for each in inside):
                message = f"The agent '{name}' is defined only inside '{owner.node.id}'."
                fix = "Move it up to the file's top-level 'agents', where every step sees it."
                self._problems.error(at, "inner-scope-agent", message, fix)
                return
        hint = did_you_mean(name, site.scope, "Define it under 'agents'.")
        self._problems.error(at, "unknown-agent", f"There is no agent '{name}'.", hint)


def _input(site: _CallSite) -> dict[str, Any]:
    within = {"loops": list(site.loops), "round": "$round"} if site.loops else {}
    return {"input": "$input.input", **within}


def _agents(definitions: Iterable[Definition]) -> list[dict[str, Any]]:
    """Return the agents for some nodes. A fork is only a step, and a loop defines its own."""
    return [
        local_agent(each.node) | {_LOCATION: each.at}
        for each in definitions
        if not isinstance(each.node, Fork | Loop)
    ]


def _relocate_lines(
    part: dict[str, Any], at: Location, document: Document
) -> Iterator[tuple[Location, int]]:
    """Pop `_LOCATION` from each step and agent, and yield its new location and source line."""
    if line := document.line(part.pop(_LOCATION, ())):
        yield at, line
    for key in ("agents", "steps", "parallel"):
        for index, inner in enumerate(part.get(key, ())):
            yield from _relocate_lines(inner, (*at, fold(key), index), document)
