"""Renders a review as SARIF 2.1.0, for GitHub's code scanning."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from callboard import Report
from callboard_review.results import TOO_COMPLEX, TOO_LONG, Finding, Review
from callboard_review.source import Source, UnreadableError
from callboard_review.verdict import read_review
from callboard_support import sarif

MAX_RESULTS = 5000
"""GitHub keeps no more than this many results of a run."""
_MAX_DESCRIPTION_CHARS = 400  # Escaping may double it, and GitHub allows 1,024.
_TOOL = "callboard-review"
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
# GitHub reads 7.0 to 8.9 as high, 4.0 to 6.9 as medium, and less as low.
_SECURITY_SEVERITIES = {"high": "8.0", "medium": "5.5", "low": "2.0"}
_DESCRIPTIONS = {
    TOO_COMPLEX: "A function is too complex",
    TOO_LONG: "A function is too long",
    "undocumented": "A public name is not documented",
}


def render(report: Report) -> str:
    """Render the findings that count, which for a change are the new ones."""
    if (review := read_review(report.data["output"])) is None:
        # An empty list of results would say that the code is clean, and close its alerts.
        error = (report.data["error"] or {}).get("message", "The run has no finished code review.")
        return sarif.log(_TOOL, [], invocations=[_invocation([error], succeeded=False)])
    findings = [*review.findings, *_undocumented(review)]
    shown, notes = findings[:MAX_RESULTS], [*_notes(review)]
    if len(shown) < len(findings):
        notes.append(f"Only the worst {MAX_RESULTS:,} of {len(findings):,} findings are listed.")
    worst = {each.rule: each for each in reversed(shown)}
    return sarif.log(
        _TOOL,
        [_rule(worst[rule], review) for rule in sorted(worst)],
        results=[*_results(shown, *_folders(report.data, review))],
        invocations=[_invocation(notes, succeeded=True)],
    )


def _undocumented(review: Review) -> Iterator[Finding]:
    for each in review.undocumented:
        message = f"The public {each.kind} `{each.name}` is not documented"
        yield Finding(each.file, each.line, each.rule, "low", message)


def _notes(review: Review) -> Iterator[str]:
    for part, skipped in review.skipped.items():
        for reason, count in Counter(each.reason for each in skipped).items():
            yield f"Not analysed for {part} ({reason}): {count:,}."
    for each in review.reviewer.outside_diff if review.reviewer else ():
        yield f"From the reviewer, outside the diff: {each.file}:{each.line}: {each.message}"


def _invocation(notes: Sequence[str], *, succeeded: bool) -> dict[str, Any]:
    level = "warning" if succeeded else "error"
    notifications = [{"level": level, "message": {"text": sarif.escape(each)}} for each in notes]
    return {"executionSuccessful": succeeded, "toolExecutionNotifications": notifications}


def _folders(run: Mapping[str, Any], review: Review) -> tuple[Path, Path]:
    """Return the folder that the findings' files start from, and the root of its repository."""
    given = run["input"].get("path") if isinstance(run["input"], dict) else None
    # A stored run may be shown from another folder than the one that it started in.
    starts = [
        start / Path(str(given or ".")).expanduser() for start in (Path.cwd(), Path(run["project"]))
    ]
    path = next((each for each in starts if each.exists()), starts[0]).resolve()
    folder = path if path.is_dir() else path.parent
    root = sarif.repository_root(folder, Path.cwd())
    return root if review.change else folder, root


def _rule(worst: Finding, review: Review) -> dict[str, Any]:
    """Describe a rule by the worst of its findings, since the analysers have no list of rules."""
    summary, advice = _DESCRIPTIONS.get(worst.rule, worst.message), worst.fix
    properties: dict[str, Any] = {"tags": ["maintainability"]}
    if review.reviewer and worst in review.reviewer.findings:
        summary, advice = f"A finding of the reviewer {review.reviewer.agent}", None
        properties = {"tags": ["review"]}
    elif worst in review.security_findings:
        properties = {
            "tags": ["security"],
            "security-severity": _SECURITY_SEVERITIES[worst.severity],
        }
    description = {"text": sarif.escape(summary[:_MAX_DESCRIPTION_CHARS])}
    return {
        "id": worst.rule,
        "shortDescription": description,
        "fullDescription": description,
        "help": {"text": sarif.escape(advice)} if advice else description,
        "defaultConfiguration": {"level": _LEVELS[worst.severity]},
        "properties": properties,
    }


def _results(findings: Sequence[Finding], folder: Path, root: Path) -> Iterator[dict[str, Any]]:
    lines_of, seen = cache(_lines_of), Counter[tuple[str, str]]()
    for each in findings:
        # The line's text, and not its number, so that an alert outlives edits above it.
        code = "".join(lines_of(folder / each.file)[each.line - 1 : each.line]) or each.message
        digest = hashlib.sha256(ascii([each.rule, *code.split()]).encode()).hexdigest()[:16]
        seen[each.file, digest] += 1
        place = {
            "artifactLocation": {"uri": sarif.uri(folder / each.file, root)},
            "region": {"startLine": each.line},
        }
        text = f"{each.message.rstrip('.')}. {each.fix or ''}".strip()
        yield {
            "ruleId": each.rule,
            "level": _LEVELS[each.severity],
            "message": {"text": sarif.escape(text)},
            "locations": [{"physicalLocation": place}],
            "partialFingerprints": {
                "primaryLocationLineHash": f"{digest}:{seen[each.file, digest]}"
            },
        }


def _lines_of(path: Path) -> list[str]:
    with suppress(UnreadableError, OSError):
        return Source.read(path, path.name, "text").lines
    return []
