"""Paints blocks for a terminal. All text goes in as `Text`, so none is read as rich's markup."""

from __future__ import annotations

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from callboard.names import printable
from callboard_renderers.blocks import Block, Diagram, Heading, Lines, Prose, Table

_TONES = {
    **dict.fromkeys(["failed", "error"], "red"),
    **dict.fromkeys(["waiting", "warning", "interrupted", "unavailable"], "yellow"),
    **dict.fromkeys(["skipped", "cancelled", "inactive", "shadowed", "disabled", "dim"], "dim"),
    **dict.fromkeys(["running", "note"], "cyan"),
    "succeeded": "green",
    "heading": "bold",
}


def paint(blocks: Iterable[Block], width: int) -> str:
    """Return the blocks with colour codes, unless `NO_COLOR` is set."""
    file = io.StringIO()
    console = Console(file=file, width=width, force_terminal=True, highlight=False)
    for index, block in enumerate(blocks):
        console.line(min(index, 1))
        console.print(_renderable(block, width))
    return file.getvalue()


def _renderable(block: Block, width: int) -> RenderableType:
    match block:
        case Heading(text, level):
            return Text(printable(text), style="bold underline" if level == 1 else "bold")
        case Prose(text, is_markdown=True):
            from rich.markdown import Markdown

            return Markdown(printable(text), hyperlinks=False)
        case Prose(text):
            return Text(printable(text))
        case Diagram(tree):
            return _renderable(tree, width)
        case Lines(lines):
            return Text("\n").join(
                Text(printable(t), _TONES.get(tone or "", "")) for t, tone in lines
            )
    return _wrapped_rows(block) if block.wraps else _one_line_rows(block, width)


def _cell(text: str, column: int) -> Text:
    return Text(printable(text), style=_TONES.get(text, "cyan" if column == 0 else ""))


def _wrapped_rows(block: Table) -> RichTable:
    table = RichTable(
        box=box.SIMPLE_HEAD, show_header=bool(block.headers), show_edge=False, pad_edge=False
    )
    for index in range(len(block.rows[0])):
        header = Text(printable(block.headers[index])) if block.headers else ""
        table.add_column(header, no_wrap=index == 0, overflow="fold")
    for row in block.rows:
        table.add_row(*map(_cell, row, range(len(row))))
    return table


def _one_line_rows(block: Table, width: int) -> Text:
    """Lay the table out by hand, as rich takes seconds over a thousand rows."""
    rows = [block.headers] * bool(block.headers) + [*block.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    text = Text(no_wrap=True, overflow="ellipsis")
    for row in rows:
        line = printable("  ".join(map(str.ljust, row, widths)).rstrip())
        line = line if len(line) <= width else f"{line[: width - 1]}…"
        text.append(line[: widths[0]], "bold" if row is block.headers else "cyan")
        text.append(f"{line[widths[0] :]}\n", "bold" if row is block.headers else None)
    text.rstrip()
    return text
