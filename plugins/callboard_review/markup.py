"""Markdown that also reads well as plain text, and in which analysed text stays text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from callboard.names import printable

_MARKUP = re.compile(r"[\\`*\[\]<>&~]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)])")
_QUOTED = re.compile(r"(?<!`)`++([^`]++)`++")


def code(text: str) -> str:
    """Return a code span, on one line."""
    text = _one_line(text) or " "  # An empty span would be an open one.
    ticks, space = _more_ticks_than(text, 1), " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}"


def prose(text: str) -> str:
    """Return a text on one line, with all its markup escaped but its code spans."""
    pieces = enumerate(_QUOTED.split(_one_line(text)))
    line = "".join(code(each) if n % 2 else _MARKUP.sub(r"\\\g<0>", each) for n, each in pieces)
    return _BLOCK_START.sub(r"\1\\\2", line)


def fenced(text: str, language: str) -> str:
    """Return a block that the text cannot close."""
    fence = _more_ticks_than(text, 3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def table(headers: Sequence[str], rows: Sequence[Sequence[str | int]]) -> str:
    """Return a table of Markdown cells, with even columns and numbers to the right."""
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in (headers, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    columns = list(zip(widths, (isinstance(cell, int) for cell in rows[0]), strict=True))
    cells.insert(1, [":".rjust(width, "-") if right else "-" * width for width, right in columns])

    def line(row: Sequence[str]) -> str:
        pairs = zip(row, columns, strict=True)
        return " | ".join(
            c.rjust(width) if right else c.ljust(width) for c, (width, right) in pairs
        )

    return "\n".join(f"| {line(row)} |" for row in cells)


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _more_ticks_than(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
