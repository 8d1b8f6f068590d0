"""Agent Skills, which have no limits. `allowed-tools` waives questions, so it is never written."""

from __future__ import annotations

import re

from callboard import AgentCopy, AgentWriter, Loss
from callboard_contracts.skills import is_skill
from callboard_export.writers.header import markdown, take

_MAX_DESCRIPTION_CHARS = 1024
_MAX_COMPATIBILITY_CHARS = 500
_COMMAND = re.compile(r"(?m)(?<!\S)!(?=`[^`\n]+`)|(?<=```)(?=!)")
_ARGUMENT = re.compile(r"\$ARGUMENTS\b|(?<!\\)\$\d")


def write(copy: AgentCopy) -> str:
    """Return the text of a `SKILL.md`."""
    body, losses = copy.instructions, copy.losses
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
    metadata = take(copy, "metadata", dict)
    fits = len(str(copy.extra.get("compatibility"))) <= _MAX_COMPATIBILITY_CHARS
    header = {
        "name": copy.name,
        "description": copy.description[:_MAX_DESCRIPTION_CHARS],
        "license": take(copy, "license"),
        "compatibility": take(copy, "compatibility") if fits else None,
        "metadata": {key: str(value) for key, value in metadata.items()} if metadata else None,
    }
    return markdown(header, body)


WRITER = AgentWriter("skills", ".agents/skills/{name}/SKILL.md", write)
