"""Converts JSON values to Markdown: sections, lists, tables and escaped prose."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from callboard_support.markdown import INLINE, escape, heading, prose, table

_MAX_CELL = 240


def is_empty(value: Any) -> bool:
    """Return whether a value has nothing to show. Zero and false are not empty."""
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def label(key: str) -> str:
    """Turn a key into words: `open_questions` is `Open questions`."""
    words = re.sub(r"[_\s]+", " ", key).strip() or key
    return inline(words[:1].upper() + words[1:])


def inline(value: Any) -> str:
    """Format a value on one line, escaping all markup except code spans."""
    if isinstance(value, list) and all(map(_is_scalar, value)):
        return ", ".join(map(inline, value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return escape(" ".join(text.split()), INLINE)


def section(title: str, value: Any, level: int = 2) -> str:
    """Write a value under a heading, or nothing if it is empty."""
    return "" if is_empty(value) else join_blocks(heading(title, level), _block(value, level + 1))


def join_blocks(*blocks: str) -> str:
    """Join the non-empty blocks with blank lines."""
    return "\n\n".join(filter(None, blocks))


def _block(value: Any, level: int) -> str:
    """Format a value according to its shape, with headings at `level`."""
    if isinstance(value, dict):
        shown = {key: item for key, item in value.items() if not is_empty(item)}
        short = [key for key, item in shown.items() if _is_short(item) and _is_scalar(item)]
        pairs = "\n".join(f"- **{label(key)}**: {inline(shown[key])}" for key in short)
        sections = (section(label(key), shown[key], level) for key in shown if key not in short)
        return join_blocks(pairs, *sections)
    if not isinstance(value, list):
        return prose(value, level) if isinstance(value, str) else inline(value)
    if all(isinstance(row, dict) and row and all(map(_is_short, row.values())) for row in value):
        return _table(value)
    if all(_is_scalar(item) and "\n" not in str(item).strip() for item in value):
        return "\n".join(f"- {inline(item)}" for item in value)
    return join_blocks(*(section(str(number), item, level) for number, item in enumerate(value, 1)))


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Format a table with a column for each key, omitting empty columns."""
    keys = [*dict.fromkeys(key for row in rows for key in row)]
    keys = [key for key in keys if not all(is_empty(row.get(key)) for row in rows)]
    body = [["" if is_empty(row.get(key)) else inline(row[key]) for key in keys] for row in rows]
    cells = ([cell.replace("|", r"\|") for cell in row] for row in [map(label, keys), *body])
    return table(cells) if keys else ""


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _is_short(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_scalar(item) and _is_short(item) for item in value)
    return _is_scalar(value) and "\n" not in str(value).strip() and len(str(value)) <= _MAX_CELL
