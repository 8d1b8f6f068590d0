"""Routing tests: tasks, each with the agents that should take it."""

from __future__ import annotations

import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from statistics import fmean
from typing import Any

from callboard.catalog.agent import Agent
from callboard.catalog.catalog import Catalog
from callboard.diagnostics import Diagnostic
from callboard.errors import ValidationError
from callboard.limits import DEFAULT_LIMITS, Limits
from callboard.names import did_you_mean, slug
from callboard.parsing.data import parse_data
from callboard.parsing.document import Document
from callboard.parsing.fields import Fields
from callboard.selection.choice import Choice
from callboard.selection.pipeline import FALLBACK_CAPABILITY
from callboard.selection.query import Query

_DEPTH = 5
_CONFUSIONS_SHOWN = 10
_NOTHING = "nothing"


@dataclass(frozen=True)
class Case:
    """A query, and the names or globs of the acceptable agents. Empty means none should fit."""

    query: Query
    expected: tuple[str, ...]
    line: int | None


@dataclass(frozen=True)
class Outcome:
    """The result of one case."""

    case: Case
    chosen: str
    passed: bool
    rank: int | None
    """The place of the first acceptable candidate, from 1, if it is among the first five."""

    @property
    def wanted(self) -> str:
        """The expected agents, in words."""
        return " or ".join(self.case.expected) or _NOTHING


def evaluate_cases(
    path: str | os.PathLike[str],
    catalog: Catalog,
    select: Callable[[Query], Choice],
    context: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> tuple[dict[str, Any], list[Diagnostic]]:
    """Run a file of cases, and return the metrics and an error for each case that fails.

    `select` must return at least five candidates if there are that many. `context` is the default
    for cases that name none. An unreadable file raises before anything is selected.
    """
    document = Document.open(path, limits)
    cases = _read_cases(document, context)
    diagnostics, outcomes = list(document.diagnostics), []
    named = cache(partial(_matching_agents, catalog))
    examples = {_plain(text): agent for agent in catalog.agents for text in agent.examples}
    for case in cases:
        report = partial(Diagnostic, "error", path=document.path, line=case.line)
        for name in case.expected:
            if not named(name):
                known = {agent.slug for agent in catalog.agents}
                fix = did_you_mean(slug(name), known, "'callboard list' shows the agents.")
                diagnostics.append(report("unknown-agent", f"No agent matches '{name}'.", fix))
        if owner := examples.get(_plain(case.query.task or "")):
            message = f"This case is also an example of {owner.id}, so it proves little."
            fix = "Reword the case, or remove the example."
            diagnostics.append(
                Diagnostic("note", "example-is-case", message, fix, document.path, case.line)
            )
        choice = select(case.query)
        diagnostics += choice.diagnostics
        acceptable = {agent for name in case.expected for agent in named(name)}
        if not case.expected and choice.best and FALLBACK_CAPABILITY in choice.best.capabilities:
            # Ranking the chat agent first is as good as falling back on it.
            chat = Query(capabilities=(FALLBACK_CAPABILITY,), context=case.query.context)
            acceptable = {select(chat).require()}
        outcomes.append(outcome := _outcome(case, choice, acceptable))
        if not outcome.passed and (
            acceptable or not case.expected
        ):  # Else `unknown-agent` covers it.
            message = f"Expected {outcome.wanted} for {case.query}, but got {outcome.chosen}."
            fix = "Sharpen the descriptions or add an example; 'callboard select --explain' helps."
            diagnostics.append(report("misrouted", message, fix))
    return _summary(outcomes), list(dict.fromkeys(diagnostics))


def _plain(text: str) -> str:
    """Return a text without what ranking ignores: case, punctuation and spacing."""
    return " ".join(re.findall(r"[\w#+]+", text.casefold()))


def _read_cases(document: Document, context: str | None) -> list[Case]:
    read = _json_lines if _is_json_lines(document) else _structured_cases
    if not (entries := list(read(document))):
        raise document.error("The file holds no cases.", "List some, with 'task' and 'expected'.")
    return [_parse_case(fields, context) for fields in entries]


def _is_json_lines(document: Document) -> bool:
    if document.path.lower().endswith((".jsonl", ".ndjson")):
        return True
    lines = document.text.strip().split("\n")
    return all(line.startswith("{") and line.rstrip().endswith("}") for line in lines if line)


def _json_lines(document: Document) -> Iterator[Fields]:
    for number, text in enumerate(document.text.split("\n"), 1):
        if text.strip():
            try:
                data = json.loads(text)
            except RecursionError:
                raise document.limits.exceeded("nesting", f"Line {number}", document.path) from None
            except ValueError as error:
                fix = "Write one JSON object on each line."
                raise document.error("This line is not valid JSON.", fix, number) from error
            document.lines[(number,)] = number
            yield Fields(document, data, (number,))


def _structured_cases(document: Document) -> list[Fields]:
    data = parse_data(document).data
    if isinstance(data, list):
        return [Fields(document, item, (index,)) for index, item in enumerate(data)]
    top = Fields(document, data)
    return [top] if "task" in top else top.tables("cases")


def _parse_case(fields: Fields, context: str | None) -> Case:
    task, expected = fields.text("task"), fields.names("expected")
    if not task:
        raise fields.error(None, "A case needs a task.", "Add 'task', with a sentence to route.")
    if "expected" not in fields:
        fix = "Add 'expected', with the agents' names, or [] when nothing should fit."
        raise fields.error(None, "A case must say which agents it expects.", fix)
    capabilities, tags = fields.names("capabilities", "capability"), fields.names("tags", "tag")
    language, context = fields.text("language"), fields.text("context") or context
    fields.warn_of_rest()
    try:
        query = Query.of(task, capabilities or (), language, tags or (), context)
    except ValidationError as error:
        raise fields.error(None, error.message, error.fix) from error
    return Case(query, expected or (), fields.line())


def _matching_agents(catalog: Catalog, name: str) -> list[Agent]:
    pattern = slug(name)
    return catalog.matches(name) or [
        agent
        for agent in catalog.agents
        if fnmatchcase(agent.slug, pattern) or fnmatchcase(slug(agent.id), pattern)
    ]


def _outcome(case: Case, choice: Choice, acceptable: set[Agent]) -> Outcome:
    def accepts(agent: Agent) -> bool:
        return any(agent is each or _are_duplicates(agent, each) for each in acceptable)

    best, leaders = choice.best, enumerate(choice.candidates[:_DEPTH], 1)
    rank = next((place for place, each in leaders if accepts(each.agent)), None)
    if best is None:
        return Outcome(case, _NOTHING, not case.expected, rank)
    if choice.fallback:
        passed = accepts(best) or not case.expected
        return Outcome(case, f"the fallback {best.id}", passed, 1 if passed else rank)
    return Outcome(case, best.id, accepts(best), rank)


def _are_duplicates(one: Agent, other: Agent) -> bool:
    """Tell whether a ranking may merge two agents: same text and same languages."""
    return (
        (one.description, one.languages) == (other.description, other.languages)
        and bool(one.description or one.instructions)
        and (one.instructions or "").strip() == (other.instructions or "").strip()
    )


def _summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    ranks = [outcome.rank for outcome in outcomes if outcome.case.expected]
    confusions = Counter((each.wanted, each.chosen) for each in outcomes if not each.passed)

    def mean(gain: Callable[[int], float]) -> float | None:
        return round(fmean(gain(rank) if rank else 0 for rank in ranks), 4) if ranks else None

    return {
        "total": len(outcomes),
        "passed": len(outcomes) - confusions.total(),
        "failed": confusions.total(),
        "top_1": mean(lambda rank: rank == 1),
        "recall_at_5": mean(lambda rank: 1),
        "ndcg_at_5": mean(lambda rank: 1 / math.log2(rank + 1)),
        "confused": [
            {"expected": wanted, "chosen": chosen, "count": count}
            for (wanted, chosen), count in confusions.most_common(_CONFUSIONS_SHOWN)
        ],
    }
