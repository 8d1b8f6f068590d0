"""An agent's editable fields, under the names that the `/agents` routes use."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from callboard import Agent, PermissionDeniedError, ValidationError
from callboard_contracts.skills import skills_of
from callboard_server.errors import FieldError
from callboard_server.facade.catalog import schemas_of

Changes = Mapping[str, Any]
"""New values for some of the keys that `fields_of` gives. None removes a key."""

LABELS = frozenset({"capabilities", "languages", "tags", "priority", "status", "examples"})
"""The keys that an overlay can hold."""
REMOVABLE = frozenset({"description", "system_prompt", "mcp_servers", "skills", "model", "tools"})
"""The other keys that a file can hold."""
TEXTS = ("description", "system_prompt")
AUDIENCES = {"public": ("external",), "internal": ("internal",), "all": ("external", "internal")}


def fields_of(agent: Agent) -> dict[str, Any]:
    """Return the fields that an editor shows."""
    schemas = schemas_of(agent)
    return {
        "description": agent.description,
        "type": "procedural" if agent.runner != "model" else "autonomous",
        "parameters_schema": schemas["input_schema"],
        "output_schema": schemas["output_schema"],
        "system_prompt": (agent.instructions or "").strip() or None,
        "mcp_servers": servers_of(agent),
        "skills": skills_of(agent) or None,
        "model": ":".join(filter(None, [agent.provider, agent.model])) or None,
        "tools": None if agent.tools is None else list(agent.tools),
        "visibility": visibility_of(agent.tags),
        "priority": agent.priority,
        "status": agent.status,
    } | {
        key: list(getattr(agent, key)) for key in ("tags", "capabilities", "languages", "examples")
    }


def servers_of(agent: Agent) -> dict[str, Any] | None:
    """Return the agent's MCP servers, with the secrets that its file spells out masked."""
    return dict(agent.to_json(detail=True)["mcp_servers"]) if agent.mcp_servers else None


def revision_of(agent: Agent) -> str:
    """Return a fingerprint that changes whenever the agent does."""
    content = json.dumps(agent.to_json(detail=True), default=str)
    return hashlib.sha256(content.encode()).hexdigest()[:20]


def visibility_of(tags: Iterable[str]) -> str:
    """Return the `visibility` that these tags amount to."""
    audience = Agent(name="_", tags=list(tags)).audience
    return next(word for word, each in AUDIENCES.items() if each == audience)


def topics(tags: Iterable[str]) -> list[str]:
    """Return the tags that are not about the audience."""
    return [tag for tag in tags if tag.lower() not in AUDIENCES["all"]]


def normalised(agent: Agent, given: Changes) -> dict[str, Any]:
    """Return changes in the catalog's canonical form, with `visibility` turned into tags."""
    changes = dict(given)
    lists = {k: changes.get(k, getattr(agent, k)) for k in ("capabilities", "languages", "tags")}
    visibility = changes.pop("visibility", None)
    _refuse_contrary_tags(agent, lists["tags"], visibility)
    if visibility and visibility != visibility_of(lists["tags"]):
        lists["tags"] = [*topics(lists["tags"]), *AUDIENCES[visibility]]
    canonical = Agent(name=agent.name, **lists)
    changes |= {key: list(getattr(canonical, key)) for key in lists}
    for key in changes.keys() & {*TEXTS, "model"}:
        changes[key] = re.sub(r"\r\n?", "\n", changes[key] or "").strip() or None
    for key in changes.keys() & {"mcp_servers", "skills"}:
        changes[key] = changes[key] or None
    for name, server in (changes.get("mcp_servers") or {}).items():
        if server not in ({}, {"ref": name}, (servers_of(agent) or {}).get(name)):
            message = f"A request cannot give the MCP server '{name}' a command or an address."
            fix = f'Define it in the project\'s .mcp.json, and send only its name: "{name}": {{}}.'
            raise FieldError("mcp_servers", PermissionDeniedError(message, fix=fix))
    return changes


def _refuse_contrary_tags(agent: Agent, tags: Sequence[str], visibility: str | None) -> None:
    """Raise for a new audience tag that goes against the visibility that is given, or kept."""
    new, old = ({tag.lower() for tag in each} & {*AUDIENCES["all"]} for each in (tags, agent.tags))
    meant = visibility or visibility_of(new & old or new)
    if (added := new - old) and visibility_of(new) != meant:
        message = f"The tag '{min(added)}' goes against the visibility '{meant}'."
        fix = "Leave the tag out, and set the visibility."
        raise FieldError("tags", ValidationError(message, fix=fix))


def unapplied(now: Changes, changes: Changes) -> dict[str, Any]:
    """Return the changes that differ from an agent's fields."""
    return {
        key: v for key, v in changes.items() if _comparable(key, v) != _comparable(key, now[key])
    }


def _comparable(key: str, value: Any) -> object:
    if key == "tags":
        return {tag.casefold() for tag in topics(value)}, visibility_of(value)
    is_unordered = key in ("mcp_servers", "capabilities", "languages", "examples")
    return set(value or ()) if is_unordered else value
