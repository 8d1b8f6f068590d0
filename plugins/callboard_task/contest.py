"""Turns relevance into an order: languages, copies, and agents that do the same job."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

from callboard import Agent
from callboard_task.index import Measure

_FINALISTS = 8
_WRONG_LANGUAGE = 0.5
_CLOSE = 0.85
"""An agent with this share of another's relevance is as relevant as it."""


class Fluency(IntEnum):
    """How an agent stands to the languages that a task names, best first."""

    SPECIALIST = 0
    POLYGLOT = 1
    OTHER = 2


class Contest:
    """The agents' standing for one task. `relevance` holds those still in it."""

    def __init__(self, measure: Measure, languages: frozenset[str]) -> None:
        self.relevance = dict(measure.relevance)
        self.dropped: dict[Agent, str] = {}
        self.places: dict[Agent, int] = {}
        """The finalists' order. Everyone else follows them by relevance."""
        self._measure = measure
        self._languages = languages
        self._notes: dict[Agent, list[str]] = defaultdict(list)

    def drop_wrong_languages(self) -> None:
        """Drop the specialists in other languages, if that leaves anyone."""
        wrong = [agent for agent in self.relevance if self._is_wrong_language(agent)]
        if len(wrong) < len(self.relevance):
            for agent in wrong:
                self._drop(agent, self._language_note(agent))

    def weigh_languages(self) -> None:
        """Count a named language for those who write it, and against other specialists."""
        if not self._languages:
            return
        for agent in self.relevance:
            if self._is_wrong_language(agent):
                self.relevance[agent] *= _WRONG_LANGUAGE
            elif "coding" in agent.capabilities:
                # To name a language is reason enough for a coding agent to fit.
                self.relevance[agent] = max(self.relevance[agent], self._measure.chance)

    def merge(self, copies: Iterable[Sequence[Agent]]) -> None:
        """Let one agent stand for each group of copies."""
        for group in copies:
            present = [agent for agent in group if agent in self.relevance]
            if len(present) > 1:
                kept, *others = sorted(present, key=self._precedence)
                self.relevance[kept] = max(self.relevance[agent] for agent in present)
                self._notes[kept].append(f"also stands for {', '.join(a.id for a in others)}")
                for agent in others:
                    self._drop(agent, f"has the same description and instructions as {kept.id}")

    def settle(self) -> None:
        """Look closer at the leaders. They trade scores, to keep the scores in order."""
        best = heapq.nlargest(_FINALISTS, self.relevance, key=self.relevance.__getitem__)
        leaders = sorted((agent for agent in best if self.relevance[agent]), key=self.order)
        scores = [self.relevance[agent] for agent in leaders]
        extra = self._measure.run_off(leaders)
        judged = iter(sorted(extra, key=lambda agent: -self.relevance[agent] - extra[agent]))
        waiting = [next(judged) if agent in extra else agent for agent in leaders]
        while waiting:
            winner = self._winner(waiting)
            waiting.remove(winner)
            self.places[winner] = len(self.places)
        self.relevance.update(zip(self.places, scores, strict=True))

    def order(self, agent: Agent) -> tuple[int, float, int]:
        """Return the sort key of an agent."""
        return self.places.get(agent, _FINALISTS), -self.relevance[agent], agent.priority

    def score(self, agent: Agent) -> float:
        """Return relevance on a scale from 0 to 1, where 0.5 is what luck reaches."""
        return self.relevance[agent] / (self.relevance[agent] + self._measure.chance)

    def reasons(self, agent: Agent) -> Iterator[str]:
        """Say what matched, and what else moved an agent."""
        yield from list(self._measure.reasons(agent)) or ["shares no word with the task"]
        if self._languages and (agent.languages or "coding" in agent.capabilities):
            yield self._language_note(agent)
        yield from self._notes.get(agent, ())

    def _winner(self, waiting: Sequence[Agent]) -> Agent:
        """Return the first agent, unless another does its job and has precedence."""
        leader = waiting[0]
        winner = min((agent for agent in waiting if self._rivals(agent, leader)), key=self._rank)
        if winner is not leader:
            by = "priority" if self._fluency(winner) == self._fluency(leader) else "language"
            self._notes[winner].append(f"does the same job as {leader.id}, and comes first by {by}")
        return winner

    def _rivals(self, agent: Agent, leader: Agent) -> bool:
        if agent is leader or (agent.description and agent.description == leader.description):
            return True
        own, theirs = set(agent.capabilities), set(leader.capabilities)
        both = own & theirs
        # A scanner and a scorer may both analyse code, and neither can stand in for the other.
        if not both or (both not in (own, theirs) and "coding" not in both):
            return False
        if self._fluency(agent) is Fluency.SPECIALIST and (
            self._fluency(leader) is not Fluency.SPECIALIST
            # A terse description scores higher for the same words, and is no better a fit.
            or self._measure.shared(agent) >= self._measure.shared(leader)
        ):
            return True
        return self.relevance[agent] >= _CLOSE * self.relevance[leader]

    def _rank(self, agent: Agent) -> tuple[int, int]:
        return self._fluency(agent), agent.priority

    def _precedence(self, agent: Agent) -> tuple[int, int, float, str]:
        return *self._rank(agent), -self.relevance[agent], agent.id

    def _fluency(self, agent: Agent) -> Fluency:
        if not agent.languages:
            return Fluency.POLYGLOT
        return Fluency.OTHER if self._languages.isdisjoint(agent.languages) else Fluency.SPECIALIST

    def _is_wrong_language(self, agent: Agent) -> bool:
        return bool(self._languages) and self._fluency(agent) is Fluency.OTHER

    def _language_note(self, agent: Agent) -> str:
        named = ", ".join(sorted(self._languages))
        if not agent.languages:
            return f"takes any language, and the task is in {named}"
        link = "but" if self._is_wrong_language(agent) else "and"
        return f"works in {', '.join(agent.languages)}, {link} the task is in {named}"

    def _drop(self, agent: Agent, reason: str) -> None:
        del self.relevance[agent]
        self.dropped[agent] = reason
