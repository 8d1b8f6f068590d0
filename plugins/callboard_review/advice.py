"""Chooses the few things most worth doing, from all that the agents found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from textwrap import shorten

from callboard_review.markup import code, prose
from callboard_review.results import (
    COMPLEX,
    LONG,
    Documentation,
    Finding,
    Quality,
    Security,
    Severity,
)
from callboard_review.source import is_test

_MOST = 7
_MOST_OF_A_KIND = 3
_MOST_MESSAGE = 180


@dataclass(frozen=True)
class Advice:
    """Where to start, what is wrong there, and what to do. The last two are Markdown."""

    file: str
    line: int
    problem: str
    remedy: str


def advise(quality: Quality, security: Security, documentation: Documentation) -> list[Advice]:
    """Put dangers and bugs first, then tangles, then missing docstrings, then tidying."""
    findings = [each for each in [*security.findings, *lint_of(quality)] if not each.accepted]
    shipped = [each for each in findings if not is_test(each.file)]
    advice = [
        *_of_findings(shipped, "high"),
        *islice(_of_findings(shipped, "medium"), _MOST_OF_A_KIND),
        *islice(_of_hotspots(quality), _MOST_OF_A_KIND),
        *_of_findings((each for each in findings if is_test(each.file)), "high"),
        *_of_documentation(documentation),
        *_of_findings((each for each in lint_of(quality) if not each.accepted), "low"),
    ]
    return advice[:_MOST]


def lint_of(quality: Quality) -> list[Finding]:
    """Return the scorer's findings, less those that restate its hotspots."""
    return [each for each in quality.findings if each.rule not in (COMPLEX, LONG)]


def by_rule(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group findings by rule and severity, in the order of each group's first."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.rule, finding.severity), []).append(finding)
    return list(groups.values())


def gist(finding: Finding) -> str:
    """Return a finding's message as a clause of Markdown. It may quote any amount of code."""
    return prose(shorten(finding.message, _MOST_MESSAGE, placeholder=" …").rstrip("."))


def _of_findings(findings: Iterable[Finding], severity: Severity) -> Iterator[Advice]:
    for first, *others in by_rule(each for each in findings if each.severity == severity):
        more = f", and {len(others)} more like it" if others else ""
        problem = f"{gist(first)} ({prose(first.rule)}{more})."
        yield Advice(first.file, first.line, problem, prose(first.fix or ""))


def _of_hotspots(quality: Quality) -> Iterator[Advice]:
    for each in (hotspot for hotspot in quality.hotspots if not is_test(hotspot.file)):
        problem = f"{code(each.name)} has complexity {each.complexity} in {each.lines} lines."
        # Cognitive complexity charges for depth, and cyclomatic does not.
        if each.cognitive > 1.5 * each.cyclomatic:
            remedy = "Much of that is nesting: return early, and move inner blocks into functions."
        elif each.cyclomatic > 10:
            remedy = f"It has {each.cyclomatic} paths to test: split it by case, or use a table."
        else:
            remedy = "Split it into named steps."
        yield Advice(each.file, each.line, problem, remedy)


def _of_documentation(documentation: Documentation) -> Iterator[Advice]:
    if missing := documentation.undocumented:
        names = ", ".join(code(each.name) for each in missing[:_MOST_OF_A_KIND])
        count = "1 public name has" if len(missing) == 1 else f"{len(missing):,} public names have"
        yield Advice(
            missing[0].file, missing[0].line, f"{count} no docstring.", f"Start with {names}."
        )
