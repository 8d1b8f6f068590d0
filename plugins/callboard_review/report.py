"""The `review-report` renderer: a summary, what to do first, and then the evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pydantic

from callboard import Report
from callboard_review.advice import advise, by_rule, gist, lint_of
from callboard_review.markup import code, prose, table
from callboard_review.results import Documentation, Finding, Quality, Security
from callboard_review.source import is_test

_MOST_ROWS = 10
_MOST_PLACES = 4


@dataclass(frozen=True)
class _Review:
    """The result of the workflow."""

    quality: Quality
    security: Security
    documentation: Documentation


def render(report: Report) -> str:
    """Present a run of `code-review`, or of any workflow with the same result."""
    try:
        review = pydantic.TypeAdapter(_Review).validate_python(report.data["output"])
    except pydantic.ValidationError:
        return report.render("output" if report.data["status"] == "succeeded" else "markdown")
    given = report.data["input"]
    path = given.get("path") if isinstance(given, dict) else None
    blocks = [
        f"# Code review of {code(str(path))}" if path else "# Code review",
        *_summary(review),
        *_advice(review),
        *_hotspots(review.quality),
        *_findings("Lint", lint_of(review.quality)),
        *_findings("Security", review.security.findings),
        *_undocumented(review.documentation),
        *_skipped(review),
        "`--format json` gives every finding, and the API reference.",
    ]
    return "\n\n".join(blocks)


def _summary(review: _Review) -> Iterator[str]:
    quality, security, documentation = review.quality, review.security, review.documentation
    if quality.score is None:
        yield "There is no code here that can be scored."
        return
    size = [(quality.files, "file"), (quality.lines, "line"), (quality.functions, "function")]
    yield f"**Score: {quality.score}/100** for {', '.join(_count(*each) for each in size)}."

    lost = [
        f"{points:g} to {prose(cause)}" for cause, points in quality.points_lost.items() if points
    ]
    named = f"{documentation.coverage}% of {_count(documentation.public_names, 'public name')}"
    lines = {
        "Points lost": ", ".join(lost) or "none",
        "Lint": _tally(lint_of(quality)) if security.files else None,
        "Security": _tally(security.findings) if security.files else "no Python file was scanned",
        "Docstrings": named if documentation.public_names else None,
        "Not fully analysed": (many := len(_skips(review))) and _count(many, "path"),
    }
    yield "\n".join(f"- {label}: {text}" for label, text in lines.items() if text)


def _tally(findings: Sequence[Finding]) -> str:
    counts = Counter(each.severity for each in findings if not each.accepted)
    tally = ", ".join(f"{count:,} {severity}" for severity, count in counts.items())
    accepted = len(findings) - counts.total()
    return (tally or "nothing found") + f" ({accepted:,} accepted by a comment)" * bool(accepted)


def _advice(review: _Review) -> Iterator[str]:
    if advice := advise(review.quality, review.security, review.documentation):
        yield "## Do these first"
        yield "\n".join(
            f"{number}. {_place(each.file, each.line)}: {each.problem}\n   {each.remedy}".rstrip()
            for number, each in enumerate(advice, 1)
        )


def _hotspots(quality: Quality) -> Iterator[str]:
    rows: list[Sequence[str | int]] = [
        (_place(each.file, each.line), code(each.name), each.complexity, each.lines)
        for each in sorted(quality.hotspots, key=lambda each: is_test(each.file))
    ]
    yield from _section("Hardest functions", ("Where", "Function", "Complexity", "Lines"), rows)


def _findings(title: str, findings: Sequence[Finding]) -> Iterator[str]:
    """Give each rule one item, so that a common small thing cannot bury a rare grave one."""
    groups = by_rule(each for each in findings if not each.accepted or each.severity == "high")
    if groups:
        yield f"## {title}"
        yield "\n".join(map(_item, groups))


def _item(group: Sequence[Finding]) -> str:
    first = group[0]
    alike = "" if all(each.message == first.message for each in group) else ", and the like"
    places = (_place(each.file, each.line) + " (accepted)" * each.accepted for each in group)
    lines = [
        f"- {prose(first.rule)} ({first.severity}): {gist(first)}{alike}.",
        first.fix and prose(first.fix),
        f"At {_some([*dict.fromkeys(places)])}.",
    ]
    return "\n  ".join(filter(None, lines))


def _undocumented(documentation: Documentation) -> Iterator[str]:
    rows: list[Sequence[str | int]] = [
        (_place(each.file, each.line), code(each.name), prose(each.kind))
        for each in documentation.undocumented
    ]
    yield from _section("Undocumented public names", ("Where", "Name", "Kind"), rows)


def _skipped(review: _Review) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for file, parts_by_reason in _skips(review).items():
        for reason, parts in parts_by_reason.items():
            which = "" if len(parts) == len(vars(review)) else f" (for {' and '.join(parts)})"
            groups.setdefault(prose(reason) + which, []).append(code(file))
    if groups:
        yield "## Not analysed"
        yield "\n".join(f"- {why}: {_some(files, _MOST_ROWS)}" for why, files in groups.items())


def _skips(review: _Review) -> dict[str, dict[str, list[str]]]:
    """Return the parts of the review that skipped a file, by file and by reason."""
    skips: dict[str, dict[str, list[str]]] = {}
    for part, result in vars(review).items():
        for each in result.skipped:
            skips.setdefault(each.file, {}).setdefault(each.reason, []).append(part)
    return skips


def _section(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[str | int]]
) -> Iterator[str]:
    if rows:
        yield f"## {title}" + f" ({_MOST_ROWS} of {len(rows):,})" * (len(rows) > _MOST_ROWS)
        yield table(headers, rows[:_MOST_ROWS])


def _some(items: Sequence[str], most: int = _MOST_PLACES) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def _place(file: str, line: int) -> str:
    return code(f"{file}:{line}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
