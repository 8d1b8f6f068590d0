"""What a report says first: the worst finding, and what was not analysed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from callboard_review.report.layout import MAX_ROWS, describe, first, location, plural, prose
from callboard_review.results import TOO_COMPLEX, TOO_LONG, Finding, Review
from callboard_review.source import is_test
from callboard_support.markdown import code_span

_MAX_REASONS = 3
_MEASURE = re.compile(r"(\d+)\D*, over \d+$")
"""A function's complexity or length, in the message of a finding about it."""


def headline(review: Review) -> Iterator[str]:
    """Yield the paragraphs that open a report."""
    skips, new = _skips(review), "new " * bool(review.change)
    if findings := review.findings:
        worst = _worst(findings)
        problem = f"{location(worst)}: {describe(worst)} ({prose(worst.rule)})."
        yield f"**Worst {new}finding ({worst.severity}):** {problem}"
    elif review.change and not review.change.files:
        yield "**Nothing has changed.**"
    elif review.change or review.quality.files or review.security.files:
        yield f"**No {new}findings{' in what was analysed' * bool(skips)}.**"
    else:
        yield "**Nothing was analysed.**"
    if review.reviewer and (outside := len(review.reviewer.outside_diff)):
        yield f"**Not counted:** {plural(outside, 'finding')} of the reviewer outside the diff."
    if skips:
        reasons = [
            f"{plural(len(files), 'path') if files[1:] else files[0]} ({why})"
            for why, files in skips.items()
        ]
        more = "; and more, listed below" * (len(reasons) > _MAX_REASONS)
        yield f"**Not analysed:** {'; '.join(reasons[:_MAX_REASONS])}{more}."
    if review.failure:
        yield f"**{prose(review.failure)}**"


def not_analysed(review: Review) -> Iterator[str]:
    """Yield the section that names the skipped files."""
    if skips := _skips(review):
        yield "## Not analysed"
        yield "\n".join(f"- {why}: {first(files, MAX_ROWS)}" for why, files in skips.items())


def _worst(findings: Sequence[Finding]) -> Finding:
    """Choose by severity, then code before tests, then the function furthest over a limit."""
    gravest = [each for each in findings if each.severity == findings[0].severity]
    gravest = [each for each in gravest if not is_test(each.file)] or gravest
    if (rule := gravest[0].rule) not in (TOO_COMPLEX, TOO_LONG):
        return gravest[0]
    return max((each for each in gravest if each.rule == rule), key=_measure)


def _measure(finding: Finding) -> int:
    found = _MEASURE.search(finding.message)
    return int(found[1]) if found else 0


def _skips(review: Review) -> dict[str, list[str]]:
    """Return the skipped files by reason, the commonest reason first."""
    parts: dict[tuple[str, str], list[str]] = {}
    for part, skipped in review.skipped.items():
        for each in skipped:
            parts.setdefault((each.file, each.reason), []).append(part)
    files: dict[str, list[str]] = {}
    for (file, reason), which in parts.items():
        only = "" if len(which) == len(review.skipped) else f", for {' and '.join(which)}"
        files.setdefault(prose(reason) + only, []).append(code_span(file))
    return dict(sorted(files.items(), key=lambda item: -len(item[1])))
