"""Runs ruff on copies of the code, so that it sees no project's settings and follows no link."""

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

SYNTAX = "invalid-syntax"
_COMMAND = (
    *("check", "--isolated", "--no-cache", "--no-respect-gitignore", "--ignore-noqa"),
    *("--exit-zero", "--output-format=json", "--target-version=py314"),
)
_REFUSED = 2  # The exit status for arguments that it does not accept.
_WAIVER = re.compile(r"#\s*(?:noqa|nosec)\b:?((?:[\s,]*[A-Z]+\d+)*)", re.IGNORECASE)


@dataclass(frozen=True)
class Rule:
    """How much one of ruff's rules matters, and what to do about it."""

    severity: Severity
    fix: str | None = None
    in_tests: bool = True
    """False for what is ordinary in a test."""


def lint(codebase: Codebase, rules: Mapping[str, Rule]) -> list[Finding]:
    """Apply the rules, given by code or by prefix, to the Python files.

    A file that does not parse gives one finding, and is skipped from here on.
    """
    python = [source for source in codebase.sources if source.language == "python"]
    findings, reasons = [], {}
    for source, many in _answers(python, rules) if python else ():
        if many is None:
            reasons[source.file] = "ruff crashes on it"
        elif broken := [found for found in many if found["code"] in (None, SYNTAX)]:
            row, message = broken[0]["location"]["row"], printable(broken[0]["message"])
            findings.append(Finding(source.file, row, SYNTAX, "high", message))
            reasons[source.file] = f"a syntax error at line {row}"
        else:
            own = (_finding(found, source, rules) for found in many)
            in_test = codebase.is_test(source.file)
            findings += [f for f in own if not in_test or _rule_for(f.rule, rules).in_tests]
    codebase.keep(lambda source: reasons.get(source.file))
    return findings


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Order findings by severity, and then by place."""
    return sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), f.file, f.line, f.rule))


def _rule_for(code: str, rules: Mapping[str, Rule]) -> Rule:
    return rules[max(filter(code.startswith, rules), key=len)]


def _finding(found: Mapping[str, Any], source: Source, rules: Mapping[str, Rule]) -> Finding:
    code, row = found["code"], found["location"]["row"]
    rule = _rule_for(code, rules)
    waivers = _WAIVER.findall(" ".join(source.lines[row - 1 : found["noqa_row"] or row]))
    accepted = any(not codes or code in re.findall(r"\w+", codes) for codes in waivers)
    message = printable(found["message"])
    return Finding(source.file, row, code, rule.severity, message, rule.fix, accepted)


def _answers(
    sources: Sequence[Source], codes: Collection[str]
) -> Iterator[tuple[Source, list[dict[str, Any]] | None]]:
    """Yield what ruff says of each file, or None where it crashes, as deep nesting can make it."""
    done = _run(sources, codes)
    if done.returncode == 0:
        by_index = defaultdict(list)
        for found in json.loads(done.stdout):
            by_index[int(Path(found["filename"]).parent.name)].append(found)
        yield from ((sources[index], many) for index, many in by_index.items())
    elif done.returncode == _REFUSED:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        raise OperationError(f"ruff could not run: {said}", fix="Install the latest ruff.")
    elif half := len(sources) // 2:
        yield from _answers(sources[:half], codes)
        yield from _answers(sources[half:], codes)
    else:
        yield sources[0], None


def _run(sources: Sequence[Source], codes: Collection[str]) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(prefix="callboard-review-") as folder:
        for index, source in enumerate(sources):
            # Some rules treat a package's own file differently.
            is_package = PurePosixPath(source.file).name == "__init__.py"
            copy = Path(folder, str(index), "__init__.py" if is_package else "module.py")
            copy.parent.mkdir()
            copy.write_bytes(source.text.encode(errors="replace"))
        return subprocess.run(  # noqa: S603 - every argument is our own
            [find_ruff_bin(), *_COMMAND, f"--config=lint.select={json.dumps([*codes])}", "."],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
