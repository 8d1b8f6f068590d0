"""`graph-scout`, the validators and `path_executor`, whose work the planner's agents do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from callboard import Agent, NotFoundError, Step, ValidationError, Workflow
from callboard.names import did_you_mean, slug
from callboard_orka.answering import ask, object_in
from callboard_orka.describing import ANSWERS, GATHERS, REASONS, RECALLS, REMEMBERS
from callboard_orka.nodes import WORKERS, Executor, Node, Scout, Validator, node_in
from callboard_orka.state import MISSING, STAMP, Output, State, as_text, follow, is_stamped
from callboard_orka.templates import render

_BY_NEED = (ANSWERS, GATHERS, REASONS, RECALLS, REMEMBERS)
_IN_ORDER = (RECALLS, GATHERS, REASONS, REMEMBERS, ANSWERS)
_PATH_KEYS = ("path", "target", "proposed_path", "agents", "response", "result")


async def scout(node: Scout, state: State) -> dict[str, Any] | Workflow:
    """Propose a path for the input, and run it at once in a file where nothing else would."""
    agents = [state.context.scope[slug(id)] for id in state.given["among"]]
    offered = {name for agent in agents for name in agent.capabilities}
    stages = [each for each in _BY_NEED if each in offered][: node.max_depth]
    # A memory node is of use only in its place, so it is left out where there is no room for it.
    unplaced = {RECALLS, REMEMBERS}.difference(stages)
    must_judge = None if node.fallback_to_heuristics else True
    verdicts = state.last_round.inner.values() if state.last_round and state.loop else ()
    proposal = await _hand_to(
        "planner:scout",
        state,
        task=as_text(state.input),
        guidance=render(node.prompt or "", state),
        among=[agent.id for agent in agents if unplaced.isdisjoint(agent.capabilities)],
        capabilities=[each for each in _IN_ORDER if each in stages],
        end_with=ANSWERS if node.require_terminal and ANSWERS in stages else None,
        max_steps=node.max_depth,
        beam=node.k_beam,
        margin=node.commit_margin,
        judge=node.llm_evaluation_enabled and must_judge,
        tried=max((each.stamp.get("tried", []) for each in verdicts), key=len, default=[]),
    )
    output = _decision(proposal)
    if state.given["follow"]:
        return _run_path(node, proposal["path"], state.input, "stop", output, state)
    return output


async def validate(node: Validator, state: State) -> dict[str, Any]:
    """Score a scout's path, or else an earlier node's answer, by the criteria."""
    rubric, proposed = node.rubric, next(state.newest("graph-scout"), None)
    if node.type == "plan_validator" and proposed and not node.evaluation_target:
        verdict = await _hand_to(
            "planner:validator",
            state,
            plan=proposed.stamp["plan"],
            questions=rubric.questions,
            judge=True,
        )
        report = rubric.report(verdict["criteria"])
        # The scout compares earlier paths by this file's weights, not by the planner's.
        verdict["tried"][-1]["score"] = report["validation_score"]
        rationale = " ".join(verdict["feedback"]) or "Every criterion is met."
        return report | {"rationale": rationale, STAMP: {"tried": verdict["tried"]}}
    properties = {name: {"type": "boolean"} for name in rubric.questions}
    schema = {
        "type": "object",
        "properties": properties | {"rationale": {"type": "string"}},
        "required": list(properties),
    }
    answers = await ask(node, state, _case(node, state), schema=schema)
    return rubric.report(answers) | {"rationale": answers.get("rationale", "")}


async def execute(node: Executor, state: State) -> Workflow:
    """Run the path that `path_source` leads to."""
    path = _path_in(follow(state.outputs, node.path_source))
    if not path:
        raise ValidationError(
            f"The path_source '{node.path_source}' of '{node.id}' leads to no path.",
            fix="Name a graph-scout, a loop round one, or a field that lists agents.",
        )
    input = follow(state.outputs, node.input_source) if node.input_source else state.input
    if input is MISSING:
        raise ValidationError(f"The input_source '{node.input_source}' leads to nothing.")
    on_failure = "stop" if node.on_agent_failure == "abort" else "continue"
    input = input.response if isinstance(input, Output) else input
    return _run_path(node, _runnable(path, state), input, on_failure, {}, state)


async def report_path(node: Node, state: State) -> dict[str, Any]:
    """Sum up a path that has run."""
    path, outputs = state.given["path"], state.given["ran"]["results"].values()
    results = {id: each for id, each in zip(path, outputs, strict=True) if is_stamped(each)}
    errors = [f"'{id}' failed." for id in path if id not in results]
    status = "error" if not results else "partial" if errors else "success"
    summary = {"executed_path": path, "results": results, "status": status, "errors": errors}
    return {**state.given["so_far"], **summary}


async def _hand_to(name: str, state: State, **input: Any) -> Any:
    """Call one of the planner's agents, with this node's model and no more trust than it has."""
    own = state.context.agent
    lent = {key: getattr(own, key) for key in ("model", "temperature", "extra", "tier", "path")}
    return await state.context.handoff(state.context.find(name).replace(**lent), input)


def _decision(proposal: Mapping[str, Any]) -> dict[str, Any]:
    path = proposal["path"]
    decision, target = ("commit_path", path) if len(path) > 1 else ("commit_next", path[0])
    if proposal["decision"] == "shortlist":
        decision = "shortlist"
        target = [
            {"node_id": each["path"][0], "path": each["path"], "score": each["score"]}
            for each in proposal["shortlist"]
        ]
    reasons = zip(path, proposal["reasons"], strict=True)
    return {
        "decision": decision,
        "target": target,
        "confidence": proposal["score"],
        "reasoning": "; ".join(f"{id}: {reason}" for id, reason in reasons),
        "trace": {"lead": proposal["lead"], "notes": proposal["notes"]},
        "status": "success",
        STAMP: {"plan": proposal},
    }


def _run_path(
    node: Node, path: list[str], input: Any, on_failure: str, so_far: dict[str, Any], state: State
) -> Workflow:
    earlier = [each.stored for each in state.outputs.values()]
    data = {"input": input, "loops": state.loops, "round": state.round, "earlier": earlier}
    run = {"plan": "$input.path", "data": "$input.data", "on_failure": on_failure}
    report = {"ran": "$steps.path", "path": "$input.path", "so_far": "$input.so_far"}
    report |= {key: f"$input.data.{key}" for key in ("loops", "round", "earlier")}
    steps = [
        Step(id="path", agent="planner:executor", input=run),
        Step(id="report", agent=node.id, input=report),
    ]
    workflow = Workflow(id=node.id, steps=steps)
    return workflow.with_input({"path": path, "data": data, "so_far": so_far})


def _path_in(value: Any) -> list[str]:
    """Return the ids in an output: a scout's best path, in a loop too, or a model's list."""
    if isinstance(value, str):
        if (fields := object_in(value)) is not None:
            return _path_in(fields)
        ids = value.strip("[] ").replace("->", ",").split(",")
        return [] if any(len(id.split()) != 1 for id in ids) else [id.strip(" '\"") for id in ids]
    if isinstance(value, list):
        return value if all(isinstance(id, str) for id in value) else _path_in(value[0])
    if isinstance(value, Output) and value.stamp["type"] == "loop":
        newest = reversed(value.inner.values())
        scouts_first = sorted(newest, key=lambda each: each.stamp["type"] != "graph-scout")
        return next(filter(None, map(_path_in, scouts_first)), [])
    if isinstance(value, dict):
        return next(filter(None, (_path_in(value[k]) for k in _PATH_KEYS if k in value)), [])
    return []


def _runnable(path: list[str], state: State) -> list[str]:
    """Return a path's agents, which must be this file's and must not steer."""
    workers: dict[str, Agent] = {
        name: agent
        for name, agent in state.context.scope.items()
        if isinstance(node_in(agent.extra), WORKERS)
    }
    for id in path:
        if slug(id) not in workers:
            names = [agent.name for agent in workers.values()]
            fix = did_you_mean(id, names, f"A path may name {', '.join(names)}.")
            raise NotFoundError(f"The path names '{id}', which is no agent for a path.", fix=fix)
    return [workers[slug(id)].name for id in path]


def _case(node: Validator, state: State) -> str:
    """Return the prompt that puts an earlier node's answer to the criteria."""
    answered = (id for id, each in reversed(state.outputs.items()) if "response" in each)
    id = node.evaluation_target or next(answered, "")
    work = follow(state.outputs, id)
    work = work.response if isinstance(work, Output) else state.input if work is MISSING else work
    before = state.last_round.inner.get(id) if state.last_round and state.loop else None
    sections = [
        f"Request:\n{as_text(state.input)}",
        render(node.prompt or "", state),
        f"The round before gave:\n{as_text(before.response)}" if before else "",
        f"The work to judge:\n{as_text(work)}",
        "Answer each of these with true or false, and say in 'rationale' what would improve it:",
        "\n".join(f"- {name}: {question}" for name, question in node.rubric.questions.items()),
    ]
    return "\n\n".join(filter(None, sections))
