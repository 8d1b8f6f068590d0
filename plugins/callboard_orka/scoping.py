"""Which agents each scout of a file may propose, and the mistakes of scope to be made there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from callboard_orka.nodes import WORKERS, Executor, Router, Scout, Search
from callboard_orka.reading import Address, Definition, Findings, Flow

_MOVE_UP = "Move {} up to the file's top-level 'agents', and out of any orchestrator's list."


@dataclass(frozen=True, eq=False)
class Call:
    """One place from which a node is called, and the step that it became."""

    definition: Definition
    at: Address
    scope: Mapping[str, Definition]
    callers: tuple[Definition, ...]
    """The loops, forks, routers and failovers that lead to it."""
    step: dict[str, Any]


class Scoping:
    """Looks at all the calls of one file together."""

    def __init__(self, flow: Flow, calls: Sequence[Call], findings: Findings) -> None:
        self._flow = flow
        self._calls = calls
        self._findings = findings
        self._called = {call.definition for call in calls}

    def candidates(self, scout: Call) -> list[Definition]:
        """Return the agents in a scout's sight that were meant for a path.

        Those are the ones that nothing else calls, and top-level ones that advertise themselves.
        """
        top = self._flow.definitions.values()
        return [
            each
            for each in scout.scope.values()
            if isinstance(each.node, WORKERS)
            if each not in self._called or (each in top and _advertises(each))
        ]

    def check(self, *, followed: bool) -> None:
        """Report the mistakes. With `followed`, each scout runs its own path."""
        for call in self._calls:
            node = call.definition.node
            if isinstance(node, Scout):
                self._check_sight(call)
                if followed:
                    self._check_path(call, call)
            elif isinstance(node, Executor):
                for scout in self._scouts_of(node):
                    self._check_path(scout, call)
            elif call.callers and isinstance(call.callers[-1].node, Router):
                self._check_route(call)

    def _scouts_of(self, executor: Executor) -> Iterator[Call]:
        source = executor.path_source.split(".")
        for call in self._calls:
            names = [each.node.id for each in (*call.callers, call.definition)]
            if isinstance(call.definition.node, Scout) and source[0] in names:
                yield call

    def _check_sight(self, scout: Call) -> None:
        if self.candidates(scout):
            return
        message = f"The scout '{scout.definition.node.id}' can see no agent to propose"
        fix = (
            "Define some in the top-level 'agents', and leave them out of the orchestrator's list."
        )
        hidden = [
            f"'{each.node.id}' is inside '{home.node.id}'"
            for home in self._flow.everything()
            if home.inner and home not in scout.callers
            for each in home.inner.definitions.values()
            if isinstance(each.node, WORKERS)
        ]
        if hidden:
            message, fix = f"{message}: {', '.join(hidden)}", _MOVE_UP.format("them")
        self._findings.error(scout.definition.at, "blind-scout", f"{message}.", fix)

    def _check_path(self, scout: Call, executor: Call) -> None:
        runner = executor.definition.node.id
        for each in self.candidates(scout):
            name = each.node.id
            if name not in executor.scope:
                home = next(c for c in scout.callers if c.inner and name in c.inner.definitions)
                message = (
                    f"The agent '{name}' is defined only inside '{home.node.id}', "
                    f"so '{runner}' could not run a path through it."
                )
                self._findings.error(each.at, "inner-scope-agent", message, _MOVE_UP.format("it"))
            elif call := next((call for call in self._calls if call.definition is each), None):
                message = f"The agent '{name}' may run twice: here, and on the path of '{runner}'."
                fix = "Take it off this list; a path needs only the definition."
                self._findings.warn(call.at, "runs-twice", message, fix)

    def _check_route(self, routed: Call) -> None:
        if any(isinstance(each.node, Router) for each in routed.callers[:-1]):
            return  # Its namesake may be on another route, and then only one of them runs.
        for call in self._calls:
            if call.definition is routed.definition and call.callers == routed.callers[:-1]:
                name, router = call.definition.node.id, routed.callers[-1].node.id
                message = f"The agent '{name}' may run twice: here, and on a route of '{router}'."
                self._findings.warn(call.at, "runs-twice", message, "Take it off one of the lists.")


def _advertises(definition: Definition) -> bool:
    node = definition.node
    return bool(node.capabilities) or node.is_terminal or isinstance(node, Search)
