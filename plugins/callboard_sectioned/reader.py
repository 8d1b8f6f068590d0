"""Reads a sectioned file as one agent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from callboard import Agent, SourceFile
from callboard.names import fold
from callboard.reading import Document, Fields, Vocabulary
from callboard_sectioned import lost_restrictions
from callboard_sectioned.outline import Section, outline, unbulleted

VOCABULARY = Vocabulary(tool_names=("file.write", "file.modify", "shell.execute"))

_PROMPT = "systemprompt"
_METADATA = "metadata"
_KINDS = {
    _METADATA: _METADATA,
    "capabilities": "capabilities",
    "languages": "languages",
    "tags": "tags",
    "examples": "examples",
    "tools": "tools",
    "toolsavailable": "tools",
    "availabletools": "tools",
    "allowedtools": "tools",
    "deniedtools": "denied_tools",
    "disallowedtools": "denied_tools",
}
_MARKERS = re.compile(r"system\W?_?prompt|## metadata", re.IGNORECASE)
_SETTING = re.compile(r"[|*_`\s]*+([^\W_][\w -]*+)[*_`\s]*+[:=|\uff1a](?:\*\*|__)?(.*)")
_EMPHASIS = re.compile(r"(\*\*|`)(.+?)\1")
_REMARK = re.compile(r":\s|:$|\s[-\u2013\u2014]\s|\(")


def claim(file: SourceFile) -> int:
    """Claim a file that has no header, and a `## System Prompt` or an agent's labels."""
    if file.is_readme or file.header_keys is not None or not _MARKERS.search(file.text):
        return 0
    levels = {section.key: section.level for section in reversed(outline(file.text))}
    if _PROMPT not in levels:
        # Metadata beside another list of labels is an agent, or one that lost its prompt's heading.
        return 5 * (_METADATA in levels and not {"capabilities", "tools"}.isdisjoint(levels))
    labelled = _METADATA in levels or "capabilities" in levels
    return 40 if labelled or levels[_PROMPT] == 2 else 0


def read(file: SourceFile) -> Iterator[Agent]:
    """Yield the agent. The title and first paragraph are the default name and description."""
    sections = outline(file.text)
    start = next((index for index, each in enumerate(sections) if each.key == _PROMPT), None)
    head = sections[:start]
    # Any other section may be the prompt under a wrong heading, which must not be lost.
    if start is None and any(each.level > 1 and not _kind(each) for each in sections):
        message = "The file has metadata but no '## System Prompt', so it is not an agent."
        file.document.warn("not-an-agent", message, "If it should be one, add that heading.")
        return
    lost_restrictions.refuse_broken_headings(file.document, head)
    trailing: list[Section] = []
    if start is None:
        prompt = "\n".join(line for each in head if not _kind(each) for line in each.lines).strip()
    else:
        trailing, prompt = _split_prompt(file.document, head, sections[start:])
        if not prompt:
            message = "The system prompt is empty."
            file.document.warn("bad-value", message, "Write it below.", sections[start].line)
    fields = _fields(file.document, [*head, *trailing])
    fields.respell("tools", "denied_tools", "read_only", "visibility", "status")
    lost_restrictions.refuse_unread_settings(fields, [*head, *trailing])
    title = next((s for s in head if s.level == 1 and not _kind(s)), sections[0])
    stem = file.path.stem.removesuffix(".agent")
    agent = file.agent(
        fields,
        name=fields.text("name") or title.title.strip("*_` ") or stem,
        slug=stem,
        description=fields.text("description") or _first_paragraph(title),
        instructions=prompt,
        tools=fields.names("tools"),
        denied_tools=fields.names("denied_tools") or (),
        read_only=bool(fields.flag("read_only")),
        provider=fields.text("provider"),
        model=fields.text("model"),
        temperature=fields.number("temperature"),
    )
    # This format's own loader takes the default for a priority that is a word.
    has_number = fields.integer("priority") is not None
    yield agent if has_number else agent.replace(priority=Agent.priority)


def _split_prompt(
    document: Document, before: list[Section], rest: list[Section]
) -> tuple[list[Section], str]:
    """Return the labels that follow the prompt, and the prompt with its own sections."""
    seen = set(map(_kind, before))
    labels, lines = [], list(rest[0].lines)
    for section in rest:
        lost_restrictions.warn_of_buried_headings(document, section)
    for section in rest[1:]:
        kind = _kind(section) if section.level <= max(rest[0].level, 2) else None
        # Below the prompt's heading, `## Examples` is a part of the prompt.
        is_new = kind not in (None, "examples", *seen)
        if is_new and section.level > rest[0].level:  # It may as well be a part of the prompt.
            lost_restrictions.warn_of_unread_section(document, section, kind)
            is_new = False
        # A list of tools amid prose is both a restriction and something that the model should read.
        if is_new and (section.is_list or ("tools" in str(kind) and section.items())):
            labels.append(section)
        elif is_new:
            lost_restrictions.warn_of_unread_section(document, section, kind)
        if not (is_new and section.is_list):
            lines += [*section.heading, *section.lines]
    return labels, "\n".join(lines).strip()


def _kind(section: Section) -> str | None:
    """Return what a section holds, allowing for a typo in its heading."""
    if section.key in _KINDS or section.level < 2:
        return _KINDS.get(section.key)
    from difflib import get_close_matches

    near = get_close_matches(section.key, _KINDS, 1, 0.8)
    # Two swapped letters are too much of so short a word for difflib.
    return _KINDS[near[0]] if near else "tags" if section.key in ("atgs", "tgas", "tasg") else None


def _fields(document: Document, sections: list[Section]) -> Fields:
    data: dict[str, Any] = {}
    for section in sections:
        for key, value, line in _entries(document, section):
            document.lines[(fold(key),)] = line
            if data.setdefault(key, value) != value:
                message = f"'{key}' is given twice, with different values."
                raise document.error(message, "Keep one of them.", line)
    return Fields(document, data)


def _entries(document: Document, section: Section) -> Iterator[tuple[str, Any, int]]:
    kind = _kind(section)
    if kind and section.key not in _KINDS:
        message = f"The heading '{section.title}' was read as '{kind}'."
        document.warn("repaired", message, "Correct its spelling.", section.line)
    if kind == _METADATA:
        for number, line in section.numbered():
            if setting := _SETTING.fullmatch(unbulleted(line)):
                yield setting[1].rstrip("_ ").lower(), setting[2].strip().strip("`| "), number
            elif "**" in line:
                message = "This line of the metadata has no colon."
                raise document.error(message, "Write '- **Key**: value'.", number)
    elif kind == "examples":
        yield kind, [item.strip('"') for item in section.items()], section.line
    elif kind:
        items = section.items() or _bare_list(section)
        if kind in ("tags", "denied_tools"):  # Elsewhere, a lost item widens no permission.
            lost_restrictions.warn_of_unread_names(document, section, items)
        yield kind, _names(items), section.line
    else:
        lost_restrictions.warn_of_unread_section(document, section, kind)


def _bare_list(section: Section) -> list[str]:
    """Return the lines that hold names without bullets, and are not sentences."""
    lines = (line.strip() for _, line in section.numbered())
    return [line for line in lines if re.fullmatch(r"[^\s(]\S*(?:[,;] +\S+)*", line)]


def _names(items: list[str]) -> list[str]:
    """Return the name that each item starts with."""
    names = (_REMARK.split(_EMPHASIS.sub(r"\2", item).lstrip(": "))[0].strip() for item in items)
    return [name for name in names if name.lower() not in ("", "none")]


def _first_paragraph(section: Section) -> str | None:
    lines = list(section.numbered())
    paragraph = [line for index, (n, line) in enumerate(lines) if n == lines[0][0] + index]
    return " ".join(line.strip().removeprefix("> ") for line in paragraph) or None
