"""What the tools answer, kept small because it lands in a model's context."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from callboard import Agent, Catalog, Run, Workflow
from callboard_server.directory import schemas_of
from callboard_server.sessions import as_text

T = TypeVar("T")
DESCRIPTION_CHARS = 240
RESULT_CHARS = 50_000
_STATUSES = {"succeeded": "finished", "cancelled": "stopped"}
"""The blueprints' clients have their own words for these."""


def as_json(value: Any) -> str:
    """Return compact JSON."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def page(
    kind: str, items: Sequence[T], show: Callable[[T], Any], limit: int, offset: int
) -> dict[str, Any]:
    """Return a part of a list, with its size and where the next part starts."""
    end = offset + limit
    more = {"next_offset": end} if end < len(items) else {}
    return {"total": len(items), kind: [show(each) for each in items[offset:end]], **more}


def markdown(listing: Mapping[str, Any]) -> str:
    """Return a page of agents as a Markdown list."""
    if not listing["total"]:
        return "There are no agents in this context."
    lines = [f"# Agents ({len(listing['agents'])} of {listing['total']})", ""]
    lines += [
        f"- **{each['name']}**: {each['description'] or 'No description.'}"
        for each in listing["agents"]
    ]
    if "next_offset" in listing:
        lines += ["", f"For more, pass offset={listing['next_offset']}; find_agents searches."]
    return "\n".join(lines)


def blueprint(catalog: Catalog, agent: Agent) -> dict[str, Any]:
    """Return an agent's shortest name that finds it, and what it is for."""
    name = agent.slug if catalog.matches(agent.slug) == [agent] else agent.id
    return {"name": name, "description": _brief(agent.description)}


def callable_agent(agent: Agent) -> dict[str, Any]:
    """Return what it takes to choose an agent and to call it."""
    known = {
        "capabilities": agent.capabilities,
        "languages": agent.languages,
        "input_schema": schemas_of(agent)["input_schema"],
    }
    brief = {"id": agent.id, "name": agent.name, "description": _brief(agent.description)}
    return brief | {key: value for key, value in known.items() if value}


def callable_workflow(workflow: Workflow) -> dict[str, Any]:
    """Return what it takes to choose a workflow and to start it."""
    schema = {"input_schema": workflow.input_schema} if workflow.input_schema else {}
    return {"id": workflow.qualified_id, "description": _brief(workflow.description), **schema}


def status(session: str, run: Run) -> dict[str, Any]:
    """Return how a session stands."""
    word = _STATUSES.get(run.status, run.status)
    return {"session_id": session, "run_id": run.id, "status": word, **_hindrance(run)}


def result(session: str, run: Run) -> dict[str, Any]:
    """Return how a session stands, with its last answer: a text, or else data."""
    if run.status != "succeeded":
        return status(session, run)
    output = _clipped(run)
    text, data = (output, None) if isinstance(output, str) else (None, output)
    return status(session, run) | {"result_text": text, "result_data": data}


def outcome(run: Run) -> dict[str, Any]:
    """Return a run's result, and a line for each of its outermost steps."""
    steps = [
        {"id": step.id, "agent": step.agent, "status": step.status}
        for step in run.steps
        if "/" not in step.key
    ]
    summary = {"run_id": run.id, "status": run.status, "output": _clipped(run), "steps": steps}
    return summary | _hindrance(run)


def _hindrance(run: Run) -> dict[str, Any]:
    if run.error:
        return {"error": run.error.to_json()}
    if run.waiting:
        advice = f"A person must answer, as with 'callboard runs approve {run.id}'."
        return {"waiting": [vars(each) for each in run.waiting], "next": advice}
    return {"next": "Call get_agent_session_status."} if run.status == "running" else {}


def _clipped(run: Run) -> Any:
    if len(text := as_text(run.output)) <= RESULT_CHARS:
        return run.output
    rest = f"{len(text) - RESULT_CHARS:,} more characters: 'callboard runs show {run.id}'"
    return f"{text[:RESULT_CHARS]}\n[{rest}]"


def _brief(description: str | None) -> str | None:
    line = " ".join((description or "").split())
    return f"{line[: DESCRIPTION_CHARS - 1]}…" if len(line) > DESCRIPTION_CHARS else line or None
