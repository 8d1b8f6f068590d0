"""The `markdown` renderer, and the parts `output` and `diagram`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from callboard import Report
from callboard.names import printable
from callboard_renderers import mermaid
from callboard_renderers.blocks import Block, Diagram, Heading, Lines, Prose, blocks_of
from callboard_renderers.pages import page

_MARKUP = re.compile(r"[\\`*\[\]<>|&~!]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|#$", re.MULTILINE)
_NUMBERED = re.compile(r"^(\d+)([.)](?!\S))")


def render(report: Report) -> str:
    """Present any report."""
    return _write(page(report), report)


def render_output(report: Report) -> str:
    """Present a run's output alone."""
    return _write(blocks_of(report.data["output"]), report)


def render_diagram(report: Report) -> str:
    """Present a run's graph as a section of a document."""
    return f"## Diagram\n\n{_fenced(mermaid.render(report), 'mermaid')}"


def _write(blocks: Iterable[Block], report: Report) -> str:
    return printable("\n\n".join(_block(block, report) for block in blocks))


def _block(block: Block, report: Report) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * min(level, 6)} {_escaped(' '.join(text.split()))}"
        case Prose(text, is_markdown=True):
            return text
        case Prose(text):
            return _fenced(text) if "\n" in text.strip() else _escaped(text.strip())
        case Diagram():
            return _fenced(mermaid.render(report), "mermaid")
        case Lines(lines):
            return "\n".join(_item(line) for line, _ in lines)
    if not block.headers:
        return "\n".join(f"- **{_escaped(label)}**: {_escaped(text)}" for label, text in block.rows)
    rule = "|" + " --- |" * len(block.headers)
    return "\n".join([_row(block.headers), rule, *map(_row, block.rows)])


def _item(line: str) -> str:
    return f"{'  ' * line.startswith(' ')}- {_escaped(' '.join(line.split()))}"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text)))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"
