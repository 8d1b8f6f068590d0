"""Agent Skills, which have no restrictions.

`allowed-tools` approves tools in advance, so an agent's restrictions are never written there. Only
a skill that has the key keeps it.
"""

from __future__ import annotations

import re
from functools import partial

from callboard import AgentCopy, AgentWriter, Loss
from callboard_contracts.skills import is_skill
from callboard_export.writers.header import callers, markdown, take

_MAX_DESCRIPTION_CHARS = 1024
_MAX_COMPATIBILITY_CHARS = 500
_COMMAND = re.compile(r"(?m)(?<!\S)!(?=`[^`\n]+`)|(?<=```)(?=!)")
_ARGUMENT = re.compile(r"\$ARGUMENTS\b|(?<!\\)\$\d")


def writer(tool: str, folder: str, *, has_audience: bool = False) -> AgentWriter:
    """Return the writer of a tool's skills. Some tools add keys that say who may call one."""
    path, function = f"{folder}/skills/{{name}}/SKILL.md", partial(write, has_audience=has_audience)
    return AgentWriter(tool, path, function, keys=["audience"] if has_audience else [])


def write(copy: AgentCopy, *, has_audience: bool) -> str:
    """Return the text of a `SKILL.md`."""
    body, losses = copy.instructions, copy.losses
    # Beside a restriction that is lost, the key could approve the very tool that was denied.
    is_faithful = is_skill(copy.origin) and all(each.kind != "unsafe" for each in losses)
    allowed = take(copy, "allowed-tools") if is_faithful else None
    if len(copy.description) > _MAX_DESCRIPTION_CHARS:
        message = f"A skill's description has to be cut at {_MAX_DESCRIPTION_CHARS:,} characters."
        losses.append(Loss("description", message, "unsafe"))
    if not is_skill(copy.origin):  # A skill's author meant these.
        if _COMMAND.search(body):
            message = "In a skill, !`command` would be run, so a space has to go between the two."
            losses.append(Loss("instructions", message, "unsafe"))
            body = _COMMAND.sub(r"\g<0> ", body)
        if found := _ARGUMENT.search(body):
            losses.append(
                Loss("instructions", f"In a skill, {found[0]} may be filled from the task.")
            )
    if allowed:
        message = "It is kept, but a tool takes it as approval in advance, not as a restriction."
        losses.append(Loss("allowed-tools", message))
    metadata = take(copy, "metadata", dict)
    fits = len(str(copy.extra.get("compatibility"))) <= _MAX_COMPATIBILITY_CHARS
    header = {
        "name": copy.name,
        "description": copy.description[:_MAX_DESCRIPTION_CHARS],
        "license": take(copy, "license"),
        "compatibility": take(copy, "compatibility") if fits else None,
        "metadata": {key: str(value) for key, value in metadata.items()} if metadata else None,
        "allowed-tools": allowed,
    }
    return markdown(header | (callers(copy) if has_audience else {}), body)


WRITER = writer("skills", ".agents")
