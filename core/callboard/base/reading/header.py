"""The YAML header of a Markdown file."""

from __future__ import annotations

import re
from typing import NamedTuple

from callboard.base.errors import ValidationError
from callboard.base.names import fold
from callboard.base.reading import lenient_yaml, strict_yaml
from callboard.base.reading.document import Document
from callboard.base.reading.strict_yaml import YamlSyntaxError

_FENCE = r"[ \t]{0,3}(?P<fence>-{3,}|--|[\u2013\u2014][-\u2013\u2014]*)[^\S\n]*(?:yaml)?$"
_OPENING = re.compile(
    rf"(?:\s|<!--(?:(?!-->).)*+-->|(?P<hash>^#[^\n]*\n))*+{_FENCE}", re.DOTALL | re.MULTILINE
)
_UNFENCED = re.compile(r"\s*(?P<hash>)(?P<fence>)(?=(?:name|description) *:)", re.IGNORECASE)
_CLOSING = re.compile(r"^(?:-{3,}|--|[\u2013\u2014][-\u2013\u2014]*|\.\.\.)[^\S\n]*$", re.MULTILINE)
_INDENTED_CLOSING = re.compile(r"^ {1,3}-{3,}[^\S\n]*$", re.MULTILINE)
_KEY = re.compile(r"(?P<indent>\s*)(?P<key>[A-Za-z][\w-]*)\s*[:\uff1a](?P<rest>.*)")
_LOOSE_KEY = re.compile(
    r"""^([^\S\n]*+)(?:- |{ *)?["']?([\w-]++)["']?\s*[:=\uff1a]""", re.MULTILINE
)
_AGENT_KEY = re.compile(r"^\W*(?:name|description)\W*[:=\uff1a]", re.IGNORECASE | re.MULTILINE)

# A description never swallows one of these, for a limit could be lost with it.
_KNOWN_KEYS = frozenset(
    """name description tools allowedtools disallowedtools deniedtools permission permissions
    permissionmode readonly mode model temperature mcpservers agents handoffs userinvocable
    disablemodelinvocation hidden disable disabled capabilities languages tags priority
    visibility status""".split()  # noqa: SIM905 - a word list reads best as words
)
_DIALOGUE = frozenset({"user", "assistant", "context", "commentary", "http", "https"})


class _Header(NamedTuple):
    text: str
    line: int
    fences: tuple[str, str | None]
    body: str


def split(document: Document) -> str:
    """Parse the header into `document.data`, which stays None without one. Return the body."""
    header = _find(document.text)
    if header is None:
        return document.text
    if header.fences[1] is None:
        raise document.error("The header never ends.", "Close it with a '---' line.", header.line)
    if set(header.fences) - {"---", "..."}:
        message = "The header does not stand between two lines of '---'."
        document.warn("repaired", message, "Use exactly three hyphens for each.", header.line)
    lines = ("\n" * (header.line - 1) + header.text).split("\n")
    _repair_descriptions(document, lines)
    data = lenient_yaml.parse(document, "\n".join(lines))
    if isinstance(data, str):
        raise document.error("The header holds no keys.", "Write 'key: value' lines.", header.line)
    document.data = {} if data is None else data
    return header.body


def keys_of(text: str) -> frozenset[str] | None:
    """Return a header's top-level keys in lower case, however broken; None without one."""
    header = _find(text)
    if header is None:
        return None
    found = _LOOSE_KEY.findall(header.text)
    margin = len(found[0][0]) if found else 0
    return frozenset(key.lower() for indent, key in found if len(indent) <= margin)


def _find(text: str) -> _Header | None:
    opening = _OPENING.match(text) or _UNFENCED.match(text)
    if not opening:
        return None
    start = opening.end()
    closing = _CLOSING.search(text, start) or _INDENTED_CLOSING.search(text, start)
    header = text[start : closing.start() if closing else None]
    if not _is_header(header, after_heading=bool(opening["hash"])):
        return None
    if not opening["fence"] and (not closing or "\n\n" in header.strip()):
        return None
    fences = opening["fence"], closing[0].strip() if closing else None
    line = text.count("\n", 0, start) + 1
    return _Header(header, line, fences, text[closing.end() :] if closing else "")


def _is_header(text: str, *, after_heading: bool) -> bool:
    """Tell a header from prose that follows a horizontal rule."""
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    if after_heading:
        return bool(lines and _AGENT_KEY.match(lines[0]) and "**" not in lines[0])
    return not lines or bool(re.match(r"[\s{\"'-]*[\w-]+[\"']?\s*[:=\uff1a]", lines[0]))


def _repair_descriptions(document: Document, lines: list[str]) -> None:
    """Read a description that is not YAML as text, up to the next key."""
    for start, line in enumerate(lines):
        entry = _KEY.fullmatch(line)
        if not entry or entry["indent"] or fold(entry["key"]) != "description":
            continue
        value = entry["rest"].strip()
        end = _description_end(lines, start, is_block=value[:1] in ("", "|", ">", '"', "'"))
        below = lines[start + 1 : end]
        if _is_text(lines[start:end]) or not any(each.strip() for each in below):
            if end < len(lines) and lines[end][:1].isspace():
                message = "An indented key was read as a key of the header."
                document.warn("repaired", message, "Remove its indentation.", end + 1)
                lines[end] = lines[end].lstrip()
            continue
        value = "" if re.fullmatch(r"[|>][-+]?", value) else value
        text = lenient_yaml.unquote("\n".join([value, *map(str.strip, below)]).strip())
        lines[start:end] = [f"{entry['key']}: {lenient_yaml.quote(text)}"] + [""] * len(below)
        lines[end : end + 1] = [each.lstrip() for each in lines[end : end + 1]]
        message = "The description is not valid YAML, and was read as text up to the next key."
        document.warn("repaired", message, "Write 'description: |' and indent it.", start + 1)


def _description_end(lines: list[str], start: int, *, is_block: bool) -> int:
    in_example = False
    for index in range(start, len(lines)):
        line = lines[index]
        if index > start and (entry := _KEY.fullmatch(line)):
            key, known = entry["key"], fold(entry["key"]) in _KNOWN_KEYS
            if entry["indent"]:
                if known and not is_block and not in_example:
                    return index
            elif known or (key[0].islower() and key not in _DIALOGUE and not in_example):
                return index
        if "example>" in line:
            in_example = line.rfind("<example>") > line.rfind("</example>")
    return len(lines)


def _is_text(lines: list[str]) -> bool:
    """Say whether YAML reads these lines as one key with a text, and perhaps further keys."""
    source = "\n".join(lines)
    try:
        data = strict_yaml.parse(Document("", source), source)
    except (YamlSyntaxError, ValidationError):
        return False
    return isinstance(data, dict) and not any(fold(key) in _DIALOGUE for key in data)
