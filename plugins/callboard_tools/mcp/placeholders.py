"""What the placeholders in the configuration of an agent's MCP server stand for."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from callboard import ValidationError
from callboard_support import connections
from callboard_support.connections import Placeholder

if TYPE_CHECKING:  # Listing imports this, and must not pay for the runtime.
    from callboard import Context

_PROJECT = ("workspaceFolder", "workspaceRoot", "github.workspace", "CLAUDE_PROJECT_DIR")
_RUN_ID = ("runtime.run_id", "runtime.session_id", "AGENT_SESSION_ID", "AGENT_SESSION_NAME")
_VARIABLE_PREFIX = re.compile(r"^(env|secrets|vars?|scope|input)[.:]")


def resolve(placeholder: Placeholder, context: Context, server: str) -> str:
    """Return a placeholder's value in a run, or raise `ValidationError` if it has none."""
    known = dict.fromkeys(_PROJECT, str(context.environment.project))
    known |= dict.fromkeys(_RUN_ID, context.run_id)
    known[connections.VISIBILITY_VARIABLE] = connections.VISIBILITY_CONTEXT
    for key, item in context.input.items() if isinstance(context.input, dict) else ():
        known[f"params.{key}"] = item if isinstance(item, str) else json.dumps(item)
    if placeholder.name in known:
        return known[placeholder.name]
    variable = _variable(placeholder.name)
    if (value := os.environ.get(variable or "") or placeholder.default) is not None:
        return value
    raise ValidationError(
        f"The MCP server '{server}' needs {placeholder.text}, which has no value.",
        fix=f"Set the variable {variable}." if variable else "Give it with --input.",
        path=context.agent.path,
    )


def resolve_before_run(placeholder: Placeholder, project: Path) -> str:
    """Return the project's folder or a default. Any other placeholder stays as it is written."""
    return str(project) if placeholder.name in _PROJECT else placeholder.default or placeholder.text


def as_variable(placeholder: Placeholder) -> str:
    """Respell a placeholder as `${VARIABLE}`, for a tool that has only the environment."""
    if placeholder.name in _PROJECT:
        return "."
    name = _variable(placeholder.name) or re.sub(r"\W", "_", placeholder.name).upper()
    return f"${{{name}}}" if placeholder.default is None else f"${{{name}:-{placeholder.default}}}"


def variables_in(text: str) -> list[str]:
    """Return the environment variables that a text's placeholders read."""
    placeholders = map(Placeholder.of, connections.AGENT_FILE_SYNTAX.finditer(text))
    return [name for each in placeholders if (name := _variable(each.name)) is not None]


def _variable(name: str) -> str | None:
    """Return the environment variable behind a placeholder, or None if the run supplies it."""
    if name in (*_PROJECT, *_RUN_ID, connections.VISIBILITY_VARIABLE) or name.startswith("params."):
        return None
    if name == "runner.orchestrator_mcp_url":
        return "AGENT_ORCHESTRATOR_MCP_URL"
    bare = _VARIABLE_PREFIX.sub("", name)
    return bare if bare.isidentifier() else re.sub(r"\W", "_", bare).upper()
