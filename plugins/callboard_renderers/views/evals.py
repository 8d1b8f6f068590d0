"""The view of `callboard eval`: a row for each case, then each failure, then the totals."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from callboard import Report
from callboard_renderers.blocks import Block, Code, Heading, Prose, Table, cell, truncate
from callboard_renderers.views.usage import dollars

_DEFAULT_WIDTH = 80
_TARGET_CHARS = 22
_MIN_NAME_CHARS = 12


def evals(report: Report) -> Iterator[Block]:
    """Show what passed, and why the rest failed."""
    cases, width = report.data["cases"], report.width or _DEFAULT_WIDTH
    if cases:
        yield _table(cases, width)
    for case in cases:
        if not case["passed"]:
            yield Heading(case["name"])
            yield Code([*_failure(case, width)])
    yield Prose(textwrap.fill(_totals(report.data), width))


def _table(cases: list[Mapping[str, Any]], width: int) -> Table:
    is_repeated = any(len(case["runs"]) > 1 for case in cases)
    rest = Table.from_rows(
        {
            "of": truncate((case["agent"] or case["workflow"]).rpartition(":")[2], _TARGET_CHARS),
            "result": "passed" if case["passed"] else "failed",
            "rate": _rate(case) if is_repeated else None,
            "cost": dollars(case["cost"]),
            "time": f"{case['seconds']:.1f} s",
        }
        for case in cases
    )
    gaps = len(rest.headers) + 2  # A terminal's are one wider than those that `aligned` makes.
    room = max(width - max(map(len, rest.aligned()[0])) - gaps, _MIN_NAME_CHARS)
    rows = [[truncate(c["name"], room), *row] for c, row in zip(cases, rest.rows, strict=True)]
    return Table(["case", *rest.headers], rows)


def _rate(case: Mapping[str, Any]) -> str:
    passes = sum(run["passed"] for run in case["runs"])
    return f"{passes}/{len(case['runs'])} {100 * passes // len(case['runs'])}%"


def _failure(case: Mapping[str, Any], width: int) -> Iterator[tuple[str, str | None]]:
    yield f"{case['file']}:{case['line']}" if case["line"] else case["file"], "dim"
    for failure in case["failures"]:
        first, *details = f"{failure['assertion']}: {failure['message']}".split("\n")
        yield from ((line, "failed") for line in _wrapped(first, "", width))
        yield from ((line, None) for each in details for line in _wrapped(each, "  ", width))
    if case["output"] is not None:
        output = f"output: {truncate(cell(case['output']), 3 * width)}"
        yield from ((line, None) for line in _wrapped(output, "", width))
    if case["transcript"]:
        yield f"transcript: {case['transcript']}", None


def _wrapped(text: str, indent: str, width: int) -> list[str]:
    return textwrap.wrap(
        text, width, initial_indent=indent, subsequent_indent="  ", break_on_hyphens=False
    )


def _totals(data: Mapping[str, Any]) -> str:
    unchanged = f", {data['unchanged']:,} unchanged and not run" * bool(data["unchanged"])
    counts = f"{data['passed']:,} passed, {data['failed']:,} failed{unchanged}."
    if data["replayed"]:
        return f"{counts} The replies and their costs come from recordings."
    if not data["total"]:
        return counts
    has_judges = any(run["judge_run_ids"] for case in data["cases"] for run in case["runs"])
    return f"{counts} Cost{', with the judge' * has_judges}: {dollars(data['cost'])}."
