"""What a page is made of, before it becomes plain text, colour or Markdown."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_WIDEST_CELL = 160


@dataclass(frozen=True)
class Heading:
    """A title. Level 1 is the highest."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Lines:
    """Lines to keep as they are, each with an optional tone: a status or a diagnostic's level."""

    lines: Sequence[tuple[str, str | None]]


@dataclass(frozen=True)
class Prose:
    """Text from an agent or a file. With `is_markdown`, it is a document that a renderer made."""

    text: str
    is_markdown: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of cells. Without `headers`, the first column labels the second."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    wraps: bool = True
    """Whether a row may take several lines of a terminal, rather than be cut at its edge."""

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Any]], *, wraps: bool = True) -> Table:
        """Lay out rows by their keys, less the columns that are empty throughout."""
        cells = [{key: cell(value) for key, value in row.items()} for row in rows]
        headers = list(dict.fromkeys(key for row in cells for key in row))
        headers = [key for key in headers if any(row.get(key) for row in cells)]
        return cls(headers, [[row.get(key, "") for key in headers] for row in cells], wraps)

    @classmethod
    def of_pairs(cls, pairs: Mapping[str, Any]) -> Table:
        """Lay out labelled values, less the empty ones."""
        return cls((), [[label, text] for label, value in pairs.items() if (text := cell(value))])


@dataclass(frozen=True)
class Diagram:
    """The report's graph, as a tree of lines or, where that can be drawn, as Mermaid."""

    tree: Lines


Block = Heading | Lines | Prose | Table | Diagram


def cell(value: Any) -> str:
    """Write a value on one line."""
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(cell, value))
    if isinstance(value, str):
        return " ".join(value.split())
    return "" if value is None or value == {} else json.dumps(value, ensure_ascii=False)


def clipped(text: str | None, most: int) -> str:
    """Cut a text to one line of at most `most` characters."""
    line = cell(text and text[: 4 * most])
    return line if len(line) <= most else f"{line[: most - 3].rstrip()}..."


def short_path(path: str | None) -> str | None:
    """Leave the working folder out of a path."""
    return path and path.removeprefix(os.getcwd() + os.sep)


def blocks_of(value: Any, level: int = 2) -> Iterator[Block]:
    """Lay out any JSON value: mappings as sections, and lists of flat mappings as tables."""
    if isinstance(value, dict) and value:
        if short := {key: item for key, item in value.items() if _fits_a_cell(item)}:
            yield Table((), [[key, cell(item) or json.dumps(item)] for key, item in short.items()])
        for key, item in value.items():
            if key not in short:
                yield Heading(key, level)
                yield from blocks_of(item, level + 1)
    elif not isinstance(value, list) or not value:
        yield Prose(value if isinstance(value, str) else json.dumps(value))
    elif all(isinstance(row, dict) and all(map(_fits_a_cell, row.values())) for row in value):
        yield Table.of(value)
    elif all(map(_fits_a_cell, value)):
        yield Lines([(cell(item) or json.dumps(item), None) for item in value])
    else:
        for number, item in enumerate(value, 1):
            yield Heading(str(number), level)
            yield from blocks_of(item, level + 1)


def _fits_a_cell(value: Any) -> bool:
    if isinstance(value, dict):
        return not value
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return False
    items = value if isinstance(value, list) else [value]
    has_lines = any(isinstance(item, str) and "\n" in item.strip() for item in items)
    return not has_lines and len(cell(value)) <= _WIDEST_CELL
