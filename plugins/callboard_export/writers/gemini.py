"""Gemini CLI's subagents. One unknown key or tool rejects a file, and its body is a template."""

from __future__ import annotations

import re

from callboard import AgentCopy, AgentWriter, Loss
from callboard_export.writers import skills
from callboard_export.writers.header import markdown, servers, take, take_turns
from callboard_export.writers.models import id_at
from callboard_support.builtin_tools import SHELL

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")


def write(copy: AgentCopy) -> str:
    """Return the text of a subagent's file."""
    if found := _PLACEHOLDER.search(copy.instructions):
        message = (
            f"gemini takes {found[0]} in a prompt for an input, so it has to become ${found[1]}."
        )
        copy.losses.append(Loss("instructions", message, "unsafe"))
    unknown = [t for t in copy.tools or () if t not in WRITER.tools and not t.startswith("mcp_")]
    if unknown:
        copy.losses.append(Loss("tools", f"It does without {', '.join(unknown)}.", "narrowed"))
    own_servers = {
        name: settings | ({} if "*" in tools else {"include_tools": tools})
        for name, settings, tools in servers(copy, has_cwd=True)
    }
    minutes = take(copy, "timeout_mins", int)
    header = {
        "name": copy.name,
        "description": copy.description,
        "tools": None if copy.tools is None else [t for t in copy.tools if t not in unknown],
        "model": copy.model,
        "temperature": copy.origin.temperature,
        "max_turns": take_turns(copy),
        "timeout_mins": minutes if minutes and minutes > 0 else None,
        "mcp_servers": own_servers or None,
    }
    return markdown(header, _PLACEHOLDER.sub(r"$\1", copy.instructions))


WRITER = AgentWriter(
    "gemini",
    ".gemini/agents/{name}.md",
    write,
    keys=["tools", "mcp_servers", "temperature"],
    tools={
        "read_file": ("read_file",),
        "read_many_files": ("read_file",),
        "grep_search": ("search_files",),
        "glob": ("list_files",),
        "list_directory": ("list_files",),
        "replace": ("edit_file",),
        "write_file": ("write_file",),
        "run_shell_command": SHELL,
        "web_fetch": ("fetch_url",),
        "google_web_search": ("search_web",),
    },
    mcp_tool="mcp_{}_{}".format,
    model=lambda name: id_at("google", name),
    skills=skills.writer("gemini", ".gemini"),
)
