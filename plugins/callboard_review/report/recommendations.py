"""Chooses the items under "Do these first" from the agents' findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from callboard_review.report.layout import describe, location, prose
from callboard_review.results import (
    Finding,
    Function,
    Review,
    Severity,
    Undocumented,
)
from callboard_review.source import is_test
from callboard_support.markdown import code_span

_MAX_RECOMMENDATIONS = 7
_MAX_PER_KIND = 3


def recommend(review: Review) -> list[str]:
    """Return Markdown list items, each with a location, a problem and a fix.

    Vulnerabilities and bugs come first, then complex functions, missing docstrings and minor lint.
    """
    lint = [each for each in review.quality.lint if not each.accepted]
    findings = [each for each in review.security.findings if not each.accepted] + lint
    production = [each for each in findings if not is_test(each.file)]
    recommendations = [
        *_for_findings(production, "high"),
        *islice(_for_findings(production, "medium"), _MAX_PER_KIND),
        *islice(_for_hotspots(review.quality.hotspots), _MAX_PER_KIND),
        *_for_findings((each for each in findings if is_test(each.file)), "high"),
        *_for_documentation(review.documentation.undocumented),
        *_for_findings(lint, "low"),
    ]
    return recommendations[:_MAX_RECOMMENDATIONS]


def group_by_rule(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group findings by rule and severity, in order of first appearance."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.rule, finding.severity), []).append(finding)
    return list(groups.values())


def _for_findings(findings: Iterable[Finding], severity: Severity) -> Iterator[str]:
    for first, *others in group_by_rule(each for each in findings if each.severity == severity):
        more = f", and {len(others)} more like it" if others else ""
        problem = f"{describe(first)} ({prose(first.rule)}{more})."
        yield f"{location(first)}: {problem}\n   {prose(first.fix or '')}".rstrip()


def _for_hotspots(hotspots: Iterable[Function]) -> Iterator[str]:
    for each in (hotspot for hotspot in hotspots if not is_test(hotspot.file)):
        problem = f"{code_span(each.name)} has complexity {each.complexity} in {each.lines} lines."
        # Cognitive complexity grows with nesting, and cyclomatic complexity does not.
        if each.cognitive > 1.5 * each.cyclomatic:
            fix = "Much of that is nesting: return early, and move inner blocks into functions."
        elif each.cyclomatic > 10:
            fix = f"It has {each.cyclomatic} paths to test: split it by case, or use a table."
        else:
            fix = "Split it into named steps."
        yield f"{location(each)}: {problem}\n   {fix}"


def _for_documentation(missing: Sequence[Undocumented]) -> Iterator[str]:
    if missing:
        names = ", ".join(code_span(each.name) for each in missing[:_MAX_PER_KIND])
        count = "1 public name has" if len(missing) == 1 else f"{len(missing):,} public names have"
        yield f"{location(missing[0])}: {count} no docstring.\n   Start with {names}."
