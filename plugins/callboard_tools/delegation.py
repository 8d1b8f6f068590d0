"""The tool that hands a task to another agent."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any

from callboard import Agent, NotFoundError, ValidationError
from callboard.names import did_you_mean, slug
from callboard_tools.bench import Bench
from callboard_tools.rules import Fence

_MOST_DESCRIBED = 15
_WIDEST_DESCRIPTION = 100


class Delegation:
    """The delegation tool of one running agent."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._context = bench.context

    async def delegate(
        self, task: str, agent: str = "", input: dict[str, Any] | None = None
    ) -> str:
        """Hand a task to another agent, and return its answer. It sees only what you send.

        Leave out the agent to have the best one for the task chosen.
        """
        chosen = self._named(agent) if agent.strip() else self._best(task)
        reason = f"delegated by {self._context.agent.id}"
        with self._bench.delegating(chosen) as rights:
            output = await self._context.handoff(
                chosen, input or None, task=task, reason=reason, rights=rights
            )
        text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
        return self._bench.bounded(text if agent.strip() else f"{chosen.id} answered:\n{text}")

    @cached_property
    def agents(self) -> list[Agent]:
        """The agents that this one may delegate to."""
        own = self._context.agent
        fences = [Fence(own.id, own.delegates, ()), *self._bench.fences("delegate")]
        return [
            agent
            for agent in self._context.agents()
            if agent.id != own.id
            and not any(fence.objection(partial(self._is_named, agent)) for fence in fences)
        ]

    def roster(self) -> str:
        """Describe the agents that are nearest to this one, in a text that stays small."""
        own = self._context.agent
        named = {*map(slug, own.handoffs)}
        nearest = sorted(
            filter(_can_run, self.agents),
            key=lambda a: (a.slug not in named, a.source != own.source, a.priority),
        )
        others = len(nearest) - _MOST_DESCRIBED
        more = [f"There are {others:,} more."] * (others > 0)
        return "\n".join(["Agents:", *map(_described, nearest[:_MOST_DESCRIBED]), *more])

    def _is_named(self, agent: Agent, patterns: str) -> bool:
        globs = [slug(pattern) for pattern in patterns.split(",")]
        if agent.source == self._context.agent.source:
            # The agents of a Claude Code plugin name each other as `plugin:name`.
            globs += [name for glob in globs if (name := glob.rpartition(":")[2]) != "*"]
        return any(fnmatchcase(name, glob) for name in _names(agent) for glob in globs)

    def _named(self, name: str) -> Agent:
        found = [agent for agent in self.agents if slug(name) in _names(agent)]
        found = (
            [agent for agent in found if agent.source == self._context.agent.source]
            or [agent for agent in found if agent.tier != "built-in"]
            or found
        )
        if len(found) > 1:
            options = ", ".join(agent.id for agent in found)
            raise ValidationError(f"The name '{name}' is ambiguous.", fix=f"Use one of {options}.")
        if not found:
            slugs = (agent.slug for agent in self.agents)
            fix = did_you_mean(slug(name), slugs, "Leave out the agent to have one chosen.")
            raise NotFoundError(f"There is no agent '{name}' that you may delegate to.", fix=fix)
        return found[0]

    def _best(self, task: str) -> Agent:
        choice, allowed = self._context.select(task, limit=None), {a.id for a in self.agents}
        for agent in (each.agent for each in choice.candidates if choice.best):
            if agent.id in allowed and _can_run(agent):
                return agent
        raise NotFoundError("No agent fits that task.", fix="Name one, or do it yourself.")


def _can_run(agent: Agent) -> bool:
    return not (agent.unavailable and agent.unavailable())


def _names(agent: Agent) -> Iterable[str]:
    return slug(agent.id), agent.slug, slug(agent.name)


def _described(agent: Agent) -> str:
    description = (agent.description or "")[: 2 * _WIDEST_DESCRIPTION]
    return f"- {agent.id}: {textwrap.shorten(description, _WIDEST_DESCRIPTION, placeholder='...')}"
