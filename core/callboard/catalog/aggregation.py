"""Merges the agents of all sources: the first with an id wins, and then overlays apply."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from callboard.catalog.agent import Agent, own_slug, with_labels
from callboard.catalog.catalog import Catalog
from callboard.catalog.examples import ExamplesFile
from callboard.catalog.search import FoundSource
from callboard.catalog.sources import source_id
from callboard.diagnostics import Diagnostic, place
from callboard.names import did_you_mean, slug
from callboard.parsing.typos import misspelt_tools
from callboard.parsing.vocabulary import Vocabulary
from callboard.settings.file import Overlay
from callboard.trust import TrustRequirement

_MAX_SUGGESTIONS = 20
"""Each suggestion scans every name, so this keeps the check linear in the catalog's size."""


def aggregate(
    found: Iterable[Agent | Diagnostic],
    overlays: Sequence[Overlay],
    needs: Iterable[TrustRequirement],
    sources: Sequence[FoundSource],
    examples: ExamplesFile,
) -> Catalog:
    """Build the catalog from agents and problems, given in order of precedence.

    `sources` says which plugin, crew or tool's folder holds a file, where that is known.
    """
    groups = {path: each for each in reversed(sources) for path in each.files}
    agents, diagnostics = [], []
    winners: dict[str, Agent] = {}
    queue = sorted(found, key=lambda item: isinstance(item, Agent) and item.secondary)
    for item in queue:
        if isinstance(item, Diagnostic):
            diagnostics.append(item)
            continue
        agent = _named(item, groups.get(item.path or ""), winners)
        if agent.id != item.id:
            queue.append(agent)  # Its new id may be that of an agent still to come.
        elif (winner := winners.setdefault(agent.id, agent)) is agent:
            agents.append(agent)
        else:
            agents.append(agent.replace(shadowed_by=winner.path or winner.id))
            diagnostics.append(_shadowing(winner, agent, groups))
    merged = examples.added_to(_overlaid(_kept_together(agents), overlays))
    problems = dict.fromkeys([*diagnostics, *examples.diagnostics])
    return Catalog(merged, problems, needs, examples.examples)


def _named(agent: Agent, group: FoundSource | None, taken: Mapping[str, Agent]) -> Agent:
    """Give an agent its namespace, which becomes its source if a stranger has taken its id."""
    if group is None:
        return agent
    namespace, rival = source_id(group.id), taken.get(agent.id)
    if rival and (rival.namespace != namespace or rival.machinery) and namespace != agent.source:
        if not agent.path_in_source:
            return agent.replace(namespace=namespace, source=namespace, secondary=True)
        # A download keeps its source, or it could choose which overlays and checks bind it.
        if not agent.secondary:
            qualified = f"{namespace}-{agent.slug}"
            return agent.replace(namespace=namespace, slug=qualified, secondary=True)
    return agent.replace(namespace=namespace)


def _kept_together(agents: list[Agent]) -> Iterator[Agent]:
    """Point handoffs at an agent's own team, where its members have had to take other ids."""
    members = {(a.namespace, own_slug(a)): a for a in agents if a.namespace and not a.shadowed_by}

    def own(names: Sequence[str], agent: Agent) -> tuple[str, ...]:
        pairs = ((name, members.get((agent.namespace or "", slug(name)))) for name in names)
        return tuple(
            to.id if to and to.id != f"{agent.source}:{slug(name)}" else name for name, to in pairs
        )

    for agent in agents:
        if agent.namespace and (agent.handoffs or agent.delegates):
            delegates = agent.delegates and own(agent.delegates, agent)
            yield agent.replace(handoffs=own(agent.handoffs, agent), delegates=delegates)
        else:
            yield agent


def overlay_finder(overlays: Sequence[Overlay]) -> Callable[[Agent], list[Overlay]]:
    """Return a function that lists, in order, the overlays that match an agent's id or slug."""
    exact: dict[str, list[int]] = defaultdict(list)
    globs: dict[int, str] = {}
    for number, pattern in enumerate(slug(overlay.pattern) for overlay in overlays):
        if {*"*?["} & {*pattern}:
            globs[number] = pattern
        else:
            exact[pattern].append(number)

    def find(agent: Agent) -> list[Overlay]:
        id = slug(agent.id)
        found = {*exact.get(id, ()), *exact.get(agent.slug, ())}
        found.update(n for n, g in globs.items() if fnmatchcase(id if ":" in g else agent.slug, g))
        return [overlays[number] for number in sorted(found)]

    return find if overlays else lambda agent: []


def corrected(overlay: Overlay, vocabulary: Vocabulary) -> tuple[Overlay, list[Diagnostic]]:
    """Have an overlay deny the tools that its misspelt denials mean, and warn of each."""
    denied, warnings = list(overlay.denied_tools), []
    for written, intended in misspelt_tools(overlay.denied_tools, vocabulary):
        denied.append(intended)
        message = f"No tool is called '{written}', so '{intended}' is denied too."
        warnings.append(overlay.origin.warning("repaired", message, f"Write '{intended}'."))
    return replace(overlay, denied_tools=tuple(denied)), warnings


def _overlaid(agents: Iterable[Agent], overlays: Sequence[Overlay]) -> Iterator[Agent]:
    matching = overlay_finder(overlays)
    for agent in agents:
        result = agent
        for overlay in matching(agent):
            result = with_labels(result, overlay.labels).replace(
                denied_tools=tuple(dict.fromkeys((*result.denied_tools, *overlay.denied_tools))),
                read_only=result.read_only or overlay.read_only,
                callable_if_named=result.callable_if_named
                and overlay.labels.get("status") != "inactive",
            )
        yield result


def _shadowing(winner: Agent, loser: Agent, groups: Mapping[str, FoundSource]) -> Diagnostic:
    def where(agent: Agent) -> str:
        line = agent.line if winner.path == loser.path else None
        return place(agent.path, line) or f"the plugin {agent.source}"

    message = f"The id {loser.id} is defined in {where(winner)}, which wins, and in {where(loser)}."
    one, other = (groups.get(agent.path or "") for agent in (winner, loser))
    is_expected = (
        (winner.tier, loser.tier) == ("project", "user")
        or winner.secondary != loser.secondary
        or (loser.path and (winner.machinery or loser.machinery))
        # Such as a skill that is kept for two tools.
        or (one and other and one.folder != other.folder)
    )
    if is_expected or _content(winner) == _content(loser):
        return Diagnostic("note", "shadowed", message, None, loser.path, loser.line)
    fix = "Rename or remove one of them."
    if loser.tier in ("plugin", "built-in") and winner.tier != loser.tier:
        fix = f"'{loser.source}' is also a plugin's name. Give your source another id."
    return Diagnostic("error", "duplicate-id", message, fix, loser.path, loser.line)


def _content(agent: Agent) -> object:
    return agent.to_json(detail=True) | {"path": None}


def unused_overlays(catalog: Catalog, overlays: Sequence[Overlay]) -> Iterator[Diagnostic]:
    """Yield a warning for each overlay that matches no agent."""
    matching = overlay_finder(overlays)
    used = {overlay.pattern for agent in catalog.entries for overlay in matching(agent)}
    for number, overlay in enumerate(each for each in overlays if each.pattern not in used):
        agents = catalog.agents if number < _MAX_SUGGESTIONS else ()
        ids = (agent.id if ":" in overlay.pattern else agent.slug for agent in agents)
        fix = did_you_mean(overlay.pattern, ids, "Correct the pattern, or remove the table.")
        message = f"The overlay '{overlay.pattern}' matches no agent."
        yield overlay.origin.warning("unused-overlay", message, fix)
