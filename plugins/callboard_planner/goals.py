"""Breaks a task into goals, and has the selection pipeline say who serves each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from callboard import Agent, Context

FIT = 0.5
"""The score that the pipeline gives to a match no better than luck."""

_MOST_CLAUSES = 12
# Code and quotations are matched first, so that nothing inside them is taken for a break.
_BREAK = re.compile(
    r"""`+[^`]*`+ | "[^"\n]*" | (?P<gap>
        (?: [.!?;,]\s+ | \n\s*(?:[-*]\s+|\d+[.)]\s+)? | (?<!\s)\s++(?=(?:and|then)\s) )
        (?: (?:and|then|next|finally|afterwards|after\ that),?\s+ )*
    )""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, eq=False)
class Goal:
    """One thing that a path should do, and how well each agent would do it, from 0 to 1."""

    kind: Literal["part", "capability"]
    text: str
    merit: Mapping[Agent, float]
    reasons: Mapping[Agent, str]

    @property
    def best(self) -> Agent | None:
        """The agent that serves it best, if any serves it better than luck would."""
        leader = max(self.merit, key=self.merit.__getitem__, default=None)
        return leader if leader and self.merit[leader] >= FIT else None


def parts_of(task: str, agents: Sequence[Agent], context: Context) -> tuple[list[Goal], list[str]]:
    """Split a task where its clauses call for different agents. Return the clauses left over too.

    A clause that no agent fits stays with the one before, as it may merely say more about that.
    """
    starts: list[int] = []
    leader, unfitted = None, []
    clauses = list(_clauses(task))[:_MOST_CLAUSES]
    for start, end in clauses if len(clauses) > 1 else ():
        best = part(task[start:end], agents, context).best
        if best is None:
            unfitted.append(task[start:end])
        elif best is not leader:
            starts.append(start)
            leader = best
    ends = [max(end for _, end in clauses if end <= start) for start in starts[1:]]
    spans = zip([0, *starts[1:]], [*ends, len(task)], strict=True)
    return [part(task[start:end], agents, context) for start, end in spans], unfitted


def part(text: str, agents: Sequence[Agent], context: Context) -> Goal:
    """Return the goal of doing what some words say."""
    candidates = context.select(text, context=None, limit=None).candidates
    own = {each.agent: each for each in candidates}
    # The pipeline keeps one of several copies, and a local name makes a copy of what it uses.
    copies = {each.agent.description: each for each in reversed(candidates)}
    found = {
        agent: candidate
        for agent in agents
        if (candidate := own.get(agent) or (agent.description and copies.get(agent.description)))
        and candidate.score > 0
    }
    merit = {agent: each.score for agent, each in found.items()}
    reasons = {agent: next(iter(each.reasons), "is visible") for agent, each in found.items()}
    return Goal("part", text.strip(), merit, reasons)


def wanted(capability: str, agents: Sequence[Agent], context: Context) -> Goal:
    """Return the goal of having a capability on the path."""
    able = set(context.agents(capabilities=[capability])).intersection(agents)
    merit = {agent: 1.0 for agent in agents if agent in able}
    return Goal("capability", capability, merit, dict.fromkeys(merit, f"has {capability}"))


def _clauses(task: str) -> Iterator[tuple[int, int]]:
    start = 0
    for found in _BREAK.finditer(task):
        if found["gap"]:
            if task[start : found.start()].strip():
                yield start, found.start()
            start = found.end()
    if task[start:].strip():
        yield start, len(task)
