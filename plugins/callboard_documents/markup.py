"""Writes JSON values as Markdown in which no text can add a link, an image or HTML."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from callboard.names import printable

# A code span is kept. That is safe because every other backtick and backslash is escaped.
_CODE = r"(?P<code>(?<!`)(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
_ACTIVE = r"[\\`<]|&(?=#?\w+;)|\](?=[(:])"
_IN_PROSE = re.compile(rf"{_CODE}|{_ACTIVE}|~(?=~~)|^[=-](?=[=-]*\s*$)")
_IN_A_LINE = re.compile(
    rf"{_CODE}|{_ACTIVE}|[*~]|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]|#$|^\[(?=[ xX]\])"
)
_NUMBERED = re.compile(r"^(\d+)([.)](?!\S))")
_FENCE = re.compile(r"(?P<indent> *)(?P<fence>`{3,}|~{3,}) *(?P<language>[\w#+-]*)[^`]*")
_HEADING = re.compile(r" {0,3}#{1,6} +(.*)")
_WIDEST_CELL = 240


def is_empty(value: Any) -> bool:
    """Say whether a value has nothing to show. Zero and false do."""
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def label(key: str) -> str:
    """Turn a key into words: `open_questions` is `Open questions`."""
    words = re.sub(r"[_\s]+", " ", key).strip() or key
    return line(words[:1].upper() + words[1:])


def line(value: Any) -> str:
    """Write a value on one line, as plain text but for its code spans."""
    if isinstance(value, list) and all(map(_is_scalar, value)):
        return ", ".join(map(line, value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _NUMBERED.sub(r"\1\\\2", _escaped(_IN_A_LINE, printable(" ".join(text.split()))))


def section(title: str, value: Any, level: int = 2) -> str:
    """Write a value under a heading, or nothing if it is empty."""
    return "" if is_empty(value) else joined(heading(title, level), block(value, level + 1))


def heading(title: str, level: int = 2) -> str:
    """Write a heading whose text is Markdown already."""
    return f"{'#' * min(level, 6)} {title}"


def joined(*blocks: str) -> str:
    """Put the blocks that are not empty one under another."""
    return "\n\n".join(filter(None, blocks))


def block(value: Any, level: int) -> str:
    """Lay out a value by its shape. Any headings within it are of this level."""
    if isinstance(value, dict):
        shown = {key: item for key, item in value.items() if not is_empty(item)}
        brief = [key for key, item in shown.items() if _is_brief(item) and _is_scalar(item)]
        pairs = "\n".join(f"- **{label(key)}**: {line(shown[key])}" for key in brief)
        return joined(pairs, *(section(label(k), shown[k], level) for k in shown if k not in brief))
    if not isinstance(value, list):
        return "\n".join(_prose(value, level)) if isinstance(value, str) else line(value)
    if all(isinstance(row, dict) and row and all(map(_is_brief, row.values())) for row in value):
        return table(value)
    if all(_is_scalar(item) and "\n" not in str(item).strip() for item in value):
        return "\n".join(f"- {line(item)}" for item in value)
    return joined(*(section(str(number), item, level) for number, item in enumerate(value, 1)))


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Lay out rows by their keys, less the columns that are empty throughout."""
    keys = [*dict.fromkeys(key for row in rows for key in row)]
    keys = [key for key in keys if not all(is_empty(row.get(key)) for row in rows)]
    body = [["" if is_empty(row.get(key)) else line(row[key]) for key in keys] for row in rows]
    lines = [[*map(label, keys)], ["---"] * len(keys), *body] if keys else []
    return "\n".join(f"| {' | '.join(map(_cell, cells))} |" for cells in lines)


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


def _prose(text: str, level: int) -> Iterator[str]:
    """Keep an agent's lists, emphasis and code, and bring its headings down to `level`."""
    lines = iter(printable(text).strip("\n").rstrip().split("\n"))
    for each in lines:
        if opening := _FENCE.fullmatch(each):
            yield _code(opening, lines)
        elif title := _HEADING.fullmatch(each):
            yield heading(_escaped(_IN_PROSE, title[1]), level)
        else:
            yield _escaped(_IN_PROSE, each)


def _code(opening: re.Match[str], lines: Iterator[str]) -> str:
    """Read a fenced block to its end, and fence it anew, so that it is sure to be closed."""
    code = ""
    for each in lines:
        if each.strip().startswith(opening["fence"]) and not each.strip(f" {opening['fence']}"):
            break
        code += f"{each.removeprefix(opening['indent'])}\n"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", code))])
    return f"{fence}{opening['language']}\n{code}{fence}"


def _escaped(active: re.Pattern[str], text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        if found["code"] and "|" not in found[0]:  # In a table, a bar would end the span early.
            return found[0]
        return re.sub(r"[\\`<\]]|\A.", r"\\\g<0>", found[0])

    return active.sub(escape, text)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _is_brief(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_scalar(item) and _is_brief(item) for item in value)
    return _is_scalar(value) and "\n" not in str(value).strip() and len(str(value)) <= _WIDEST_CELL
