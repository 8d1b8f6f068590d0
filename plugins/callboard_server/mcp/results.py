"""Builds the results of the MCP tools. They are kept small, as they fill a model's context."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from callboard import Agent, Catalog, Run, Waiting, Workflow
from callboard_server.facade.catalog import schemas_of
from callboard_server.facade.sessions import as_text

T = TypeVar("T")
DESCRIPTION_CHARS = 240
RESULT_CHARS = 50_000
WAITING_CHARS = 2_000
_STILL_RUNNING = "It goes on. Call get_agent_session_status with wait_seconds."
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
    """Return an agent's shortest unambiguous name, and its description."""
    name = agent.slug if catalog.matches(agent.slug) == [agent] else agent.id
    return {"name": name, "description": brief(agent.description)}


def agent_summary(agent: Agent) -> dict[str, Any]:
    """Return the fields needed to choose an agent and call it."""
    known = {
        "capabilities": agent.capabilities,
        "languages": agent.languages,
        "input_schema": schemas_of(agent)["input_schema"],
    }
    summary = {"id": agent.id, "name": agent.name, "description": brief(agent.description)}
    return summary | {key: value for key, value in known.items() if value}


def workflow_summary(workflow: Workflow) -> dict[str, Any]:
    """Return the fields needed to choose a workflow and start it."""
    schema = {"input_schema": workflow.input_schema} if workflow.input_schema else {}
    return {"id": workflow.qualified_id, "description": brief(workflow.description), **schema}


def status(session: str, run: Run) -> dict[str, Any]:
    """Return a session's status."""
    word = _STATUSES.get(run.status, run.status)
    return {"session_id": session, "run_id": run.id, "status": word, **_error_or_next_step(run)}


def session_summary(session: str, run: Run) -> dict[str, Any]:
    """Return a session as a list shows it, by its last run."""
    first = run.steps[0].to_json() if run.steps else {}
    return {
        "session_id": session,
        "run_id": run.id,
        "status": _STATUSES.get(run.status, run.status),
        "agent": first.get("agent"),
        "prompt": brief(run.task or first.get("task")),
        "updated": timestamp(run.updated),
    }


def timestamp(seconds: float) -> str:
    """Return a time in ISO 8601."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def result(session: str, run: Run) -> dict[str, Any]:
    """Return a session's status with its last output, as text or as data."""
    if run.status != "succeeded":
        return status(session, run)
    output = truncated(run, run.output, RESULT_CHARS)
    text, data = (output, None) if isinstance(output, str) else (None, output)
    return status(session, run) | {"result_text": text, "result_data": data}


def outcome(run: Run, document: str | None = None) -> dict[str, Any]:
    """Return a run's result and document, and a line for each of its outermost steps."""
    steps = [
        {"id": step.id, "agent": step.agent, "status": step.status}
        for step in run.steps
        if "/" not in step.key
    ]
    summary = {
        "run_id": run.id,
        "status": run.status,
        "output": truncated(run, run.output, RESULT_CHARS),
        "steps": steps,
        **({"document": truncated(run, document, RESULT_CHARS)} if document else {}),
    }
    return summary | _error_or_next_step(run)


def _error_or_next_step(run: Run) -> dict[str, Any]:
    if run.error:
        return {"error": run.error.to_json()}
    if run.waiting:
        advice = " ".join(dict.fromkeys(how_to_continue(run, each) for each in run.waiting))
        waiting = [
            vars(each) | {"input": truncated(run, each.input, WAITING_CHARS)}
            for each in run.waiting
        ]
        return {"waiting": waiting, "next": advice}
    return {"next": _STILL_RUNNING} if run.status == "running" else {}


def how_to_continue(run: Run, waiting: Waiting) -> str:
    """Say how a person ends a wait from the command line."""
    if waiting.kind == "event":
        command = f"callboard runs send {run.id} {shlex.quote(waiting.name or '')} --data JSON"
        return f"It waits for data, which is sent as with '{command}'."
    what = "approve the tool call" if waiting.kind == "tool" else "answer"
    return f"A person must {what}, as with 'callboard runs approve {run.id}'."


def truncated(run: Run, value: Any, most: int) -> Any:
    """Return a value, or its start as text if it is longer than `most` characters."""
    if len(text := as_text(value)) <= most:
        return value
    rest = f"{len(text) - most:,} more characters: 'callboard runs show {run.id}'"
    return f"{text[:most]}\n[{rest}]"


def brief(description: str | None) -> str | None:
    """Return a description on one line, cut short."""
    line = " ".join((description or "").split())
    return f"{line[: DESCRIPTION_CHARS - 1]}…" if len(line) > DESCRIPTION_CHARS else line or None
