"""The quality score, whose formula is in docs/code-review.md."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from callboard_review.codebase import Codebase
from callboard_review.languages import is_measured
from callboard_review.linting import SYNTAX, Rule, lint, worst_first
from callboard_review.measuring import TOP_LEVEL, measure
from callboard_review.results import COMPLEX, LONG, Finding, Function, Quality
from callboard_review.source import Source

MOST_COMPLEXITY, MOST_LINES = 15, 60
"""Past either, a function is a hotspot. The score starts to fall sooner."""

_FREE_COMPLEXITY, _FREE_LINES = 5, 30
# Each of these, alone, halves the score.
_HALVING_COMPLEXITY, _HALVING_LINES, _HALVING_LINT = 30, 150, 15
_LINT_WEIGHTS = {"high": 5, "medium": 2, "low": 1}

# Rules that find mistakes. Matters of style are a project's own choice.
_RULES = {
    code: rule
    for codes, rule in {
        "F50 F52 F63 F7 F821 F822 F823 F901 B002 B016 B030": Rule("high"),
        "PLE01 PLE03 PLE06 PLE1132 PLE1142 PLE12 PLE13": Rule("high"),
        "F402 F504 F522 F523 F60 B012 B020 B023 B025 B031 B032 B035": Rule("medium"),
        "F722 F811 B015 B018": Rule("medium", in_tests=False),
        "B006": Rule("medium", "Default to `None`, and make the value inside."),
        "E722": Rule("medium", "Name the errors to catch; this swallows Ctrl-C too."),
        "F401 F403 F541 B904 E701 E702": Rule("low"),
        "F841 E711 E712": Rule("low", in_tests=False),
    }.items()
    for code in codes.split()
}


def assess(codebase: Codebase) -> Quality:
    """Measure and lint the code, and score it."""
    codebase.keep(_objection)
    sources = {source.file: source for source in codebase.sources}
    findings = [each for each in lint(codebase, _RULES) if not _is_re_export(each)]
    broken = (sources[each.file] for each in findings if each.rule == SYNTAX)
    broken_lines = sum(bool(line.strip()) for source in broken for line in source.lines)

    sizes, functions = [], list[Function]()
    for source in codebase.sources:
        with codebase.skipping(source.file):
            size, own = measure(source)
            sizes.append(size)
            functions += own

    lines = sum(sizes)
    lost = _points_lost(_burdens(functions, findings, lines), lines, broken_lines)
    hotspots = sorted(filter(_is_hotspot, functions), key=lambda f: (-f.complexity, -f.lines))
    return Quality(
        score=int(round(100 - sum(lost.values()), 6)) if lost else None,
        points_lost={cause: round(points, 1) for cause, points in lost.items()},
        files=len(sizes),
        lines=lines,
        functions=sum(each.name != TOP_LEVEL for each in functions),
        hotspots=hotspots,
        findings=worst_first([*findings, *(f for each in hotspots for f in _findings(each))]),
        skipped=sorted(codebase.skipped),
    )


def _objection(source: Source) -> str | None:
    if not is_measured(source.language):
        return f"{source.language} is not measured"
    return "generated" if source.is_generated else None


def _is_re_export(finding: Finding) -> bool:
    return finding.rule in ("F401", "F403") and finding.file.endswith("__init__.py")


def _burdens(
    functions: Sequence[Function], findings: Sequence[Finding], lines: int
) -> dict[str, float]:
    """Return how much each cause weighs on an average line, where 1 halves the score."""
    counted = [each for each in findings if not each.accepted and each.rule != SYNTAX]
    per_hundred = 100 * sum(_LINT_WEIGHTS[each.severity] for each in counted) / max(lines, 100)
    return {
        "complexity": sum(each.lines * _complexity(each) for each in functions) / max(lines, 1),
        "length": sum(each.lines * _length(each) for each in functions) / max(lines, 1),
        "lint": per_hundred / _HALVING_LINT,
    }


def _points_lost(burdens: dict[str, float], lines: int, broken_lines: int) -> dict[str, float]:
    """Share out what the score lacks of 100. Lines that do not parse earn nothing."""
    if not lines + broken_lines:
        return {}
    within_reach = 100 * lines / (lines + broken_lines)
    score = within_reach / (1 + sum(burdens.values()))
    return {cause: score * each for cause, each in burdens.items()} | {"syntax": 100 - within_reach}


def _complexity(function: Function) -> float:
    return max(function.complexity - _FREE_COMPLEXITY, 0) / _HALVING_COMPLEXITY


def _length(function: Function) -> float:
    # Tables and declarations make a file's top level long, but no harder to follow.
    excess = 0 if function.name == TOP_LEVEL else function.lines - _FREE_LINES
    return max(excess, 0) / _HALVING_LINES


def _is_hotspot(function: Function) -> bool:
    return any(_findings(function))


def _findings(function: Function) -> Iterator[Finding]:
    file, line, name = function.file, function.line, function.name
    if function.complexity > MOST_COMPLEXITY:
        message = f"`{name}` has complexity {function.complexity}, over {MOST_COMPLEXITY}"
        fix = "Return early, and give each nested block a function of its own."
        yield Finding(file, line, COMPLEX, "medium", message, fix)
    if function.lines > MOST_LINES and name != TOP_LEVEL:
        message = f"`{name}` has {function.lines} lines of code, over {MOST_LINES}"
        yield Finding(file, line, LONG, "low", message, "Split it into named steps.")
