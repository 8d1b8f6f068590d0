"""The `text` renderer: plain for a pipe, and with rich for a terminal."""

from __future__ import annotations

from callboard import Report
from callboard.names import printable
from callboard_renderers.blocks import Block, Diagram, Heading, Lines, Prose
from callboard_renderers.pages import page


def render(report: Report) -> str:
    """Present any report."""
    if report.width:
        from callboard_renderers.terminal import paint

        return paint(page(report), report.width)
    return printable("\n\n".join(map(_plain, page(report))))


def _plain(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{text}\n{('=' if level == 1 else '-') * min(len(text), 80)}"
        case Prose(text):
            return text
        case Diagram(tree):
            return _plain(tree)
        case Lines(lines):
            return "\n".join(line for line, _ in lines)
    rows = [[header.upper() for header in block.headers]] * bool(block.headers) + [*block.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, [*widths[:-1], 0])).rstrip() for row in rows)
