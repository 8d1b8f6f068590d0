"""What a judge is asked about a choice, and what its verdict means.

A judge is an agent that a strategy offers. It gets the task and `candidates`, and returns `agent`,
which is a candidate's id or None, and `reason`. This module is pure, so that the interpreter can
use it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from callboard.catalog.agent import Agent
from callboard.errors import Failure, NotFoundError, OperationError

SHORTLIST = 12
"""How many candidates a judge sees."""
TIMEOUT_SECONDS = 120
_DESCRIPTION_CHARACTERS = 600
_EXAMPLES, _EXAMPLE_CHARACTERS = 3, 200
_REASON_CHARACTERS = 300


class Judge(NamedTuple):
    """The id of the agent that judges, and whether it does so unasked."""

    agent: str
    by_default: bool


class Verdict(NamedTuple):
    """The id of the agent that a judge picked, or None if none fits, and its reason."""

    agent: str | None
    reason: str

    @classmethod
    def of(cls, output: Any, question: Mapping[str, Any]) -> Verdict:
        """Read a judge's output, which middleware may have changed.

        Raises:
            OperationError: It is no verdict, or names an agent that is not on the shortlist.
        """
        allowed = [None, *(each["id"] for each in question["candidates"])]
        if not isinstance(output, dict) or output.get("agent", "") not in allowed:
            raise OperationError("It named no agent of the shortlist.")
        reason = " ".join(str(output.get("reason") or "it gave no reason").split())
        return cls(output["agent"], reason[:_REASON_CHARACTERS])

    def __str__(self) -> str:
        outcome = "picked it" if self.agent else "found that none fits"
        return f"the judge {outcome}: {self.reason}"


def question_about(shortlist: Iterable[Agent]) -> dict[str, Any]:
    """Return a judge's input."""
    return {
        "candidates": [
            {
                "id": agent.id,
                "description": (agent.description or agent.name)[:_DESCRIPTION_CHARACTERS],
                "examples": [each[:_EXAMPLE_CHARACTERS] for each in agent.examples[:_EXAMPLES]],
            }
            for agent in shortlist
        ]
    }


def failure_note(message: str) -> str:
    """Return the note that a choice carries when its judge failed."""
    return f"the judge failed, so the offline ranking stands: {message}"


def after_judging(selected: Mapping[str, Any], call: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a `select` step has chosen, given its offline result and the judge's call."""
    judge = selected["judge"]
    try:
        if "error" in call:
            raise OperationError(call["error"]["message"])
        verdict = Verdict.of(call["output"], judge["input"])
    except OperationError as error:
        return {**selected, "reason": f"{failure_note(error.message)}; {selected.get('reason')}"}
    if agent := verdict.agent or judge["otherwise"]:
        return {"agent": agent, "reason": str(verdict)}
    return {"error": Failure.of(NotFoundError(f"No agent matches: {verdict}")).to_json()}
