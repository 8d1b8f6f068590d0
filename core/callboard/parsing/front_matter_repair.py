"""Repairs the mistakes that are particular to front matter, before it is parsed as YAML."""

from __future__ import annotations

import re

from callboard.errors import ValidationError
from callboard.names import fold
from callboard.parsing import lenient_yaml, strict_yaml
from callboard.parsing.document import Document
from callboard.parsing.strict_yaml import YamlSyntaxError
from callboard.parsing.typos import is_restriction_key

_AGENT_KEYS = (
    *("name", "description", "model", "temperature", "mcpservers", "handoffs"),
    *("capabilities", "languages", "priority"),
)
_DIALOGUE = frozenset({"user", "assistant", "context", "commentary", "http", "https"})

_ENTRY = re.compile(r"(?P<indent>\s*)(?P<key>[A-Za-z][\w-]*(?: [a-z]+)?)\s*[:\uff1a](?P<rest>.*)")
_PLAIN_DESCRIPTION = re.compile(r"description: [A-Za-z][A-Za-z0-9 ,.;'()/-]*\n*")
_TIGHT_ENTRY = re.compile(r"([A-Za-z][\w-]*)(?::(?!\s)| *= *)(\S.*)")


def repair(document: Document, written: list[str]) -> list[str]:
    """Return the repaired lines of a header. Line numbers are preserved."""
    lines = list(written)
    for index, line in enumerate(lines):
        if (entry := _TIGHT_ENTRY.fullmatch(line)) and _is_known(document, entry[1]):
            lines[index] = f"{entry[1]}: {entry[2]}"
            message = "A key was not followed by ': '."
            document.warn("repaired", message, "Write 'key: value'.", index + 1)
    for index, line in enumerate(lines):
        entry = _ENTRY.fullmatch(line)
        if entry and not entry["indent"] and fold(entry["key"]) == "description":
            _repair_description(document, lines, index, entry["rest"].strip())
            break
    return lines


def _is_known(document: Document, key: str) -> bool:
    return fold(key) in _AGENT_KEYS or is_restriction_key(key, document.vocabulary, typos=True)


def _repair_description(document: Document, lines: list[str], start: int, value: str) -> None:
    """Read a description that is not YAML as text, up to the next key."""
    end = _description_end(document, lines, start, indented_keys=False)
    if value[:1] in ("", "|", ">", '"', "'") and _is_text(lines[start:end]):
        return
    end = _description_end(document, lines, start, indented_keys=True)
    if end < len(lines) and lines[end][:1].isspace():
        message = "An indented key was read as a key of the header."
        document.warn("repaired", message, "Remove its indentation.", end + 1)
        lines[end] = lines[end].lstrip()
    if _is_text(lines[start:end]):
        return
    below = lines[start + 1 : end]
    if any(line.startswith("## ") for line in below):
        fix = "Close it with a '---' line above the prompt."
        raise document.error("The header runs on into the prompt.", fix, start + 1)
    kept = [line.strip() for line in below if not line.startswith("# ")]
    first = "" if re.fullmatch(r"[|>][-+]?", value) else value
    text = lenient_yaml.unquote("\n".join([first, *kept]).strip())
    lines[start:end] = [f"description: {lenient_yaml.quote(text)}"] + [""] * len(below)
    message = "The description is not valid YAML, and was read as text up to the next key."
    fix = "Write 'description: |' and indent it." if any(kept) else "Put it in quotes."
    document.warn("repaired", message, fix, start + 1)


def _description_end(
    document: Document, lines: list[str], start: int, *, indented_keys: bool
) -> int:
    last_closing = max((n for n, line in enumerate(lines) if "</example>" in line), default=-1)
    in_example = False
    for index, line in enumerate(lines[start:], start):
        entry = _ENTRY.fullmatch(line) if index > start and not in_example else None
        if entry and (indented_keys or not entry["indent"]):
            key = entry["key"]
            is_plain = key[0].islower() and " " not in key and key not in _DIALOGUE
            if _is_known(document, key) or (is_plain and not entry["indent"]):
                return index
        if "example>" in line:
            in_example = index < last_closing and line.rfind("<example>") > line.rfind("</example>")
    return len(lines)


def _is_text(lines: list[str]) -> bool:
    """Say whether these lines are valid YAML whose first key holds a scalar."""
    source = "\n".join(lines)
    if _PLAIN_DESCRIPTION.fullmatch(source):
        return True  # As most are, which spares parsing them twice.
    try:
        data = strict_yaml.parse(Document("", source), source)
    except (YamlSyntaxError, ValidationError):
        return False
    if not isinstance(data, dict) or isinstance(next(iter(data.values())), list | dict):
        return False
    return not any(fold(key) in _DIALOGUE for key in data)
