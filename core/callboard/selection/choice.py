"""The outcome of a selection."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Any

from callboard.catalog.agent import Agent
from callboard.diagnostics import Diagnostic
from callboard.errors import NotFoundError
from callboard.names import did_you_mean
from callboard.selection.judging import Judge, Verdict
from callboard.selection.query import Query

_CONTENDERS, _CONTENDING_SHARE = 3, 2 / 3
"""An agent's workflows are suggested if it ranks this high, with this share of the best score."""
Objection = Callable[[Agent], str | None]
"""Returns why an agent cannot be chosen, or None if it can."""
_MAX_RUNNABLE_TRIES = 10
"""How many candidates `Choice.runnable` tries. Lower ones are chance matches."""


def unavailability(agent: Agent) -> str | None:
    """Return why an agent cannot run on this machine, or None if it can."""
    return agent.unavailable() if agent.unavailable else None


@dataclass(frozen=True)
class Candidate:
    """An agent that passed every strategy.

    Attributes:
        agent: The agent.
        score: From 0 to 1, as given by the last strategy that scored; 1 if none did.
        reasons: Why it ranks where it does, as clauses such as "has the tag review".
    """

    agent: Agent
    score: float
    reasons: Sequence[str]


@dataclass(frozen=True)
class Rejection:
    """An agent that a strategy dropped.

    Attributes:
        agent: The agent.
        strategy: The name of the strategy.
        reason: Why, as a clause such as "is inactive".
    """

    agent: Agent
    strategy: str
    reason: str


@dataclass(frozen=True)
class Choice:
    """The result of a selection.

    Attributes:
        query: What was asked.
        best: The chosen agent, or None if nothing fits and there is no fallback.
        fallback: Whether nothing fitted, so that `best` is the fallback agent.
        fit: How well the best candidate fits the task, from 0 to 1. It is 1 if no strategy
            measured it, and 0 if there is no candidate.
        candidates: The top agents, best first, up to the selection's limit.
        diagnostics: Problems met while selecting, such as a strategy that failed.
        judged: Whether a model has picked `best`, or has found that none fits.
        judge_reason: The reason that the model gave.
        notes: What happened after the ranking: an agent was passed over, or the judge failed.
    """

    query: Query
    best: Agent | None
    fallback: bool
    fit: float
    candidates: Sequence[Candidate]
    diagnostics: Sequence[Diagnostic]
    _rejections: Callable[[], Iterable[Rejection]] = field(repr=False, compare=False)
    _leaders: Callable[[], Iterable[Candidate]] = field(repr=False, compare=False)
    """The top candidates for `runnable` to try, whatever the limit on `candidates`."""
    _: KW_ONLY
    judged: bool = False
    judge_reason: str | None = None
    notes: Sequence[str] = ()
    _judge: Judge | None = field(default=None, repr=False, compare=False)
    _fallback: Callable[[], Agent | None] = field(default=lambda: None, repr=False, compare=False)
    _without: Callable[[Collection[Agent]], Choice] | None = field(
        default=None, repr=False, compare=False
    )
    """Makes the same selection again, without some agents."""

    @cached_property
    def rejected(self) -> Sequence[Rejection]:
        """Each agent that was dropped, with the strategy that dropped it."""
        return list(self._rejections())

    @property
    def workflows(self) -> list[str]:
        """The workflows that begin with the best agent for a task, or with a close runner-up."""
        if self.fallback or not self.query.task or self.query.capabilities:
            return []
        leaders = list(islice(self._leaders(), _CONTENDERS))
        close = (each for each in leaders if each.score >= _CONTENDING_SHARE * leaders[0].score)
        return [*dict.fromkeys(name for each in close for name in each.agent.workflows)]

    def require(self) -> Agent:
        """Return `best`.

        Raises:
            NotFoundError: No agent was chosen.
        """
        if self.best is not None:
            return self.best
        offered = {name for each in self.rejected for name in each.agent.capabilities}
        hints = [did_you_mean(name, offered) for name in {*self.query.capabilities} - offered]
        fix = next(filter(None, hints), "'callboard select --explain' says why.")
        notes = (
            [*self.notes, str(Verdict(None, self.judge_reason))]
            if self.judge_reason
            else self.notes
        )
        why = f" ({'; '.join(notes)})" if notes else ""
        raise NotFoundError(f"No agent matches {self.query}{why}.", fix=fix)

    def runnable(self) -> tuple[Agent, list[str]]:
        """Return the best agent that can run on this machine.

        Returns:
            The agent, and `notes` with one more for each better agent that is unavailable.

        Raises:
            NotFoundError: No agent was chosen, or none of the top ten can run.
        """
        best, notes = self.require(), [*self.notes]
        leaders = islice(self._leaders(), _MAX_RUNNABLE_TRIES)
        for agent in [best] if self.fallback else (each.agent for each in leaders):
            if not (reason := unavailability(agent)):
                return agent, notes
            notes.append(f"{agent.id} was passed over: {reason}")
        raise NotFoundError(f"No agent for {self.query} can run here. {' '.join(notes)}")

    def why(self, agent: Agent) -> str:
        """Return the reasons for an agent's rank, joined into one clause.

        Args:
            agent: One of `candidates`, or the agent that `runnable` returned.
        """
        if self.judge_reason:
            return str(Verdict(None if self.fallback else agent.id, self.judge_reason))
        if self.fallback:
            return "nothing fits, so the fallback answers"
        known = chain(self.candidates, self._leaders())
        return ", ".join(next(each.reasons for each in known if each.agent is agent))

    def to_json(self) -> dict[str, Any]:
        """Return the choice as `callboard select` shows it."""
        return {
            "best": self.best and self.best.to_json(),
            "fallback": self.fallback,
            "fit": self.fit,
            "judged": self.judged,
            "judge_reason": self.judge_reason,
            "notes": list(self.notes),
            "candidates": [
                {"agent": each.agent.to_json(), "score": each.score, "reasons": list(each.reasons)}
                for each in self.candidates
            ],
            "workflows": self.workflows,
            "rejected": [
                {"agent": each.agent.id, "strategy": each.strategy, "reason": each.reason}
                for each in self.rejected
            ],
        }
