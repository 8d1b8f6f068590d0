"""The quality score, whose formula is in docs/reference/code-review.md."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from callboard_review.codebase import Codebase
from callboard_review.languages import is_measured
from callboard_review.quality.complexity import TOP_LEVEL, measure
from callboard_review.results import TOO_COMPLEX, TOO_LONG, Finding, Function, Quality
from callboard_review.ruff_runner import SYNTAX_ERROR, Rule, lint, sort_by_severity
from callboard_review.source import Source

MAX_COMPLEXITY, MAX_LINES = 15, 60
"""A function over either limit is a hotspot. Penalties start at the lower `_FREE_*` values."""

_FREE_COMPLEXITY, _FREE_LINES = 5, 30
# The excess at which each cause, on its own, halves the score.
_HALVING_COMPLEXITY, _HALVING_LINES, _HALVING_LINT = 30, 150, 15
_LINT_WEIGHTS = {"high": 5, "medium": 2, "low": 1}

# Rules that find mistakes. Style is left to the project.
_RULES = {
    "F50 F52 F63 F7 F821 F822 F823 F901 B002 B016 B030": Rule("high"),
    "PLE01 PLE03 PLE06 PLE1132 PLE1142 PLE12 PLE13": Rule("high"),
    "F402 F504 F522 F523 F60 B012 B020 B023 B025 B031 B032 B035": Rule("medium"),
    "F722 F811 B015 B018": Rule("medium", in_tests=False),
    "B006": Rule("medium", "Default to `None`, and make the value inside."),
    "E722": Rule("medium", "Name the errors to catch; this swallows Ctrl-C too."),
    "F401 F403 F541 B904 E701 E702": Rule("low"),
    "F841 E711 E712": Rule("low", in_tests=False),
}


def score_quality(codebase: Codebase) -> Quality:
    """Measure and lint the code, and score it."""
    codebase.skip_if(_skip_reason)
    sources = {source.file: source for source in codebase.sources}
    findings = [each for each in lint(codebase, _RULES) if not _is_re_export(each)]
    broken = (sources[each.file] for each in findings if each.rule == SYNTAX_ERROR)
    broken_lines = sum(bool(line.strip()) for source in broken for line in source.lines)

    sizes, functions = [], list[Function]()
    for source in codebase.sources:
        with codebase.skip_on_error(source.file):
            size, measured = measure(source)
            sizes.append(size)
            functions += measured

    lines = sum(sizes)
    lost = _points_lost(_penalties(functions, findings, lines), lines, broken_lines)
    hotspots = sorted(filter(_is_hotspot, functions), key=lambda f: (-f.complexity, -f.lines))
    return Quality(
        score=int(round(100 - sum(lost.values()), 6)) if lost else None,
        points_lost={cause: round(points, 1) for cause, points in lost.items()},
        files=len(sizes),
        lines=lines,
        functions=sum(each.name != TOP_LEVEL for each in functions),
        hotspots=hotspots,
        findings=sort_by_severity(
            [*findings, *(f for each in hotspots for f in hotspot_findings(each))]
        ),
        skipped=sorted(codebase.skipped),
        linted_files=sum(source.language == "python" for source in sources.values()),
    )


def _skip_reason(source: Source) -> str | None:
    if not is_measured(source.language):
        return f"{source.language} is not measured"
    return "generated" if source.is_generated else None


def _is_re_export(finding: Finding) -> bool:
    return finding.rule in ("F401", "F403") and finding.file.endswith("__init__.py")


def _penalties(
    functions: Sequence[Function], findings: Sequence[Finding], lines: int
) -> dict[str, float]:
    """Return each cause's penalty for an average line. A total of 1 halves the score."""
    counted = [each for each in findings if not each.accepted and each.rule != SYNTAX_ERROR]
    per_hundred = 100 * sum(_LINT_WEIGHTS[each.severity] for each in counted) / max(lines, 100)
    return {
        "complexity": sum(each.lines * _complexity_penalty(each) for each in functions)
        / max(lines, 1),
        "length": sum(each.lines * _length_penalty(each) for each in functions) / max(lines, 1),
        "lint": per_hundred / _HALVING_LINT,
    }


def _points_lost(penalties: dict[str, float], lines: int, broken_lines: int) -> dict[str, float]:
    """Split the lost points among their causes. Lines that do not parse score zero."""
    if not lines + broken_lines:
        return {}
    attainable = 100 * lines / (lines + broken_lines)
    score = attainable / (1 + sum(penalties.values()))
    return {cause: score * each for cause, each in penalties.items()} | {"syntax": 100 - attainable}


def _complexity_penalty(function: Function) -> float:
    return max(function.complexity - _FREE_COMPLEXITY, 0) / _HALVING_COMPLEXITY


def _length_penalty(function: Function) -> float:
    # Tables and declarations make a file's top level long, but no harder to follow.
    excess = 0 if function.name == TOP_LEVEL else function.lines - _FREE_LINES
    return max(excess, 0) / _HALVING_LINES


def _is_hotspot(function: Function) -> bool:
    return any(hotspot_findings(function))


def hotspot_findings(function: Function) -> Iterator[Finding]:
    """Yield a finding for each limit that a function is over."""
    file, line, name = function.file, function.line, function.name
    if function.complexity > MAX_COMPLEXITY:
        message = f"`{name}` has complexity {function.complexity}, over {MAX_COMPLEXITY}"
        fix = "Return early, and give each nested block a function of its own."
        yield Finding(file, line, TOO_COMPLEX, "medium", message, fix)
    if function.lines > MAX_LINES and name != TOP_LEVEL:
        message = f"`{name}` has {function.lines} lines of code, over {MAX_LINES}"
        yield Finding(file, line, TOO_LONG, "low", message, "Split it into named steps.")
