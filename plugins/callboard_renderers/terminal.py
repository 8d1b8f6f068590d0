"""Renders blocks with rich. Strings are wrapped in `Text`, so none is parsed as markup."""

from __future__ import annotations

import io
from collections.abc import Iterable

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from callboard.names import printable
from callboard_renderers.blocks import Block, Code, Heading, Lines, Prose, Table

_MIN_REST_WIDTH = 20
_STYLES = {
    **dict.fromkeys(["failed", "error", "removed"], "red"),
    **dict.fromkeys(["waiting", "warning", "interrupted", "unavailable"], "yellow"),
    **dict.fromkeys(["skipped", "cancelled", "inactive", "shadowed", "disabled", "dim"], "dim"),
    **dict.fromkeys(["running", "note"], "cyan"),
    **dict.fromkeys(["succeeded", "passed", "added"], "green"),
    "heading": "bold",
}


def render_blocks(blocks: Iterable[Block], width: int) -> str:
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
        case Lines(lines) | Code(lines):
            styled = (Text(printable(line), _STYLES.get(style or "", "")) for line, style in lines)
            return Text("\n").join(styled)
    return _wrapped_table(block) if block.wraps else _truncated_table(block, width)


def _cell(text: str, column: int) -> Text:
    return Text(printable(text), style=_STYLES.get(text, "cyan" if column == 0 else ""))


def _wrapped_table(block: Table) -> RichTable:
    table = RichTable(
        box=box.SIMPLE_HEAD, show_header=bool(block.headers), show_edge=False, pad_edge=False
    )
    for index in range(len(block.rows[0])):
        header = Text(printable(block.headers[index])) if block.headers else ""
        table.add_column(header, no_wrap=index == 0, overflow="fold")
    for row in block.rows:
        table.add_row(*map(_cell, row, range(len(row))))
    return table


def _truncated_table(block: Table, width: int) -> Text:
    """Lay the table out directly, because rich takes seconds for a thousand rows.

    The first cell is never cut, as people copy it. A long one takes room from its own row only.
    """
    rows = [[*map(printable, row)] for row in [block.headers] * bool(block.headers) + [*block.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    if widths[0] > width * 2 // 5:
        lengths = sorted(cell_len(row[0]) for row in rows)
        widths[0] = min(lengths[len(lengths) * 9 // 10], width // 2)
    text = Text(overflow="fold")
    for index, (first, *others) in enumerate(rows):
        is_header = bool(block.headers) and index == 0
        rest = "  ".join(map(set_cell_size, others, widths[1:])).rstrip()
        gap = max(widths[0] - cell_len(first), 0) + 2
        room = width - cell_len(first) - gap
        text.append(first, "bold" if is_header else "cyan")
        if room < min(cell_len(rest), _MIN_REST_WIDTH):
            text.append("\n")
            gap, room = widths[0] + 2, width - widths[0] - 2
        text.append(f"{' ' * gap}{_shorten(rest, room)}".rstrip() + "\n", "bold" * is_header)
    text.rstrip()
    return text


def _shorten(line: str, width: int) -> str:
    return line if cell_len(line) <= width else f"{set_cell_size(line, width - 1).rstrip()}…"
