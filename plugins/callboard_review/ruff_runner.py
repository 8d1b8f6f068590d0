"""Runs ruff on temporary copies, so that it reads no project settings and follows no links."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from callboard import OperationError
from callboard.names import printable
from callboard_review.codebase import Codebase
from callboard_review.results import SEVERITIES, Finding, Severity
from callboard_review.source import Source

SYNTAX_ERROR = "invalid-syntax"
_COMMAND = (
    *("check", "--isolated", "--no-cache", "--no-respect-gitignore", "--ignore-noqa"),
    *("--exit-zero", "--output-format=json", "--target-version=py314"),
)
_USAGE_ERROR = 2  # ruff's exit status for invalid arguments.
_SUPPRESSION = re.compile(r"#\s*(?:noqa|nosec)\b:?((?:[\s,]*[A-Z]+\d+)*)", re.IGNORECASE)


@dataclass(frozen=True)
class Rule:
    """The severity of a ruff rule, and the fix to suggest."""

    severity: Severity
    fix: str | None = None
    in_tests: bool = True
    """Whether the rule also applies to test files."""


def lint(codebase: Codebase, groups: Mapping[str, Rule]) -> list[Finding]:
    """Lint the Python files. Each key of `groups` is rule codes or prefixes, space-separated.

    A file with a syntax error gives one finding, and moves to `codebase.skipped`.
    """
    rules = {code: rule for codes, rule in groups.items() for code in codes.split()}
    python = [source for source in codebase.sources if source.language == "python"]
    findings, reasons = [], {}
    for source, diagnostics in _diagnostics(python, rules) if python else ():
        if diagnostics is None:
            reasons[source.file] = "ruff crashes on it"
        elif errors := [each for each in diagnostics if each["code"] in (None, SYNTAX_ERROR)]:
            row, message = errors[0]["location"]["row"], printable(errors[0]["message"])
            findings.append(Finding(source.file, row, SYNTAX_ERROR, "high", message))
            reasons[source.file] = f"a syntax error at line {row}"
        else:
            converted = (_finding(diagnostic, source, rules) for diagnostic in diagnostics)
            in_test = codebase.is_test(source.file)
            findings += [f for f in converted if not in_test or _rule_for(f.rule, rules).in_tests]
    codebase.skip_if(lambda source: reasons.get(source.file))
    return findings


def rule_names() -> dict[str, str]:
    """Return the name of each of ruff's rules by its code, such as "Unused import" for F401."""
    rules = json.loads(_ruff("rule", "--all", "--output-format=json").stdout)
    return {rule["code"]: rule["name"].replace("-", " ").capitalize() for rule in rules}


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings by severity, then by location."""
    return sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), f.file, f.line, f.rule))


def _rule_for(code: str, rules: Mapping[str, Rule]) -> Rule:
    return rules[max(filter(code.startswith, rules), key=len)]


def _finding(diagnostic: Mapping[str, Any], source: Source, rules: Mapping[str, Rule]) -> Finding:
    code, row = diagnostic["code"], diagnostic["location"]["row"]
    rule = _rule_for(code, rules)
    lines = source.lines[row - 1 : diagnostic["noqa_row"] or row]
    suppressions = _SUPPRESSION.findall(" ".join(lines))
    accepted = any(not codes or code in re.findall(r"\w+", codes) for codes in suppressions)
    message = printable(diagnostic["message"])
    return Finding(source.file, row, code, rule.severity, message, rule.fix, accepted)


def _diagnostics(
    sources: Sequence[Source], codes: Collection[str]
) -> Iterator[tuple[Source, list[dict[str, Any]] | None]]:
    """Yield each file's diagnostics, or None if ruff crashes on it, found by bisection."""
    process = _run(sources, codes)
    if process.returncode == 0:
        by_index = defaultdict(list)
        for diagnostic in json.loads(process.stdout):
            by_index[int(Path(diagnostic["filename"]).parent.name)].append(diagnostic)
        yield from ((sources[index], diagnostics) for index, diagnostics in by_index.items())
    elif process.returncode == _USAGE_ERROR:
        stderr = " ".join(process.stderr.decode(errors="replace").split())[:300]
        raise OperationError(f"ruff could not run: {stderr}", fix="Install the latest ruff.")
    elif half := len(sources) // 2:
        yield from _diagnostics(sources[:half], codes)
        yield from _diagnostics(sources[half:], codes)
    else:
        yield sources[0], None


def _run(sources: Sequence[Source], codes: Collection[str]) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(prefix="callboard-review-") as folder:
        for index, source in enumerate(sources):
            # Some rules treat `__init__.py` differently.
            is_package = PurePosixPath(source.file).name == "__init__.py"
            copy = Path(folder, str(index), "__init__.py" if is_package else "module.py")
            copy.parent.mkdir()
            copy.write_bytes(source.text.encode(errors="replace"))
        return _ruff(*_COMMAND, f"--config=lint.select={json.dumps([*codes])}", ".", cwd=folder)


def _ruff(*arguments: str, cwd: str | None = None) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(  # noqa: S603 - every argument is a constant or a rule code
        [find_ruff_bin(), *arguments],
        cwd=cwd,
        env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
