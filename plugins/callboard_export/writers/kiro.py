"""Kiro's custom agents. A rule that allows only spares a question, so only denials are written."""

from __future__ import annotations

from callboard import AgentCopy, AgentWriter
from callboard_export.writers import skills
from callboard_export.writers.header import markdown, refuse_built_in, servers, take
from callboard_export.writers.models import recognize
from callboard_export.writers.patterns import command_glob, has_only_stars
from callboard_support.builtin_tools import DELEGATE, READ, SHELL, WEB, WRITE

_CAPABILITIES = {"read": "fs_read", "glob": "fs_read", "grep": "fs_read", "write": "fs_write"}


def write(copy: AgentCopy) -> str:
    """Return the text of an agent's file."""
    refuse_built_in(copy, "kiro", "plan")
    denied = {_CAPABILITIES.get(tool, tool): each for tool, each in copy.denied_patterns.items()}
    rules = [{"capability": c, "effect": "deny", "match": [*each]} for c, each in denied.items()]
    own_servers = {
        name: {key: value for key, value in settings.items() if key != "type"}
        for name, settings, _ in servers(copy)
    }
    header = {
        "name": copy.name,
        "description": copy.description,
        "model": copy.model,
        "tools": ["*"] if copy.tools is None else [*copy.tools],
        "permissions": {"rules": rules} if rules else None,
        "mcpServers": own_servers or None,
        "welcomeMessage": take(copy, "welcomeMessage"),
    }
    return markdown(header, copy.instructions)


def _pattern(tool: str, pattern: str, denies: bool) -> list[str] | None:
    if not (denies and has_only_stars(pattern)) or tool in WEB:
        return None
    if tool in (*SHELL, *DELEGATE):
        return [command_glob(pattern, denies=True) if tool in SHELL else pattern]
    path = pattern.removeprefix("./").strip("/").removeprefix("**/")
    return [f"**/{path}", *[f"**/{path}/**"] * (not path.endswith("**"))]


WRITER = AgentWriter(
    "kiro",
    ".kiro/agents/{name}.md",
    write,
    keys=["tools", "mcp_servers"],
    tools={
        "read": READ,
        "glob": ("list_files",),
        "grep": ("search_files",),
        "write": WRITE,
        "shell": SHELL,
        "web": WEB,
        "web_fetch": ("fetch_url",),
        "web_search": ("search_web",),
        "subagent": DELEGATE,
    },
    mcp_tool=lambda server, tool: f"@{server}/{tool}".removesuffix("/*"),
    pattern=_pattern,
    model=lambda name: model.dotted if (model := recognize(name, "anthropic")) else None,
    skills=skills.writer("kiro", ".kiro"),
)
