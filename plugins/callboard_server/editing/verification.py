"""Checks that an edit does what it says, and nothing more."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from callboard import Agent, Callboard, PermissionDeniedError, ValidationError
from callboard_contracts.skills import is_skills_key
from callboard_server.editing.fields import TEXTS, Changes, fields_of, unapplied
from callboard_server.errors import FieldError, StateError

_REFERENCE = re.compile(r"\$\{(?:env|scope)\.[\w.-]+\}|\{(?:file|env):[^{}]+\}|\Afile://.*")
_RELATED = {
    # One text may be built from the other, and examples may be quoted in either.
    **dict.fromkeys(TEXTS, (*TEXTS, "examples")),
    "mcp_servers": ("tools",),
    "tags": ("visibility",),
    "tools": ("denied_tools",),
}
"""The fields that may change along with each field."""


def refuse_new_references(before: str | None, prompt: str | None) -> None:
    """Raise if a prompt gains a placeholder that reads the server's files or environment."""
    for placeholder in _REFERENCE.findall(prompt or ""):
        if placeholder not in (before or ""):
            message = f"A request cannot add {placeholder}, which reads from the server's machine."
            fix = "Edit the file by hand."
            raise FieldError("system_prompt", PermissionDeniedError(message, fix=fix))


def rehearse(path: Path, before: bytes, after: bytes) -> None:
    """Read both versions of a file in a temporary project, and raise if the new one can do more.

    Markdown is read leniently, so only reading shows that no text of a request becomes a key.
    """
    with tempfile.TemporaryDirectory() as scratch:
        versions = {"old": before, "new": after}
        for source, content in versions.items():
            Path(scratch, source, path).parent.mkdir(parents=True)
            if content:
                Path(scratch, source, path).write_bytes(content)
        sources = [Path(scratch, source) for source in versions]
        board = Callboard(
            scratch, sources=sources, isolated=True, user=False, home=scratch, trust=False
        )
        read = {
            Path(str(agent.path)).relative_to(Path(scratch).resolve()).parts[0]: _privileges(agent)
            for agent in board.catalog.entries
            if agent.path
        }
    # A file that needs its neighbours is read in neither version, and is checked in its place.
    if "new" not in read and ("old" in read or not before):
        why = next((f" {d.message}" for d in board.catalog.diagnostics if d.level == "error"), "")
        raise ValidationError(f"{path.name} would not be read as an agent.{why}")
    if gained := [each for each in read.get("new", ()) if each not in read.get("old", ())]:
        message = f"The new text would be read as a change to '{gained[0][0]}'."
        raise ValidationError(message, fix="Reword it, or edit the file by hand.")


def require_applied(agent: Agent, written: Changes, changes: Changes) -> None:
    """Raise unless the agent, as it was read again, has each change."""
    actual = fields_of(agent)
    for key in unapplied(actual | dict(written), changes):
        if (key, changes[key]) == ("status", "active"):
            message = f"{agent.id} is switched off by its tool's settings, its file or a pattern."
            fix = "Lift that where it is written. Enabling it here would override later denials."
        else:
            value = json.dumps(actual[key], ensure_ascii=False)[:200]
            message = f"The {key} of {agent.id} would still be read as {value}."
            fix = "Its file or an overlay has the last word; change that by hand."
        raise FieldError(key, StateError(message, fix=fix, path=agent.path))


def require_rest_unchanged(old: Agent, new: Agent, changes: Changes) -> None:
    """Raise if a field has changed that the edit did not name."""
    free = {*changes, *(other for key in changes for other in _RELATED.get(key, ()))}
    before, after = (
        fields_of(each) | {"denied_tools": each.denied_tools, "read_only": each.read_only}
        for each in (old, new)
    )
    for key in sorted(unapplied(before, after).keys() - free):
        message = f"The edit would change the {key} of {new.id} too."
        raise StateError(message, fix="Reword it, or edit the file by hand.", path=new.path)


def require_others_unchanged(agent: Agent, others: Iterable[Agent], now: Iterable[Agent]) -> None:
    """Raise if another agent of the same file has changed or gone."""

    def essence(each: Agent) -> object:
        return each.id, each.description, each.instructions, each.provider, each.model, each.tools

    kept = [essence(each) for each in now if each.path == agent.path]
    for other in others:
        if other.path == agent.path and essence(other) not in kept:
            message = f"That would change {other.id} too, which is in the same file."
            raise StateError(message, fix="Edit the file by hand.", path=agent.path)


def _privileges(agent: Agent) -> list[tuple[str, Any]]:
    """Return the parts of an agent that could start a program or contact a server."""
    extra = [(key, value) for key, value in agent.extra.items() if not is_skills_key(key)]
    servers = [(name, server) for name, server in agent.mcp_servers.items() if server]
    return [*extra, *servers, *([("runner", agent.runner)] if agent.runner != "model" else [])]
