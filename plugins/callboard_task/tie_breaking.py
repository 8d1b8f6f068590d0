"""Orders agents by relevance, merges duplicates, and breaks ties by language and priority."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

from callboard import Agent
from callboard_task.index import TaskScores
from callboard_task.languages import named_languages
from callboard_task.words import content_stems

_FINALISTS = 8
_WRONG_LANGUAGE_PENALTY = 0.5
_TIE_RATIO = 0.85
"""An agent with at least this fraction of another's relevance ties with it."""
_OWN_TIE_RATIO = 0.4
"""The same for the user's agent against a built-in one, whose examples make it match more."""


class LanguageMatch(IntEnum):
    """How an agent's languages match those that a task names, best first."""

    SPECIALIST = 0
    POLYGLOT = 1
    OTHER = 2


class TieBreaker:
    """The order of the agents for one task. `relevance` holds those not dropped."""

    def __init__(self, scores: TaskScores, languages: frozenset[str]) -> None:
        self.relevance = scores.relevance
        self.dropped: dict[Agent, str] = {}
        self.positions: dict[Agent, int] = {}
        """The finalists' order. Everyone else follows them by relevance."""
        self._scores = scores
        self._languages = languages
        self._notes: dict[Agent, list[str]] = defaultdict(list)

    def drop_wrong_languages(self) -> None:
        """Drop the specialists in other languages, if that leaves anyone."""
        wrong = [agent for agent in self.relevance if self._is_wrong_language(agent)]
        if len(wrong) < len(self.relevance):
            for agent in wrong:
                self._drop(agent, self._language_note(agent))

    def weigh_languages(self) -> None:
        """Penalise specialists in other languages, and raise coding agents to the baseline."""
        if not self._languages:
            return
        for agent in self.relevance:
            if self._is_wrong_language(agent):
                self.relevance[agent] *= _WRONG_LANGUAGE_PENALTY
            elif "coding" in agent.capabilities:
                # To name a language is reason enough for a coding agent to fit.
                self.relevance[agent] = max(self.relevance[agent], self._scores.baseline)

    def merge_duplicates(self, duplicates: Iterable[Sequence[Agent]]) -> None:
        """Keep one agent of each group of duplicates."""
        for group in duplicates:
            present = [agent for agent in group if agent in self.relevance]
            if len(present) > 1:
                kept, *others = sorted(present, key=self._duplicate_key)
                self.relevance[kept] = max(self.relevance[agent] for agent in present)
                self._notes[kept].append(f"also stands for {', '.join(a.id for a in others)}")
                for agent in others:
                    self._drop(agent, f"has the same description and instructions as {kept.id}")

    def order_finalists(self) -> None:
        """Rerank the top agents and break their ties. Scores are reassigned to stay descending."""
        if exemplified := [agent for agent in self._scores.exemplified if agent in self.relevance]:
            top = max(self._scores.baseline, *self.relevance.values())
            self.relevance.update(dict.fromkeys(exemplified, top))
        leaders = self.relevance.best(_FINALISTS)
        leaders.sort(key=lambda agent: (-self.relevance[agent], agent.priority))
        scores = [self.relevance[agent] for agent in leaders]
        bonus = self._scores.rerank(leaders)
        reranked = iter(sorted(bonus, key=lambda agent: -self.relevance[agent] - bonus[agent]))
        waiting = [next(reranked) if agent in bonus else agent for agent in leaders]
        while waiting:
            winner = self._winner(waiting)
            waiting.remove(winner)
            self.positions[winner] = len(self.positions)
        self.relevance.update(zip(self.positions, scores, strict=True))

    def sort_keys(self) -> tuple[Sequence[float], Sequence[int]]:
        """Return two keys for each agent of the pool: its rank, and its priority to break a tie."""
        pool = self.relevance.pool
        ranks = [-score for score in self.relevance.scores]
        ahead = -max(map(self.relevance.__getitem__, self.positions), default=0) - _FINALISTS
        for agent, position in self.positions.items():
            ranks[pool.places[agent]] = ahead + position
        return ranks, pool.priorities

    def score(self, agent: Agent) -> float:
        """Return relevance on a scale from 0 to 1, where the baseline is 0.5."""
        return self.relevance[agent] / (self.relevance[agent] + self._scores.baseline)

    def reasons(self, agent: Agent) -> Iterator[str]:
        """Yield what matched, and what else changed the agent's position."""
        yield from list(self._scores.reasons(agent)) or ["shares no word with the task"]
        if self._languages and (agent.languages or "coding" in agent.capabilities):
            yield self._language_note(agent)
        yield from self._notes.get(agent, ())

    def _winner(self, waiting: Sequence[Agent]) -> Agent:
        """Return the first agent, unless another does its job and has precedence."""
        # Whoever wrote the example has said who should get this task.
        waiting = self._exemplified(waiting) or waiting
        leader = waiting[0]
        if leader.tier == "built-in" and (own := [a for a in waiting if self._replaces(a, leader)]):
            winner = self._winner(own)
            self._notes[winner].append(f"does the same job as the built-in {leader.id}")
            return winner
        # A built-in agent never passes one of the user's own.
        rivals = (a for a in waiting if a.tier != "built-in" or leader.tier == "built-in")
        tied = (agent for agent in rivals if self._does_same_job(agent, leader))
        winner = min(tied, key=self._tie_key)
        if winner is not leader:
            by = "priority" if self._match(winner) == self._match(leader) else "language"
            self._notes[winner].append(f"does the same job as {leader.id}, and comes first by {by}")
        return winner

    def _exemplified(self, agents: Sequence[Agent]) -> list[Agent]:
        return [agent for agent in agents if agent in self._scores.exemplified]

    def _replaces(self, agent: Agent, built_in: Agent) -> bool:
        """Tell whether an agent is the user's own for a built-in one's job, and suits the task."""
        if agent.tier == "built-in" or self._is_wrong_language(agent):
            return False
        # Few formats have a key for languages, so most agents state theirs only in words.
        described = named_languages(f"{agent.name} {agent.description or ''}", ())
        if self._languages and described and self._languages.isdisjoint(described):
            return False
        if _job_title(agent) == _job_title(built_in):
            return True
        is_close = self.relevance[agent] >= _OWN_TIE_RATIO * self.relevance[built_in]
        if built_in.capabilities and {*built_in.capabilities} <= {*agent.capabilities}:
            return is_close or self.relevance[agent] >= self._scores.baseline
        return is_close and self._scores.stands_in_for(agent, built_in)

    def _does_same_job(self, agent: Agent, leader: Agent) -> bool:
        if agent is leader or (agent.description and agent.description == leader.description):
            return True
        own, theirs = set(agent.capabilities), set(leader.capabilities)
        both = own & theirs
        # One capability in common is not enough: a scanner and a scorer both analyse code.
        if not both or (both not in (own, theirs) and "coding" not in both):
            return False
        if self._match(agent) is LanguageMatch.SPECIALIST and (
            self._match(leader) is not LanguageMatch.SPECIALIST
            # BM25 favours a short description, so compare the matched words instead.
            or self._scores.shared(agent) >= self._scores.shared(leader)
        ):
            return True
        return self.relevance[agent] >= _TIE_RATIO * self.relevance[leader]

    def _tie_key(self, agent: Agent) -> tuple[int, int]:
        return self._match(agent), agent.priority

    def _duplicate_key(self, agent: Agent) -> tuple[int, int, float, str]:
        return *self._tie_key(agent), -self.relevance[agent], agent.id

    def _match(self, agent: Agent) -> LanguageMatch:
        if not agent.languages:
            return LanguageMatch.POLYGLOT
        disjoint = self._languages.isdisjoint(agent.languages)
        return LanguageMatch.OTHER if disjoint else LanguageMatch.SPECIALIST

    def _is_wrong_language(self, agent: Agent) -> bool:
        return bool(self._languages) and self._match(agent) is LanguageMatch.OTHER

    def _language_note(self, agent: Agent) -> str:
        named = ", ".join(sorted(self._languages))
        if not agent.languages:
            return f"takes any language, and the task is in {named}"
        link = "but" if self._is_wrong_language(agent) else "and"
        return f"works in {', '.join(agent.languages)}, {link} the task is in {named}"

    def _drop(self, agent: Agent, reason: str) -> None:
        del self.relevance[agent]
        self.dropped[agent] = reason


def _job_title(agent: Agent) -> set[str]:
    """Return the stems of a name, which `code-reviewer` and `code-review-agent` share."""
    return set(content_stems(agent.name)) - {"agent"}
