"""Lint rules that compare agents across the whole catalog."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from callboard import Agent, Catalog, Diagnostic
from callboard.names import CAPABILITIES, did_you_mean, fold, slug
from callboard_support.typos import is_typo

_NEARLY_EQUAL = 0.82
# Each suggestion scans every name, so these caps keep linting linear in the catalog's size.
_MAX_SUGGESTIONS, _COMMON_CAPABILITIES = 20, 100
_ENDINGS = re.compile(r"(ing|ers?|ation|s|e)$")


def _warning(agent: Agent, code: str, message: str, fix: str | None) -> Diagnostic:
    return Diagnostic("warning", code, message, fix, agent.path, agent.line)


def _user_agents(catalog: Catalog) -> Iterator[Agent]:
    return (agent for agent in catalog.agents if agent.tier != "built-in")


def indistinguishable(catalog: Catalog) -> Iterator[Diagnostic]:
    """Find agents that selection cannot tell apart."""
    first: dict[object, Agent] = {}
    for agent in _user_agents(catalog):
        words = re.findall(r"\w+", (agent.description or "").casefold())
        if agent.status == "active" and (words or agent.capabilities):
            labels = words, agent.capabilities, agent.languages, agent.tags, agent.examples
            key = *(tuple(sorted({*each})) for each in labels), agent.priority
            other = first.setdefault(key, agent)
            if other is not agent and not _is_copy(agent, other):
                message = f"Selection cannot tell {agent.id} from {other.id}."
                fix = "Give one its own description, examples or priority, or turn it off."
                yield _warning(agent, "indistinguishable", message, fix)


def _is_copy(agent: Agent, other: Agent) -> bool:
    """Plugins and crews are installed apart, so each may hold its own copy of an agent."""
    names = [{each.slug, Path(each.path or each.id).name} for each in (agent, other)]
    return agent.namespace != other.namespace and bool(names[0] & names[1])


def missing_handoff(catalog: Catalog) -> Iterator[Diagnostic]:
    """Find handoffs to agents that are not in the catalog."""
    slugs = {agent.slug for agent in catalog.agents}
    fixes: dict[str, str | None] = {}
    for agent in _user_agents(catalog):
        for target in agent.handoffs:
            is_glob_hit = "*" in target and any(fnmatchcase(s, slug(target)) for s in slugs)
            named = catalog.matches(target, near=agent.source)
            if not is_glob_hit and all(each.unlisted for each in named):
                message = f"{agent.id} hands off to '{target}', which is not in the catalog."
                fix = "Add that agent, or remove the handoff."
                if target not in fixes and len(fixes) < _MAX_SUGGESTIONS:
                    fixes[target] = did_you_mean(slug(target), slugs, fix)
                yield _warning(agent, "missing-handoff", message, fixes.get(target, fix))


def near_miss_capability(catalog: Catalog) -> Iterator[Diagnostic]:
    """Find capabilities that look like a misspelling of a more common one."""
    uses = Counter(name for agent in catalog.agents for name in agent.capabilities)
    # The documented name, or else the more common one, is taken to be the right one.
    ranked = [*CAPABILITIES, *sorted(uses.keys() - CAPABILITIES, key=lambda n: (-uses[n], n))]
    first_by_stem = {_ENDINGS.sub("", name): name for name in reversed(ranked)}
    intended = {}
    for index, name in enumerate(ranked[len(CAPABILITIES) :], len(CAPABILITIES)):
        same_stem = first_by_stem[_ENDINGS.sub("", name)]
        common = ranked[: min(index, _COMMON_CAPABILITIES)]
        if same_stem != name:
            intended[name] = same_stem
        else:
            near = get_close_matches(name, common, 3, _NEARLY_EQUAL)
            if meant := next((each for each in near if _is_misspelling(name, each)), None):
                intended[name] = meant
    for agent in _user_agents(catalog):
        for name in agent.capabilities:
            if name in intended:
                message = f"A query for '{intended[name]}' misses {agent.id}, which has '{name}'."
                yield _warning(agent, "near-miss-capability", message, f"Write '{intended[name]}'.")


def _is_misspelling(name: str, other: str) -> bool:
    """Judge word by word, as a long word in common makes different names look alike."""
    if fold(name) == fold(other):
        return True
    words, others = name.split("-"), other.split("-")
    return len(words) == len(others) and all(map(_is_same_word, words, others))


def _is_same_word(word: str, other: str) -> bool:
    # Another first letter makes another word, as in `preview` and `review`.
    is_slip = word[:1] == other[:1] and is_typo(word, other)
    return is_slip or _ENDINGS.sub("", word) == _ENDINGS.sub("", other)
