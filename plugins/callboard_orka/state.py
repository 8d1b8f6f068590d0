"""What an OrKa node knows, worked out from the outputs of the steps before it.

Each output carries a stamp: its node, its loop, and a number that is higher than that of every
output its node could see. That tells outputs from what a skipped or failed step passed on, and
this round's from the last one's.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from callboard import Context
from callboard.names import slug
from callboard_orka.nodes import Loop, Node, node_in

STAMP = "_node"
MISSING: Any = object()
PAST_LOOPS = 20
"""How many rounds a loop remembers."""

_HOLDERS = {"loop": "result", "path_executor": "results", "graph-scout": "results"}
"""The types that hold other nodes' outputs, and the key under which they do."""


class Output(dict[str, Any]):
    """A node's output as templates see it, which is without its stamp."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        super().__init__((key, _seen(value)) for key, value in stored.items() if key != STAMP)
        self.stored = stored
        self.stamp: Mapping[str, Any] = stored[STAMP]

    @property
    def inner(self) -> dict[str, Output]:
        """The outputs of its last round, or of its path."""
        outputs: dict[str, Output] = self.get(_HOLDERS.get(self.stamp["type"], ""), {})
        return outputs

    @property
    def response(self) -> Any:
        """What it has to say: its `response`, what it recalled or merged, or else all of it."""
        if self.stamp["type"] == "memory" and "memories" in self:
            return "\n".join(each["content"] for each in self["memories"])
        return self.get("response", self.get("merged", self))


class State:
    """The input, the earlier outputs and the loop of one step."""

    def __init__(self, given: Mapping[str, Any], context: Context) -> None:
        self.given = given
        """The step's input, as the translator wrote it."""
        self.context = context
        self.input = given.get("input")
        self.loops: list[str] = given.get("loops", [])
        self.round: int = given.get("round", 1)
        stamped = filter(is_stamped, [*given.get("earlier", ()), *context.results.values()])
        outputs = sorted(map(Output, stamped), key=lambda each: each.stamp["index"])
        self.index: int = outputs[-1].stamp["index"] + 1 if outputs else 1
        self._by_loop: dict[str | None, dict[str, Output]] = defaultdict(dict)
        for output in outputs:
            self._take(output)
        self.outputs = _latest(
            output for loop in (None, *self.loops) for output in self._by_loop[loop].values()
        )
        """OrKa's `previous_outputs`, oldest first."""

    def _take(self, output: Output) -> None:
        id, outputs = output.stamp["id"], [output]
        if output.stamp["type"] == "loop":
            self._by_loop.pop(id, None)  # That round is over.
        else:
            outputs = [*output.inner.values(), output]
        level = self._by_loop[output.stamp["loop"]]
        self._by_loop[output.stamp["loop"]] = _latest([*level.values(), *outputs])

    @property
    def this_round(self) -> dict[str, Output]:
        """The outputs of the innermost loop's round so far."""
        return self._by_loop[self.loops[-1]] if self.loops else {}

    @cached_property
    def loop(self) -> Loop | None:
        """The innermost loop round this step."""
        scorer = self.loops and self.context.scope[slug(scorer_of(self.loops[-1]))]
        node = node_in(scorer.extra) if scorer else None
        return node if isinstance(node, Loop) else None

    @property
    def last_round(self) -> Output | None:
        """The loop's output as of the round before; outside a loop, that of the latest."""
        if self.loop is None:
            return next(self.newest("loop"), None)
        level = self._by_loop[self.loops[-2] if len(self.loops) > 1 else None]
        return level.get(self.loop.id) if self.round > 1 else None

    @cached_property
    def past_loops(self) -> list[dict[str, Any]]:
        """What was noted of each earlier round, with those of earlier runs if they are kept."""
        if self.last_round:
            return list(self.last_round["past_loops"])
        if self.loop and self.loop.persist_across_runs:
            kept = self.context.memory.search(self.loop_namespace, limit=PAST_LOOPS)
            return [json.loads(each.text) for each in reversed(kept)]
        return []

    @property
    def loop_namespace(self) -> str:
        """Where in memory the innermost loop keeps its rounds."""
        return f"orka-loops:{self.context.agent.source}:{self.loops[-1]}"

    def newest(self, *types: str) -> Iterator[Output]:
        """Yield the outputs of some types of node, newest first."""
        return (each for each in reversed(self.outputs.values()) if each.stamp["type"] in types)

    def stamped(self, node: Node, output: Mapping[str, Any]) -> dict[str, Any]:
        """Return a node's output as it is stored. What it has under `STAMP` joins the stamp."""
        loops = self.loops[:-1] if isinstance(node, Loop) else self.loops
        stamp = {"id": node.id, "type": node.type, "loop": next(reversed(loops), None)}
        return {**output, STAMP: {**output.get(STAMP, {}), **stamp, "index": self.index}}


def scorer_of(loop: str) -> str:
    """Return the name of the agent that ends each round of a loop."""
    return f"{loop}.score"


def is_stamped(value: Any) -> bool:
    """Say whether a value is the output of a node."""
    return isinstance(value, dict) and isinstance(value.get(STAMP), dict)


def member(holder: Mapping[str, Any], key: Any) -> Any:
    """Look a key up as OrKa's templates do, or return `MISSING`.

    OrKa wraps outputs in `result` or `response` as it pleases, so files name those at will.
    """
    if key in holder:
        return holder[key]
    if not isinstance(holder, Output):
        return MISSING
    if key in ("response", "result"):
        return holder
    wrapped = holder.get("result")
    return wrapped.get(key, MISSING) if isinstance(wrapped, dict) else MISSING


def follow(value: Any, dotted: str) -> Any:
    """Return what a dotted path leads to, or `MISSING`."""
    if isinstance(value, Mapping) and dotted in value:
        return value[dotted]
    for key in dotted.split("."):
        if isinstance(value, list) and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        elif not isinstance(value, Mapping) or (value := member(value, key)) is MISSING:
            return MISSING
    return value


def as_text(value: Any) -> str:
    """Return a value as it goes into a prompt."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def _seen(value: Any) -> Any:
    if isinstance(value, dict):
        return Output(value) if is_stamped(value) else {k: _seen(v) for k, v in value.items()}
    return value


def _latest(outputs: Iterable[Output]) -> dict[str, Output]:
    latest: dict[str, Output] = {}
    for output in outputs:
        latest.pop(output.stamp["id"], None)
        latest[output.stamp["id"]] = output
    return latest
