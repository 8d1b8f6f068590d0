"""The `security-hardening` agent: ruff's security rules for Python, and our own for the rest."""

from __future__ import annotations

import re
from dataclasses import replace

from callboard_review.codebase import Codebase
from callboard_review.results import Finding, Security
from callboard_review.ruff_runner import SYNTAX_ERROR, Rule, lint, sort_by_severity
from callboard_review.rules.matching import check
from callboard_review.syntax import skip_reason, trees

_RULES = {
    "S102 S307": Rule("high", "Parse the text, as `ast.literal_eval` does; do not run it."),
    "S602 S604 S605 S609": Rule("high", "Pass a list of arguments, with no shell."),
    "S608 S610 S611": Rule("high", "Pass the values as query parameters."),
    "S301 S302": Rule("high", "Loading can run code: use JSON for what others can write."),
    "S506": Rule("high", "Use `yaml.safe_load`."),
    "S323 S501 S507": Rule("high", "Verify the other side's certificate or host key."),
    "S201": Rule("high", "The debugger runs any visitor's code: turn it off."),
    "S105 S106 S107": Rule(
        "medium", "If it is a secret, replace it and read it from outside.", in_tests=False
    ),
    "S103": Rule("medium", "Give write access to the owner only."),
    "S104": Rule("medium", "Listen on 127.0.0.1 unless told otherwise.", in_tests=False),
    "S108 S306": Rule("medium", "Use `tempfile.mkstemp` or `mkdtemp`.", in_tests=False),
    "S113": Rule("medium", "Pass a timeout.", in_tests=False),
    "S202": Rule("medium", 'Extract with `filter="data"`.'),
    "S303 S324": Rule("medium", "Use SHA-256, or pass `usedforsecurity=False`."),
    "S304 S305": Rule("medium", "Use an authenticated cipher, such as AES-GCM."),
    "S308 S701 S702 S704": Rule("medium", "Escape whatever goes into HTML."),
    "S310": Rule("medium", "Check that the address is http or https.", in_tests=False),
    "S312 S321": Rule("medium", "Use an encrypted protocol."),
    "S313 S314 S315 S316 S317 S318 S319": Rule(
        "medium", "Parse other people's XML with `defusedxml`.", in_tests=False
    ),
    "S502 S503 S504": Rule("medium", "Use `ssl.create_default_context`."),
    "S505": Rule("medium", "Use a longer key."),
    "S101": Rule("low", "`python -O` drops it: raise, if it guards input.", in_tests=False),
    "S110 S112": Rule("low", "Catch less, or log the error.", in_tests=False),
    "S311": Rule("low", "Use `secrets` if it must be hard to guess.", in_tests=False),
    "S603 S606": Rule("low", "Check who can choose the arguments.", in_tests=False),
    "S607": Rule("low", "Check who can set `PATH`.", in_tests=False),
    "S": Rule("medium"),
}
_PASSWORD_RULES = ("S105", "S106", "S107")
_SECRET = re.compile(r"""passw|pwd|secret|["'](?=[^"'\s]*\d)[^"'\s]{8,}["']""", re.IGNORECASE)
_NARROWING = re.compile(r"\s*assert (isinstance\(|[\w.]+ is not None\b|sys\.platform\b)")


def scan(codebase: Codebase) -> Security:
    """Find security problems in each file whose language has rules."""
    codebase.skip_if(skip_reason)
    lines = {source.file: source.lines for source in codebase.sources}
    found = (each for each in lint(codebase, _RULES) if each.rule != SYNTAX_ERROR)
    findings = [
        replace(each, severity="low") if _looks_harmless(each, line) else each
        for each in found
        if not _is_type_narrowing(each, line := lines[each.file][each.line - 1])
    ]
    for source, root in trees(codebase):
        findings += check(source, root, is_test=codebase.is_test(source.file))
    return Security(len(codebase.sources), sort_by_severity(findings), sorted(codebase.skipped))


def _is_type_narrowing(finding: Finding, line: str) -> bool:
    return finding.rule == "S101" and bool(_NARROWING.match(line))


def _looks_harmless(finding: Finding, line: str) -> bool:
    if finding.rule in _PASSWORD_RULES:
        # ruff flags any name that contains `token` or `pass`, which is common in parsers.
        return not _SECRET.search(line)
    # Only the message tells a constant command from one that is built from input.
    return "seems safe" in finding.message
