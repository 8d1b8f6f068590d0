"""Which agents may be on a path."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from callboard import Agent, Context
from callboard.names import did_you_mean, slug
from callboard_planner import AGENTS


def is_machinery(agent: Agent) -> bool:
    """Say whether an agent must be called by name, as ours must under a local name too."""
    return agent.machinery or any(agent.runner is own.runner for own in AGENTS)


def is_named(names: Iterable[str], patterns: Collection[str]) -> bool:
    """Say whether one of an agent's names matches one of the names or globs."""
    return any(fnmatchcase(name, slug(pattern)) for name in names for pattern in patterns)


def pool(
    visible: Iterable[Agent],
    own: Collection[Agent],
    among: Sequence[str] | None,
    exclude: Sequence[str],
) -> list[Agent]:
    """Return the visible agents that are `among`; by default the workflow's `own`, if any."""
    able = [
        agent
        for agent in visible
        if not is_machinery(agent) and not is_named((agent.id, agent.slug), exclude)
    ]
    if among is not None:
        return [agent for agent in able if is_named((agent.id, agent.slug), among)]
    return [agent for agent in able if agent in own] or able


def fix_for_none(visible: Iterable[Agent], among: Sequence[str] | None) -> str:
    """Return the advice for a pool that is empty."""
    if not among:
        return "Define some in the workflow's 'agents', or widen 'among'."
    slugs = [agent.slug for agent in visible if not is_named((agent.id, agent.slug), among)]
    near = filter(None, (did_you_mean(name, slugs) for name in among))
    return next(near, "Widen 'among'; 'callboard list --context internal' shows the agents.")


def name_of(agent: Agent, context: Context) -> str:
    """Return what a step here would call an agent."""
    return agent.name if context.scope.get(agent.slug) is agent else agent.id
