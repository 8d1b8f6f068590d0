"""The interpreter's calls as JSON, for a worker on another machine to make."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

from callboard.execution.handoff import Handoff, Trail
from callboard.execution.policies import Setback
from callboard.runs.records import Failure
from callboard.selection.query import Query
from callboard.workflow.engine import Choose, Consult, Invoke
from callboard.workflow.model import ErrorHandling
from callboard.workflow.plan import Scope, Scoped

Recall = Callable[[str], Any]
"""Gives a part of the run's past, by name, as JSON values."""


@dataclass(frozen=True)
class Errand:
    """One call, for `Worker.perform`.

    Earlier results and the chain of agents grow with the run, and few agents look at them. So
    they stay behind, and the worker that wants one has the engine `recall` it.
    """

    key: str
    call: dict[str, Any]
    recall: Recall


def pack(key: str, call: Invoke | Choose | Consult, **more: Any) -> Errand:
    """Return the errand for a call."""
    fields: dict[str, Any]
    past: dict[str, Callable[[], Any]] = {}
    if isinstance(call, Consult):
        handling = call.handling.model_dump(mode="json", exclude_unset=True)
        fields = {"kind": "consult", "handling": handling, "setback": asdict(call.setback)}
    elif isinstance(call, Choose):
        fields = {"kind": "choose", "query": asdict(call.query), "fallback": call.fallback}
    else:
        handoff = call.handoff._asdict()
        results, trail = handoff.pop("results"), handoff.pop("trail")
        past = {"results": partial(dict, results), "chain": trail.unrolled}
        fields = {"kind": "invoke", "agent": call.agent, "handoff": handoff, "from": trail.agent}
    if not isinstance(call, Consult):
        fields["scope"] = {name: scoped.to_json() for name, scoped in call.scope.items()}
    return Errand(key, fields | more, lambda name: past[name]())


def unpack(errand: Errand) -> Invoke | Choose | Consult:
    """Return the call that `pack` was given."""
    call = errand.call
    if call["kind"] == "consult":
        setback = call["setback"] | {"error": Failure(**call["setback"]["error"])}
        return Consult(ErrorHandling.model_validate(call["handling"]), Setback(**setback))
    scope: Scope = {name: Scoped.from_json(each) for name, each in call["scope"].items()}
    if call["kind"] == "choose":
        return Choose(Query(**_with_tuples(call["query"])), call["fallback"], scope)
    handoff = Handoff(
        **_with_tuples(call["handoff"]) | {"input": call["handoff"]["input"]},
        results=_Recalled(errand.recall),
        trail=Trail(call["from"], lambda: errand.recall("chain")[:-1]),
    )
    return Invoke(call["agent"], handoff, scope, None)


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


class _Recalled(Mapping[str, Any]):
    """Earlier results, fetched when they are first looked at."""

    def __init__(self, recall: Recall) -> None:
        self._recall = recall

    @cached_property
    def _results(self) -> dict[str, Any]:
        return dict(self._recall("results"))

    def __getitem__(self, key: str) -> Any:
        return self._results[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)
