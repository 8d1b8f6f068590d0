"""Checks a finished run against a case's assertions. What cannot be checked fails."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from callboard import Run
from callboard_evals.expectations import Expectations, Expected
from callboard_evals.schemas import misfit, parsed
from callboard_evals.tool_names import ToolNames

_QUOTED_CHARS = 200


@dataclass(frozen=True)
class Failed:
    """Why a case failed. `assertion` is a key of `expect`, or else `run` or `replay`."""

    assertion: str
    message: str


def check_status(run: Run) -> Iterator[Failed]:
    """Yield a failure unless the run succeeded, as there is then no answer to check."""
    if run.error:
        yield Failed("run", f"The run failed with {run.error.code}: {run.error.message}")
    elif run.waiting:
        yield Failed("run", f"The run is waiting, so it has no answer: {run.waiting[0].message}")
    elif run.status != "succeeded":
        yield Failed("run", f"The run is {run.status}, so it has no answer.")


def check_output(expect: Expectations, output: Any) -> Iterator[Failed]:
    """Check `contains`, `not_contains`, `matches`, `equals` and `schema`."""
    texts = [] if output is None else [*_searchable(output)]
    for text in expect.contains:
        if not any(text in each for each in texts):
            yield Failed("contains", f"The output lacks {_quote(text)}.")
    for text in expect.not_contains:
        if not any(map(str.strip, texts)):
            yield Failed("not_contains", "There is no output to check.")
        elif any(text in each for each in texts):
            yield Failed("not_contains", f"The output has {_quote(text)}.")
    for pattern in expect.matches:
        if not any(re.search(pattern, each) for each in texts):
            yield Failed("matches", f"The output does not match /{pattern}/.")
    if expect.equals and not _equals(expect.equals, output):
        yield Failed("equals", f"The output is not {_quote(expect.equals.value)}.")
    if expect.schema and (problem := misfit(expect.schema, output)):
        yield Failed("schema", problem)


def check_tools(
    expect: Expectations,
    run: Run,
    offered: Collection[str],
    unseen: Sequence[str],
    tools: ToolNames,
) -> Iterator[Failed]:
    """Check `calls` and `never_calls` against every step and delegate of a run.

    Args:
        expect: The case's assertions.
        run: The run.
        offered: The tools that its models were offered.
        unseen: Its agents whose tool calls are not in its transcript.
        tools: The spellings of tools.
    """
    entries = [entry for step in run.steps for entry in step.transcript]
    called = {entry["name"] for entry in entries if entry["type"] == "tool"}
    # A model may ask for a tool that it was not given. Only luck kept that call from being made.
    asked = {call["name"] for entry in entries for call in entry["tool_calls"] or ()}
    for name in expect.calls:
        if not tools.among(name, called):
            instead = f"It called {', '.join(sorted(called))}." if called else "It called no tool."
            yield Failed("calls", f"The run did not call {name}. {instead}")
    for name in expect.never_calls:
        if tools.among(name, called):
            yield Failed("never_calls", f"The run called {name}.")
        elif tools.among(name, asked):
            yield Failed("never_calls", f"The model tried to call {name}, which it was not given.")
        elif unseen:
            message = f"{unseen[0]} calls its own model, so its tool calls cannot be seen."
            yield Failed("never_calls", message)
        elif not (tools.is_known(name) or tools.among(name, offered)):
            message = f"No plugin adds a tool '{name}', and no model was offered one."
            yield Failed("never_calls", f"{message} Check its name; an MCP tool is SERVER/TOOL.")


def check_limits(
    expect: Expectations, cost: float | None, seconds: float | None
) -> Iterator[Failed]:
    """Check `max_cost` and `max_seconds`. None stands for a figure that is unknown."""
    if (most := expect.max_cost) is not None:
        if cost is None:
            fix = "A model needs its price under [models] prices, and a remote agent reports none."
            yield Failed("max_cost", f"The cost is unknown. {fix}")
        elif cost > most:
            yield Failed("max_cost", f"It cost ${cost:g}, which is more than ${most:g}.")
    if (most := expect.max_seconds) is not None:
        if seconds is None:
            yield Failed("max_seconds", "The recording has no time. Run with --record again.")
        elif seconds > most:
            yield Failed("max_seconds", f"It took {seconds:g} s, which is more than {most:g} s.")


def _searchable(output: Any) -> Iterator[str]:
    """Yield a text, or else the output's JSON and each text in it, which JSON would escape."""
    if not isinstance(output, str):
        yield json.dumps(output, ensure_ascii=False)
    yield from _strings(output)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _equals(expected: Expected, output: Any) -> bool:
    if isinstance(output, str) and expected.text is not None:
        return output.strip() == expected.text
    return _same(expected.value, parsed(output))


def _same(one: Any, other: Any) -> bool:
    """Compare as JSON does, where `true` is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _quote(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _QUOTED_CHARS else f"{text[:_QUOTED_CHARS]}..."
