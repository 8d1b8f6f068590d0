"""Custom agents of GitHub Copilot and VS Code, which have a tool list but no denials."""

from __future__ import annotations

from functools import partial
from typing import Any

from callboard import AgentCopy, AgentWriter, Loss
from callboard_export.writers import skills
from callboard_export.writers.header import callers, markdown, present, servers, take
from callboard_export.writers.models import recognize
from callboard_support.builtin_tools import DELEGATE, SHELL, WEB, WRITE

_MAX_PROMPT_CHARS = 30_000


def write(copy: AgentCopy) -> str:
    """Return the text of a custom agent's file."""
    if len(copy.instructions) > _MAX_PROMPT_CHARS:
        message = f"GitHub takes a prompt of at most {_MAX_PROMPT_CHARS:,} characters."
        copy.losses.append(Loss("instructions", message, "unsafe"))
    delegates = copy.allowed_patterns.get("agent")
    own_servers = {
        name: {"type": "local", **settings, "tools": tools}
        for name, settings, tools in servers(copy, partial(_secret, copy))
    }
    header = {
        "name": copy.name,
        "description": copy.description,
        "argument-hint": take(copy, "argument-hint"),
        "model": copy.model,
        "tools": None if copy.tools is None else [*copy.tools],
        "agents": delegates and [*delegates],
        **callers(copy),
        "handoffs": _handoffs(copy) or None,
        "mcp-servers": own_servers or None,
    }
    return markdown(header, copy.instructions)


def _secret(copy: AgentCopy, variable: str) -> str:
    """Return a variable's placeholder. GitHub gives servers only the secrets with its prefix."""
    name = f"COPILOT_MCP_{variable.removeprefix('COPILOT_MCP_')}"
    if name != variable:
        copy.losses.append(Loss("mcp_servers", f"On GitHub, {variable} is the secret {name}."))
    return f"${{{{ secrets.{name} }}}}"


def _handoffs(copy: AgentCopy) -> list[dict[str, Any]]:
    """Return a button for each handoff, with the origin's own label and prompt if it has them."""
    buttons = []
    for written in take(copy, "handoffs", list) or copy.handoffs:
        own = written if isinstance(written, dict) else {"agent": written}
        name = copy.handoffs.get(agent := str(own.get("agent")), agent)
        button = {
            "label": own.get("label") or name,
            "agent": name,
            "prompt": own.get("prompt") or "",
        }
        buttons.append(present(button | {"send": own.get("send"), "model": own.get("model")}))
    return buttons


def _pattern(tool: str, pattern: str, denies: bool) -> list[str] | None:
    return [pattern] if tool == "delegate" and not denies and not {*"*?["} & {*pattern} else None


def _model(name: str) -> str | None:
    """Return the name that the editor shows, such as `Claude Sonnet 4.5`."""
    if not (model := recognize(name)):
        return None
    if model.provider == "openai":
        return model.id.replace("gpt", "GPT").replace("codex", "Codex")
    return model.dotted.removesuffix("-preview").replace("-", " ").title()


WRITER = AgentWriter(
    "copilot",
    ".github/agents/{name}.agent.md",
    write,
    keys=["tools", "mcp_servers", "audience", "handoffs"],
    tools={
        "read": ("read_file",),
        "search": ("list_files", "search_files"),
        "search/fileSearch": ("list_files",),
        "search/textSearch": ("search_files",),
        "edit": WRITE,
        "edit/createFile": ("write_file",),
        "execute": SHELL,
        "web": WEB,
        "web/fetch": ("fetch_url",),
        "agent": DELEGATE,
    },
    mcp_tool="{}/{}".format,
    pattern=_pattern,
    model=_model,
    skills=skills.writer("copilot", ".github", has_audience=True),
)
