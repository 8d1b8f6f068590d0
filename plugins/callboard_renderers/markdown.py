"""The `markdown` renderer, and the document parts `output` and `diagram`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from callboard import Report
from callboard.names import printable
from callboard_renderers import mermaid
from callboard_renderers.blocks import Block, Code, Heading, Lines, Prose, json_blocks
from callboard_renderers.views import report_blocks
from callboard_support.markdown import code_block, escape, heading, prose, table


def render(report: Report) -> str:
    """Render any report."""
    return _write(report_blocks(report), report)


def render_output(report: Report) -> str:
    """Render only a run's output. A text of several lines is read as Markdown."""
    level = 2 if isinstance(output := report.data["output"], str) else 3
    blocks = (
        Prose(prose(each.text, level), is_markdown=True)
        if isinstance(each, Prose) and "\n" in each.text.strip()
        else each
        for each in json_blocks(output)
    )
    return _write(blocks, report)


def render_diagram(report: Report) -> str:
    """Render a run's graph as a document section."""
    return f"## Diagram\n\n{_diagram(report)}"


def _write(blocks: Iterable[Block], report: Report) -> str:
    return printable("\n\n".join(_block(block, report) for block in blocks))


def _block(block: Block, report: Report) -> str:
    match block:
        case Heading(text, level):
            return heading(escape(" ".join(text.split())), level)
        case Prose(text, is_markdown=True):
            return text
        case Prose(text):
            return code_block(text.strip("\n")) if "\n" in text.strip() else escape(text.strip())
        case Code(lines, language):
            return code_block(*(line for line, _ in lines), language=language)
        case Lines(is_graph=True):
            return _diagram(report)
        case Lines(lines):
            return "\n".join(_item(line) for line, _ in lines)
    if not block.headers:
        return "\n".join(f"- **{escape(label)}**: {escape(text)}" for label, text in block.rows)
    return table(map(escape, row) for row in [block.headers, *block.rows])


def _item(line: str) -> str:
    return f"{'  ' * line.startswith(' ')}- {escape(' '.join(line.split()))}"


def _diagram(report: Report) -> str:
    return code_block(mermaid.render(replace(report, explain=False)), language="mermaid")
