"""The interpreter's effects as JSON, for a worker on another machine to perform.

Engines store this JSON in their histories, so its keys never change.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

from callboard.agents.handoff import Chain, Handoff
from callboard.errors import Failure
from callboard.journal.records import Record
from callboard.journal.resume import RunUsage
from callboard.runtime.effects import ApplyPolicy, CallAgent, SelectAgent
from callboard.selection.query import Query
from callboard.workflow.model import ErrorHandling
from callboard.workflow.plan import Scope, ScopedAgent
from callboard.workflow.policies import FailedAttempt


@dataclass(frozen=True)
class RemoteCall:
    """One call for `Worker.perform`.

    Attributes:
        key: Its journal key, which is unique within the run.
        call: What to do, as JSON values.
        recall: Fetches a part of the run's past by name, as JSON values. Earlier results and the
            chain of agents grow with the run and few agents read them, so they are not in `call`.
        store: On the worker's side, stores the records of calls inside the step as they finish,
            and has them passed to `Coordinator.receive`. It returns False to have the step stop
            before its next call, and its coordinator pause. Without it, they come back with the
            result, so a lost worker loses them.
        is_retry: On the worker's side, whether a lost worker may have stored some already.
        text: On the worker's side, an empty dictionary for an engine that has a `StreamingStore`.
            The worker adds each piece of streamed text, under the key of the handoff that wrote it.
    """

    key: str
    call: dict[str, Any]
    recall: Callable[[str], Any]
    store: Callable[[list[Record]], Awaitable[bool]] | None = None
    is_retry: bool = False
    text: dict[str, list[str]] | None = None


def pack(
    key: str,
    effect: CallAgent | SelectAgent | ApplyPolicy,
    usage: RunUsage,
    inner: Callable[[], Sequence[Record]] = tuple,
) -> RemoteCall:
    """Serialise an effect. `usage` is for the run's limits, and `inner` gives the step's calls."""
    fields: dict[str, Any]
    past: dict[str, Callable[[], Any]] = {}
    if isinstance(effect, ApplyPolicy):
        handling = effect.handling.model_dump(mode="json", exclude_unset=True)
        fields = {"kind": "consult", "handling": handling, "setback": asdict(effect.attempt)}
    elif isinstance(effect, SelectAgent):
        fields = {"kind": "choose", "query": asdict(effect.query), "fallback": effect.fallback}
        fields |= {} if effect.judge is None else {"judge": effect.judge}
    else:
        handoff = effect.handoff._asdict()
        results, chain = handoff.pop("results"), handoff.pop("chain")
        past = {"results": partial(dict, results), "chain": chain.agents, "inner": inner}
        fields = {"kind": "invoke", "agent": effect.agent, "handoff": handoff, "from": chain.agent}
        fields["spent"] = {"calls": usage.calls, "usage": usage.without(key)}
        fields["spent"] |= {"cost": cost} if (cost := usage.cost_without(key)) else {}
        fields |= {"has_inner": True} if inner() else {}
    if not isinstance(effect, ApplyPolicy):
        fields["scope"] = {name: scoped.to_json() for name, scoped in effect.scope.items()}
    return RemoteCall(key, fields, lambda name: past[name]())


def unpack(remote: RemoteCall) -> tuple[CallAgent | SelectAgent | ApplyPolicy, RunUsage]:
    """Return the effect and the usage that `pack` was given."""
    call = remote.call
    if call["kind"] == "consult":
        attempt = call["setback"] | {"error": Failure(**call["setback"]["error"])}
        handling = ErrorHandling.model_validate(call["handling"])
        return ApplyPolicy(handling, FailedAttempt(**attempt)), RunUsage()
    scope: Scope = {name: ScopedAgent.from_json(each) for name, each in call["scope"].items()}
    if call["kind"] == "choose":
        query = Query(**_with_tuples(call["query"]))
        return SelectAgent(query, call["fallback"], scope, call.get("judge")), RunUsage()
    handoff = Handoff(
        **_with_tuples(call["handoff"]) | {"input": call["handoff"]["input"]},
        results=_LazyResults(remote.recall),
        chain=Chain(call["from"], lambda: remote.recall("chain")[:-1]),
    )
    spent = call["spent"]
    usage = RunUsage(spent["calls"], Counter(spent["usage"]), spent.get("cost", 0.0))
    return CallAgent(call["agent"], handoff, scope, None), usage


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


class _LazyResults(Mapping[str, Any]):
    """Earlier steps' results, fetched when they are first read."""

    def __init__(self, recall: Callable[[str], Any]) -> None:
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
