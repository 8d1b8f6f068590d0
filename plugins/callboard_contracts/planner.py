"""The ids, inputs and outputs of the planner's agents. docs/reference/planning.md has each key.

The dataclasses' names and docstrings appear in the agents' JSON Schemas.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

SCOUT = "planner:scout"
VALIDATOR = "planner:validator"
EXECUTOR = "planner:executor"

OnFailure = Literal["stop", "continue"]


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
    """The agents to remove from the path."""
    missing: list[str] = field(default_factory=list)
    """The work that the path leaves undone."""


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


class ScoutInput(TypedDict):
    """The parameters of `SCOUT` that other plugins pass. It returns a `Proposal`."""

    task: str
    guidance: str
    among: list[str]
    capabilities: list[str]
    end_with: str | None
    max_steps: int
    beam: int
    margin: float
    judge: bool | None
    tried: list[dict[str, Any]]


class ValidatorInput(TypedDict):
    """The parameters of `VALIDATOR` that other plugins pass. It returns a `Verdict`."""

    plan: dict[str, Any]
    questions: dict[str, str]
    judge: bool | None


class ExecutorInput(TypedDict):
    """The input of a step that calls `EXECUTOR`. `plan` and `data` are `$` references."""

    plan: str
    data: str
    on_failure: OnFailure


class ExecutorOutput(TypedDict):
    """What `EXECUTOR` returns: its steps' ids, their outputs by id, and the last output."""

    path: list[str]
    results: dict[str, Any]
    result: Any
