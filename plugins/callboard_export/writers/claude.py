"""Claude Code's subagents.

A subagent's tools are chosen by name alone, so patterns and the names in `Agent(a, b)` limit
nothing there. `memory` turns on tools, and a parent can override `permissionMode`. None of these is
ever written.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from callboard import AgentCopy, AgentWriter, Loss
from callboard_export.writers import skills
from callboard_export.writers.header import markdown, refuse_built_in, servers, take, take_turns
from callboard_export.writers.models import id_at
from callboard_support.builtin_tools import DELEGATE, SHELL

_ALIASES = ("sonnet", "opus", "haiku", "fable")
_COLOURS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan")
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_ALSO_DENIED = {"Bash": ("PowerShell", "Monitor"), "Edit": ("NotebookEdit",)}


def write(copy: AgentCopy) -> str:
    """Return the text of a subagent's file."""
    refuse_built_in(copy, "claude", "general-purpose")
    if copy.tools is not None and not copy.tools:
        message = "It is left with no tool, and claude does not start such an agent."
        copy.losses.append(Loss("tools", message, "unsafe"))
    denied = [each for name in copy.denied_tools for each in (name, *_ALSO_DENIED.get(name, ()))]
    header = {
        "name": copy.name,
        "description": copy.description,
        "tools": None if copy.tools is None else ", ".join(copy.tools) or [],
        "disallowedTools": ", ".join(dict.fromkeys(denied)) or None,
        "model": copy.model,
        "effort": take(copy, "effort", among=_EFFORTS)
        or take(copy, "model_reasoning_effort", among=_EFFORTS),
        "maxTurns": take_turns(copy),
        "skills": take(copy, "skills", list) or take(copy, "skills"),
        "mcpServers": _servers(copy) or None,
        "isolation": take(copy, "isolation", among=("worktree",)),
        "color": take(copy, "color", among=_COLOURS),
    }
    return markdown(header, copy.instructions)


def _servers(copy: AgentCopy) -> list[Any]:
    """Return the servers. One that the origin only names stays a name, for `.mcp.json`."""
    named = [
        name
        for name in copy.mcp_servers
        if not {"command", "url"} & {*copy.origin.mcp_servers[name]}
    ]
    own = replace(copy, mcp_servers={k: v for k, v in copy.mcp_servers.items() if k not in named})
    return [*named, *({name: {"type": "stdio", **each}} for name, each, _ in servers(own))]


WRITER = AgentWriter(
    "claude",
    ".claude/agents/{name}.md",
    write,
    keys=["tools", "denied_tools", "mcp_servers"],
    tools={
        "Read": ("read_file",),
        "Grep": ("search_files",),
        "Glob": ("list_files",),
        "Edit": ("edit_file",),
        "Write": ("write_file",),
        "Bash": SHELL,
        "WebFetch": ("fetch_url",),
        "WebSearch": ("search_web",),
        "Agent": DELEGATE,
    },
    mcp_tool=lambda server, tool: f"mcp__{server}__{tool}".removesuffix("__*"),
    model=lambda name: name if name in _ALIASES else id_at("anthropic", name),
    skills=skills.writer("claude", ".claude", has_audience=True),
)
