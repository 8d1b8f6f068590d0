"""Writes Markdown in which untrusted text cannot add a link, an image or HTML."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from callboard.names import printable

# Keeping a code span is safe because every other backtick and backslash is escaped.
_CODE_SPAN = r"(?P<code>(?<!`)(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
_LINK_OR_HTML = r"[\\`<]|&(?=#?\w+;)|\](?=[(:])"
_EMPHASIS = r"[*~]|(?<![^\W_])_|_(?![^\W_])"
_LIST_NUMBER = r"\A\d+[.)](?!\S)"
_FENCE = re.compile(r"(?P<indent> *)(?P<fence>`{3,}|~{3,}) *(?P<language>[\w#+-]*)[^`]*")
_HEADING = re.compile(r" {0,3}#{1,6} +(.*)")

PLAIN = re.compile(rf"(?m)[\\`\[\]<>|&!]|{_EMPHASIS}|{_LIST_NUMBER}|^[#+=-]|#$")
"""Escapes all markup, code spans included."""
MESSAGE = re.compile(
    rf"(?<!`)`++(?P<quoted>[^`]++)`++|[\\`\[\]<>&]|{_EMPHASIS}|^\d*[#+=-]|^\d+[.)]"
)
"""For a tool's message: turns what it quotes in backticks, balanced or not, into a code span."""
INLINE = re.compile(
    rf"{_CODE_SPAN}|{_LINK_OR_HTML}|{_EMPHASIS}|{_LIST_NUMBER}|^[#>+=-]|#$|^\[(?=[ xX]\])"
)
"""For one line of a document: keeps code spans, and punctuation that has no effect."""
PROSE = re.compile(rf"{_CODE_SPAN}|{_LINK_OR_HTML}|~(?=~~)|^[=-](?=[=-]*\s*$)")
"""For a line of an agent's own Markdown: also keeps lists and emphasis."""


def escape(text: str, markup: re.Pattern[str] = PLAIN) -> str:
    """Escape control characters and `markup`: `PLAIN`, `MESSAGE`, `INLINE` or `PROSE`."""
    return markup.sub(_escape_match, printable(text))


def escape_message(text: str) -> str:
    """Put a tool's message on one line, and escape it."""
    return escape(_one_line(text), MESSAGE)


def code_span(text: str) -> str:
    """Return a code span on one line."""
    text = _one_line(text) or " "  # Two adjacent backticks would open a span, not form one.
    ticks, padding = _delimiter(text, 1), " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}"


def code_block(*lines: str, language: str = "") -> str:
    """Return a fenced block that its content cannot close."""
    fence = _delimiter("\n".join(lines), 3)
    return "\n".join([fence + language, *map(printable, lines), fence])


def heading(title: str, level: int = 2) -> str:
    """Return a heading. The title must be escaped already."""
    return f"{'#' * min(level, 6)} {title}"


def table(rows: Iterable[Iterable[str]]) -> str:
    """Return a table whose first row is the header. Cells, and `|` in them, must be escaped."""
    header, *body = map(list, rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def prose(text: str, level: int = 2) -> str:
    """Keep an agent's lists, emphasis and code, and demote its headings to `level`."""
    return "\n".join(_prose_lines(text, level))


def _prose_lines(text: str, level: int) -> Iterator[str]:
    lines = iter(printable(text).strip("\n").rstrip().split("\n"))
    for each in lines:
        if opening := _FENCE.fullmatch(each):
            yield _refence(opening, lines)
        elif title := _HEADING.fullmatch(each):
            yield heading(escape(title[1], PROSE), level)
        else:
            yield escape(each, PROSE)


def _refence(opening: re.Match[str], lines: Iterator[str]) -> str:
    """Consume a fenced block and fence it again, in case it was never closed."""
    code = []
    for each in lines:
        if each.strip().startswith(opening["fence"]) and not each.strip(f" {opening['fence']}"):
            break
        code.append(each.removeprefix(opening["indent"]))
    return code_block(*code, language=opening["language"])


def _escape_match(match: re.Match[str]) -> str:
    text = match[0]
    if match.lastgroup == "quoted":
        return code_span(match["quoted"])
    if match.lastgroup == "code":
        # In a table, `|` ends the cell even inside a span, which would expose the rest.
        return re.sub(r"[\\`<\]]", r"\\\g<0>", text) if "|" in text else text
    return f"{text[:-1]}\\{text[-1]}"  # Only digits can come before the last character.


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _delimiter(text: str, minimum: int) -> str:
    """Return more backticks than any run of them in the text."""
    return "`" * max([minimum, *(len(run) + 1 for run in re.findall("`+", text))])
