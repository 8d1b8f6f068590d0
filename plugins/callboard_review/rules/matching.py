"""Loads a language's rule file, and applies it to a syntax tree."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import yaml
from ast_grep_py import SgNode
from pydantic import BaseModel, Field, TypeAdapter

from callboard_review.results import Finding, Severity
from callboard_review.rules.conditions import CONDITIONS
from callboard_review.rules.evaluator import Evaluator, Event
from callboard_review.rules.values import flatten
from callboard_review.source import Source
from callboard_review.syntax import line_of

_WAIVER = re.compile(r"\b(?:noqa|nosec)\b:?((?:[ ,]*(?:[a-z]+(?:-[a-z]+)+|[A-Z]+\d+))*)")
_RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{$", re.MULTILINE)


class Pattern(BaseModel, extra="forbid"):
    """One way to break a rule. docs/reference/review-rules.md explains each key."""

    call: list[str] = []
    set: list[str] = []
    string: bool = False
    argument: int | None = None
    condition: str | None = Field(None, alias="is")
    matches: re.Pattern[str] | None = None
    option: str | None = None
    file_mentions: re.Pattern[str] | None = None

    def accepts(self, event: Event) -> bool:
        """Return whether the values of an event meet every condition."""
        if self.option and not any(
            each.path == self.option and each.text != "false" for each in flatten(event.values)
        ):
            return False
        if self.argument is not None:
            event = event._replace(values=event.values[self.argument :][:1])
        texts = (text for each in event.values for text in (each.text, each.path or each.text))
        if self.matches and not any(map(self.matches.fullmatch, texts)):
            return False
        return not self.condition or CONDITIONS[self.condition](event)


class Rule(BaseModel, extra="forbid"):
    """A security rule. Its message is fixed, so a finding never quotes a secret."""

    severity: Severity
    message: str
    fix: str
    in_tests: bool = True
    patterns: list[Pattern]


@cache
def load_rules(language: str) -> dict[str, Rule]:
    """Return a language's rules by their ids. TypeScript has those of JavaScript."""
    name = "javascript" if language == "typescript" else language
    text = files(__package__).joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    return TypeAdapter(dict[str, Rule]).validate_python(yaml.safe_load(text))


def check(source: Source, root: SgNode, *, is_test: bool) -> list[Finding]:
    """Return a file's findings, with at most one for each rule and line."""
    rules, patterns = load_rules(source.language), _patterns_for(source)
    broken: set[tuple[int, str]] = set()

    def match(event: Event) -> None:
        path = f"^{event.path.removesuffix('()')}"
        for key in (path.rpartition(".")[2].lstrip("^"), "*"):
            for rule_id, name, pattern in patterns.get((event.kind, key), ()):
                if _has_name(path, name) and pattern.accepts(event):
                    broken.add((line_of(event.node), rule_id))

    Evaluator(match).run(root)
    waivers = dict(_waivers(source, root)) if broken else {}
    tests_start = 0 if is_test else _first_test_line(source)
    findings = []
    for line, rule_id in sorted(broken):
        if (rule := rules[rule_id]).in_tests or line < tests_start:
            accepted = line in waivers and (not waivers[line] or rule_id in waivers[line])
            findings.append(
                Finding(source.file, line, rule_id, rule.severity, rule.message, rule.fix, accepted)
            )
    return findings


def _has_name(path: str, name: str) -> bool:
    """Match the end of a dotted path, whose start is marked with `^`."""
    endings = (name,) if name[0] in "^." else (f".{name}", f"^{name}")
    return name == "*" or path.endswith(endings)


def _patterns_for(source: Source) -> dict[tuple[str, str], list[tuple[str, str, Pattern]]]:
    """Index the patterns that apply to a file by kind of event and last part of the name."""
    index = defaultdict(list)
    for rule_id, rule in load_rules(source.language).items():
        for pattern in rule.patterns:
            if not pattern.file_mentions or pattern.file_mentions.search(source.text):
                by_kind = {
                    "call": pattern.call,
                    "set": pattern.set,
                    "string": ["*"] * pattern.string,
                }
                for kind, names in by_kind.items():
                    for name in names:
                        key = name.rpartition(".")[2].lstrip("^")
                        index[kind, key].append((rule_id, name, pattern))
    return index


def _waivers(source: Source, root: SgNode) -> Iterator[tuple[int, list[str]]]:
    """Yield each line that has a waiving comment, and the rules that the comment names."""
    has_two_kinds = source.language in ("java", "rust")
    for kind in ("line_comment", "block_comment") if has_two_kinds else ("comment",):
        for comment in root.find_all(kind=kind):
            if match := _WAIVER.search(comment.text().partition("\n")[0]):
                yield line_of(comment), re.findall(r"[\w-]+", match[1])


def _first_test_line(source: Source) -> int:
    """Rust keeps unit tests in a module at the end of the file that they test."""
    match = _RUST_TESTS.search(source.text) if source.language == "rust" else None
    return source.text.count("\n", 0, match.start()) + 1 if match else len(source.lines) + 1
