"""Fills the placeholders of an MCP server's entry, in each format's spelling."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from callboard import Context, ValidationError

CONTEXT = "internal"
CONTEXT_VARIABLE = "AGENT_VISIBILITY_CONTEXT"
CONTEXT_HEADER = "X-Agent-Visibility-Context"

_PLACEHOLDER = re.compile(
    r"""\$\{\{\s*(?P<actions>[^{}]+?)\s*\}\}
    |\$\{(?P<braced>[^{}]+?)(?::-(?P<default>[^{}]*))?\}
    |\{(?P<opencode>env:\w+)\}
    |\$(?P<bare>[A-Z_][A-Z0-9_]*)\b""",
    re.VERBOSE,
)
_PROJECT = ("workspaceFolder", "workspaceRoot", "github.workspace", "CLAUDE_PROJECT_DIR")
_RUN = ("runtime.run_id", "runtime.session_id", "AGENT_SESSION_ID", "AGENT_SESSION_NAME")
_FROM_VARIABLE = re.compile(r"^(env|secrets|vars?|scope|input)[.:]")


def fill(text: str, context: Context, server: str) -> str:
    """Replace each placeholder, once. One that has no value is an error."""
    known = dict.fromkeys(_PROJECT, str(context.environment.project))
    known |= dict.fromkeys(_RUN, context.run_id) | {CONTEXT_VARIABLE: CONTEXT}
    if isinstance(input := context.input, dict):
        known |= {
            f"params.{key}": value if isinstance(value, str) else json.dumps(value)
            for key, value in input.items()
        }

    def value(name: str, found: re.Match[str]) -> str:
        if name in known:
            return known[name]
        variable = None if name.startswith("params.") else _variable(name)
        if (filled := os.environ.get(variable or "") or found["default"]) is not None:
            return filled
        raise ValidationError(
            f"The MCP server '{server}' needs {found[0]}, which has no value.",
            fix=f"Set the variable {variable}." if variable else "Give it with --input.",
            path=context.agent.path,
        )

    return _replace(text, value)


def fill_project(text: str, project: Path) -> str:
    """Replace only what can be known before a run: the project's folder, and defaults."""
    return _replace(
        text, lambda name, found: str(project) if name in _PROJECT else found["default"] or found[0]
    )


def variables(text: str) -> list[str]:
    """Name the process's variables that a text would read."""
    names = (_name(found) for found in _PLACEHOLDER.finditer(text))
    known = (*_PROJECT, *_RUN, CONTEXT_VARIABLE)
    return [_variable(n) for n in names if n not in known and not n.startswith("params.")]


def _replace(text: str, value: Callable[[str, re.Match[str]], str]) -> str:
    return _PLACEHOLDER.sub(lambda found: value(_name(found), found), text)


def _name(found: re.Match[str]) -> str:
    return found["actions"] or found["braced"] or found["opencode"] or found["bare"]


def _variable(name: str) -> str:
    if name == "runner.orchestrator_mcp_url":
        return "AGENT_ORCHESTRATOR_MCP_URL"
    bare = _FROM_VARIABLE.sub("", name)
    return bare if bare.isidentifier() else re.sub(r"\W", "_", bare).upper()
