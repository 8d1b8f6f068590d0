"""One call of one agent, as data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

USER = "user"


class Trail(NamedTuple):
    """The agents that the work has passed through, newest first. Extending it copies nothing."""

    agent: str = USER
    before: Trail | Callable[[], Sequence[str]] = tuple
    """The rest of the trail, or a way to fetch it, oldest first."""

    def unrolled(self) -> tuple[str, ...]:
        """Return the agents, oldest first."""
        agents: list[str] = []
        trail: Trail | Callable[[], Sequence[str]] = self
        while isinstance(trail, Trail):
            agents.append(trail.agent)
            trail = trail.before
        return (*trail(), *reversed(agents))


class Handoff(NamedTuple):
    """What an agent is asked, and what it may know of how that came about."""

    key: str
    input: Any
    task: str | None = None
    reason: str | None = None
    timeout: float | None = None
    inherited: bool = False
    """Whether the input is merely the output of the step before."""
    results: Mapping[str, Any] = MappingProxyType({})
    trail: Trail = Trail()
    callers: tuple[str, ...] = ()
    """The agents that are waiting for this call to end, outermost first."""
    rights: tuple[str, ...] | None = None
    """The most that its callers leave it of the run's grant. None is all of it."""
