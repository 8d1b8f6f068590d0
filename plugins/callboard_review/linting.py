"""Runs ruff on copies of the code, so that it sees no project's settings and follows no link."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from callboard import OperationError
from callboard.names import printable
from callboard_review.results import SEVERITIES, Finding, Severity
from callboard_review.source import Source

SYNTAX = "invalid-syntax"
_COMMAND = (
    *("check", "--isolated", "--no-cache", "--no-respect-gitignore", "--ignore-noqa"),
    *("--exit-zero", "--output-format=json", "--target-version=py314"),
)
_WAIVER = re.compile(r"#\s*(?:noqa|nosec)\b:?((?:[\s,]*[A-Z]+\d+)*)", re.IGNORECASE)


@dataclass(frozen=True)
class Rule:
    """How much one of ruff's rules matters, and what to do about it."""

    severity: Severity
    fix: str | None = None
    in_tests: bool = True
    """False for what is ordinary in a test."""


def lint(sources: Sequence[Source], rules: Mapping[str, Rule]) -> list[Finding]:
    """Apply the rules, given by code or by prefix. A file that does not parse gives one finding."""
    by_source: dict[int, list[dict[str, Any]]] = {}
    for found in _run(sources, rules) if sources else ():
        by_source.setdefault(int(Path(found["filename"]).parent.name), []).append(found)
    findings = []
    for index, many in by_source.items():
        source = sources[index]
        if broken := [found for found in many if found["code"] in (None, SYNTAX)]:
            row, message = broken[0]["location"]["row"], printable(broken[0]["message"])
            findings.append(Finding(source.file, row, SYNTAX, "high", message))
        else:
            findings += [_finding(found, source, rules) for found in many]
    return findings


def syntax_errors(findings: Iterable[Finding]) -> dict[str, str]:
    """Return the files that do not parse, each with the reason to skip it."""
    return {f.file: f"a syntax error at line {f.line}" for f in findings if f.rule == SYNTAX}


def rule_for(code: str, rules: Mapping[str, Rule]) -> Rule:
    """Return the entry with the longest prefix of a code."""
    return rules[max(filter(code.startswith, rules), key=len)]


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Order findings by severity, and then by place."""
    return sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), f.file, f.line, f.rule))


def _finding(found: Mapping[str, Any], source: Source, rules: Mapping[str, Rule]) -> Finding:
    code, row = found["code"], found["location"]["row"]
    rule = rule_for(code, rules)
    waivers = _WAIVER.findall(" ".join(source.lines[row - 1 : found["noqa_row"] or row]))
    accepted = any(not codes or code in re.findall(r"\w+", codes) for codes in waivers)
    message = printable(found["message"])
    return Finding(source.file, row, code, rule.severity, message, rule.fix, accepted)


def _run(sources: Sequence[Source], codes: Iterable[str]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory(prefix="callboard-review-") as folder:
        for index, source in enumerate(sources):
            # Some rules treat a package's own file differently.
            is_package = PurePosixPath(source.file).name == "__init__.py"
            copy = Path(folder, str(index), "__init__.py" if is_package else "module.py")
            copy.parent.mkdir()
            copy.write_bytes(source.text.encode(errors="replace"))
        done = subprocess.run(  # noqa: S603 - every argument is our own
            [find_ruff_bin(), *_COMMAND, f"--config=lint.select={json.dumps([*codes])}", "."],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        fix = "Try a smaller path, to find the file that it fails on."
        raise OperationError(f"ruff ended with status {done.returncode}: {said}", fix=fix)
    found: list[dict[str, Any]] = json.loads(done.stdout)
    return found
