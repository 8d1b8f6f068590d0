"""The request that an agent is called with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from callboard.journal.records import CallRecord

USER = "user"


class Chain(NamedTuple):
    """The agents that the work has passed through, as a linked list from the newest."""

    agent: str = USER
    before: Chain | Callable[[], Sequence[str]] = tuple
    """The rest of the chain, or a function that fetches it, oldest first."""

    def agents(self) -> tuple[str, ...]:
        """Return the agents' ids, oldest first."""
        agents: list[str] = []
        link: Chain | Callable[[], Sequence[str]] = self
        while isinstance(link, Chain):
            agents.append(link.agent)
            link = link.before
        return (*link(), *reversed(agents))


class Handoff(NamedTuple):
    """What an agent is asked to do, and where in the run the request comes from."""

    key: str
    input: Any
    task: str | None = None
    reason: str | None = None
    timeout: float | None = None
    inherited: bool = False
    """Whether the input is only the previous step's output, rather than written for this one."""
    results: Mapping[str, Any] = MappingProxyType({})
    chain: Chain = Chain()
    callers: tuple[str, ...] = ()
    """The agents that are waiting for this call to end, outermost first."""
    rights: tuple[str, ...] | None = None
    """The rights that its callers pass on. None means all those of the run's grant."""

    def start_record(self, agent: str, now: float) -> CallRecord:
        """Return the record of this request, for a call that has not run yet."""
        record: CallRecord = {
            "agent": agent,
            "from": self.chain.agent,
            "status": "cancelled",
            "started": now,
        }
        if self.task is not None:
            record["task"] = self.task
        if self.reason is not None:
            record["reason"] = self.reason
        return record
