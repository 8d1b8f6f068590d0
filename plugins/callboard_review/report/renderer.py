"""The `review-report` renderer: a summary, recommendations, and then the findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from callboard import Report
from callboard_review.report.change import change_blocks
from callboard_review.report.headline import headline, not_analysed
from callboard_review.report.layout import (
    counts,
    describe,
    first,
    location,
    plural,
    prose,
    section,
    undocumented,
)
from callboard_review.report.recommendations import group_by_rule, recommend
from callboard_review.results import Finding, Quality, Review
from callboard_review.source import is_test
from callboard_review.verdict import read_review
from callboard_support.markdown import code_span

_MAX_ERROR_CHARS = 1000
MAX_CHARS = 60_000
"""GitHub refuses a comment of over 65,536 characters, and `--format markdown` adds the steps."""


def render(report: Report) -> str:
    """Render a run of `code-review`, or of any workflow with the same result."""
    if error := report.data["error"]:
        reason = prose(error["message"], _MAX_ERROR_CHARS)
        return f"# Code review\n\n**The review did not finish.** {reason}"
    if (review := read_review(report.data["output"])) is None:
        return report.render("output" if report.data["status"] == "succeeded" else "markdown")
    given = report.data["input"]
    path = given.get("path") if isinstance(given, dict) else None
    title = f"# Code review of {code_span(str(path))}" if path else "# Code review"
    if review.change:
        title += f" since {code_span(review.change.base)}"
    body = change_blocks(review, review.change) if review.change else _codebase_blocks(review)
    blocks = [title, *headline(review), *body, *not_analysed(review)]
    footer = "`--format json` gives every finding, and the API reference."
    return "\n\n".join([*_within_limit(blocks), footer])


def _within_limit(blocks: Iterable[str]) -> Iterator[str]:
    """Yield as many whole lines as fit, since half a line could leave a code span open."""
    room = MAX_CHARS
    for block in blocks:
        if len(block) > room:
            yield block[: max(room, 0)].rpartition("\n")[0]
            yield "**The report is cut here, to fit a comment.**"
            return
        room -= len(block) + 2
        yield block


def _codebase_blocks(review: Review) -> Iterator[str]:
    yield from _summary(review)
    yield from _recommendations(review)
    yield from _hotspots(review.quality)
    yield from _findings("Lint", review.quality.lint)
    yield from _findings("Security", review.security.findings)
    yield from undocumented("Undocumented public names", review.undocumented)


def _summary(review: Review) -> Iterator[str]:
    quality, security, documentation = review.quality, review.security, review.documentation
    if quality.score is None:
        yield "There is no code here that can be scored."
        return
    size = [(quality.files, "file"), (quality.lines, "line"), (quality.functions, "function")]
    yield f"Score: {quality.score}/100 for {', '.join(plural(*each) for each in size)}."

    causes = quality.points_lost.items()
    lost = [f"{points:g} to {prose(cause)}" for cause, points in causes if points]
    named = f"{documentation.coverage}% of {plural(documentation.public_names, 'public name')}"
    lines = {
        "Points lost": ", ".join(lost) or "none",
        "Lint (Python only)": counts(quality.lint),
        "Security": counts(security.findings) if security.files else "no file was scanned",
        "Docstrings": named if documentation.public_names else None,
    }
    yield "\n".join(f"- {label}: {text}" for label, text in lines.items() if text)


def _recommendations(review: Review) -> Iterator[str]:
    if items := recommend(review):
        yield "## Do these first"
        yield "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def _hotspots(quality: Quality) -> Iterator[str]:
    rows = [
        (location(each), code_span(each.name), each.complexity, each.lines)
        for each in sorted(quality.hotspots, key=lambda each: is_test(each.file))
    ]
    yield from section("Hardest functions", ("Where", "Function", "Complexity", "Lines"), rows)


def _findings(title: str, findings: Sequence[Finding]) -> Iterator[str]:
    """List each rule once, so that frequent minor findings do not hide a rare severe one."""
    shown = (each for each in findings if not each.accepted or each.severity == "high")
    if groups := group_by_rule(shown):
        yield f"## {title}"
        yield "\n".join(map(_item, groups))


def _item(group: Sequence[Finding]) -> str:
    one = group[0]
    alike = "" if all(each.message == one.message for each in group) else ", and the like"
    locations = (location(each) + " (accepted)" * each.accepted for each in group)
    lines = [
        f"- {prose(one.rule)} ({one.severity}): {describe(one)}{alike}.",
        one.fix and prose(one.fix),
        f"At {first([*dict.fromkeys(locations)])}.",
    ]
    return "\n  ".join(filter(None, lines))
