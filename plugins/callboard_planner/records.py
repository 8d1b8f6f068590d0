"""What the scout, the validator and the executor pass to each other."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(kw_only=True)
class Route:
    """Agents in the order in which they would run."""

    path: list[str]
    tasks: list[str] = field(default_factory=list)
    """Each agent's share of the task."""
    reasons: list[str] = field(default_factory=list)
    """Why each agent is there."""
    score: float = 0.0


@dataclass(kw_only=True)
class Attempt:
    """A path of an earlier round, and what the validator made of it."""

    path: list[str]
    score: float = 0.0
    feedback: list[str] = field(default_factory=list)
    blamed: list[str] = field(default_factory=list)
    """The agents that should not have been on it."""
    missing: list[str] = field(default_factory=list)
    """The work that no agent on it would do."""


@dataclass(kw_only=True)
class Plan(Route):
    """A route, with all that it takes to judge it or to run it."""

    task: str = ""
    input: dict[str, Any] = field(default_factory=dict)
    among: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    tried: list[Attempt] = field(default_factory=list)
    approved: bool | None = None
    """None until a validator has seen it."""


@dataclass(kw_only=True)
class Proposal(Plan):
    """The scout's best route, and the shortlist that it heads when its lead is not clear."""

    decision: Literal["commit", "shortlist"]
    lead: float
    shortlist: list[Route]
    notes: list[str]


@dataclass(kw_only=True)
class Verdict(Plan):
    """A plan as the validator scored it."""

    criteria: dict[str, bool]
    feedback: list[str]
