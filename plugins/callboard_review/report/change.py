"""The body of the report of a change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from callboard_review.report.layout import (
    MAX_ROWS,
    counts,
    describe,
    location,
    plural,
    prose,
    section,
    undocumented,
)
from callboard_review.results import Change, Finding, Review
from callboard_support.markdown import code_span

_MAX_FINDINGS = 30
_MAX_MESSAGE_CHARS = 600


def change_blocks(review: Review, change: Change) -> Iterator[str]:
    """Yield a summary, what the change brings, and then what it fixed."""
    if not change.files:
        return
    accepted = [each for each in (*change.security, *change.quality) if each.accepted]
    yield from _summary(review, change, accepted)
    yield from _list("New findings", review.findings, _MAX_FINDINGS)
    if review.reviewer:
        yield from _list("The reviewer's findings outside the diff", review.reviewer.outside_diff)
    yield from _list("New, and accepted by a comment", accepted, with_fix=False)
    rows = [(location(f), code_span(f.name), f.before, f.after) for f in change.more_complex]
    yield from section("More complex functions", ("Where", "Function", "Was", "Now"), rows)
    yield from undocumented("New undocumented public names", change.undocumented)
    yield from _list("Fixed", change.fixed, with_fix=False)


def _summary(review: Review, change: Change, accepted: Sequence[Finding]) -> Iterator[str]:
    since = code_span(change.merge_base[:10])
    yield f"{plural(len(change.files), 'file')} changed since the merge base, {since}."
    reviewer, score = review.reviewer, review.quality.score
    lines = {
        "New findings": counts([*review.findings, *accepted]),
        "Reviewer": reviewer
        and f"{code_span(reviewer.agent)}, {plural(len(reviewer.findings), 'finding')}",
        "More complex": change.more_complex and plural(len(change.more_complex), "function"),
        "Undocumented": change.undocumented and plural(len(change.undocumented), "new name"),
        "Fixed": change.fixed and counts(change.fixed),
        "Documented or removed": change.documented and plural(len(change.documented), "name"),
        "Score of all the code, changed or not": score is not None and f"{score}/100",
    }
    yield "\n".join(f"- {label}: {text}" for label, text in lines.items() if text)


def _list(
    title: str, findings: Sequence[Finding], limit: int = MAX_ROWS, *, with_fix: bool = True
) -> Iterator[str]:
    def item(each: Finding) -> str:
        problem = f"{describe(each, _MAX_MESSAGE_CHARS)} ({prose(each.rule)})."
        fix = f"\n  {prose(each.fix, _MAX_MESSAGE_CHARS)}" if with_fix and each.fix else ""
        return f"- {location(each)} ({each.severity}): {problem}{fix}"

    if findings:
        yield f"## {title}" + f" ({limit} of {len(findings):,})" * (len(findings) > limit)
        yield "\n".join(map(item, findings[:limit]))
