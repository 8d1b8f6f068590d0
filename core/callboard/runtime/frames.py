"""Where the interpreter stands in a plan, and what it carries from step to step."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from callboard.agents.handoff import Chain, Handoff
from callboard.workflow.model import ErrorHandling, Step
from callboard.workflow.plan import Plan, Scope


class Flow(NamedTuple):
    """What passes from one step to the next."""

    value: Any
    chain: Chain


@dataclass(frozen=True, slots=True)
class Frame:
    """The position of a list of steps in a run, and the variables that they can read."""

    plan: Plan
    prefix: str
    variables: Mapping[str, Any]
    results: ChainMap[str, Any]
    handling: ErrorHandling
    scope: Scope
    callers: tuple[str, ...]
    rights: tuple[str, ...] | None

    def inner(self, prefix: str, **variables: Any) -> Frame:
        """Return a frame whose steps' results stay its own until they are merged."""
        results = self.results.new_child()
        merged = {**self.variables, **variables, "steps": results}
        return replace(self, prefix=prefix, variables=merged, results=results)


@dataclass(slots=True)
class Attempt:
    """One try at one step."""

    step: Step
    key: str
    frame: Frame
    after: str | None
    flow: Flow
    """Its input, once that has been worked out."""
    fallback_agent: str | None

    def handoff(self, key: str, input: Any, task: str | None) -> Handoff:
        """Return the request for a workflow or an agent that runs inside this step."""
        callers, rights = self.frame.callers, self.frame.rights
        return Handoff(key, input, task, chain=self.flow.chain, callers=callers, rights=rights)


def exposed_ids(step: Step) -> Iterator[str]:
    """Yield the steps within a step that later steps can refer to."""
    for inner in () if step.for_each is not None else step.parallel or step.steps or ():
        yield inner.id
        yield from exposed_ids(inner)
