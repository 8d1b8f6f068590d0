"""The Markdown that the parts of a report share. Text from code or a reviewer stays text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from callboard_review.results import Finding, Function, Growth, Undocumented
from callboard_support.markdown import MESSAGE, code_span, escape

MAX_ROWS = 10
_MAX_LOCATIONS = 4
_MAX_MESSAGE_CHARS = 180
# GitHub makes mentions, references and links of these, even escaped, but not in a code span.
_QUOTED_OR_LINKED = re.compile(
    r"(?<!`)`++([^`]++)`++|(@[\w/-]+|(?:#|\bGH-)\d+|(?:https?://|www\.)[^\s`]+)", re.IGNORECASE
)


def prose(text: str, limit: int | None = None) -> str:
    """Return text as one line of Markdown that notifies nobody and links nowhere."""
    text = " ".join(text.split())
    if limit and len(text) > limit:
        text = f"{text[:limit].rstrip()} …"
    result, position = "", 0
    for match in _QUOTED_OR_LINKED.finditer(text):
        result += escape(text[position : match.start()], MESSAGE)
        result += " " * result.endswith("`") + code_span(match[1] or match[2])
        position = match.end()
    return result + escape(text[position:], MESSAGE)


def describe(finding: Finding, limit: int = _MAX_MESSAGE_CHARS) -> str:
    """Return a finding's message as Markdown, shortened because it may quote a lot of code."""
    return prose(finding.message.strip().rstrip("."), limit)


def location(item: Finding | Function | Growth | Undocumented) -> str:
    """Return `file:line` as a code span."""
    return code_span(f"{item.file}:{item.line}")


def counts(findings: Sequence[Finding]) -> str:
    """Count findings by severity, and separately those that a comment accepts."""
    counted = Counter(each.severity for each in findings if not each.accepted)
    tally = ", ".join(f"{count:,} {severity}" for severity, count in counted.items())
    accepted = len(findings) - counted.total()
    return (tally or "nothing found") + f" ({accepted:,} accepted by a comment)" * bool(accepted)


def undocumented(title: str, names: Iterable[Undocumented]) -> Iterator[str]:
    """Yield a section that lists undocumented names."""
    rows = [(location(each), code_span(each.name), prose(each.kind)) for each in names]
    yield from section(title, ("Where", "Name", "Kind"), rows)


def section(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[str | int]]
) -> Iterator[str]:
    """Yield a heading and a table of the first rows, or nothing if there are none."""
    if rows:
        yield f"## {title}" + f" ({MAX_ROWS} of {len(rows):,})" * (len(rows) > MAX_ROWS)
        yield _aligned_table(headers, rows[:MAX_ROWS])


def _aligned_table(headers: Sequence[str], rows: Sequence[Sequence[str | int]]) -> str:
    """Pad the columns, numbers to the right, so that the table also reads well as plain text."""
    columns = []
    for column in zip(headers, *rows, strict=True):
        cells = [str(cell).replace("|", "\\|") for cell in column]
        width, is_number = max(3, *map(len, cells)), isinstance(column[1], int)
        cells.insert(1, (":" * is_number).rjust(width, "-"))
        columns.append([cell.rjust(width) if is_number else cell.ljust(width) for cell in cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def first(items: Sequence[str], limit: int = _MAX_LOCATIONS) -> str:
    """Join the first `limit` items, and count the rest."""
    return ", ".join(items[:limit]) + f" and {len(items) - limit:,} more" * (len(items) > limit)


def plural(number: int, noun: str) -> str:
    """Return a number with its noun."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
