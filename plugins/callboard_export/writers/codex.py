"""Codex's subagents. Each keeps its parent's sandbox and servers, and can lose only the shell."""

from __future__ import annotations

import json
import re

from callboard import AgentCopy, AgentWriter, Loss
from callboard_export.writers import skills
from callboard_export.writers.header import present, refuse_built_in, take
from callboard_export.writers.models import id_at
from callboard_support.builtin_tools import SHELL

_EFFORTS = ("minimal", "low", "medium", "high", "xhigh")


def write(copy: AgentCopy) -> str:
    """Return the text of an agent's TOML file."""
    refuse_built_in(copy, "codex", "default", "worker", "explorer")
    if not copy.instructions:
        message = "codex needs a prompt, so the description has to stand in."
        copy.losses.append(Loss("instructions", message, "unsafe"))
    values = {
        "name": copy.name,
        "description": copy.description,
        "model": copy.model,
        "model_reasoning_effort": take(copy, "model_reasoning_effort", among=_EFFORTS)
        or take(copy, "effort", among=_EFFORTS),
        # Only older versions obey it, which is why such an agent takes --allow-loss.
        "sandbox_mode": "read-only" if copy.origin.read_only else None,
    }
    lines = [f"{key} = {_string(value)}" for key, value in present(values).items()]
    lines.append(f"developer_instructions = {_long_string(copy.instructions or copy.description)}")
    if copy.denied_tools:
        lines += ["", "[features]", *(f"{feature} = false" for feature in copy.denied_tools)]
    return "\n".join(lines) + "\n"


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _long_string(text: str) -> str:
    if not re.search(r"'''|[\0-\x08\x0b-\x1f\x7f]", text):
        return f"'''\n{text}\n'''"
    return '"""\n' + "".join(f"{_string(line)[1:-1]}\n" for line in text.split("\n")) + '"""'


WRITER = AgentWriter(
    "codex",
    ".codex/agents/{name}.toml",
    write,
    keys=["denied_tools"],
    tools={"shell_tool": SHELL},
    model=lambda name: id_at("openai", name),
    skills=skills.writer("codex", ".codex"),
)
