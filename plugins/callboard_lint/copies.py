"""Lint rules about agents that were copied from one another."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from zlib import crc32

from callboard import Agent, Catalog, Diagnostic
from callboard.names import slug
from callboard_support.findings import note, own_agents

_NEARLY_SAME, _RELATED = 0.7, 0.3
_FIXED_FILE_NAMES = ("agent", "skill")
_MIN_PHRASES = 15  # Shorter texts are alike by chance.
_SKETCH_SIZE, _MIN_WORDS, _MAX_WORDS = 128, 100, 3000
_TOTAL_WORDS = 1_500_000  # Shared among the agents, so that no catalog makes the rule time out.
# An agent is compared with a fixed number of others, which keeps linting linear.
_INDEXED_HASHES, _BUCKET_SIZE, _MAX_COMPARISONS, _MIN_SHARED = 12, 8, 4, 3


def near_duplicate(catalog: Catalog) -> Iterator[Diagnostic]:
    """Find agents with nearly the text of another. Namesakes are copies that are meant."""
    sketches: dict[Agent, Sequence[int]] = {}
    buckets: dict[int, tuple[Agent, ...]] = {}
    reported: set[tuple[str, str]] = set()
    most = max(_MIN_WORDS, min(_MAX_WORDS, _TOTAL_WORDS // max(len(catalog.agents), 1)))
    for agent in own_agents(catalog):
        sketch = _sketch(f"{agent.description or ''} {agent.instructions or ''}", most)
        if len(sketch) < _MIN_PHRASES or not agent.instructions:
            continue
        keys = sketch[:_INDEXED_HASHES]
        shared = Counter(other for key in keys for other in buckets.get(key, ()))
        likely = (other for other, n in shared.most_common(_MAX_COMPARISONS) if n >= _MIN_SHARED)
        twin = next((o for o in likely if _similarity(sketch, sketches[o]) >= _NEARLY_SAME), None)
        if twin is None:
            sketches[agent] = array("q", sketch)  # A fifth of the size of a list.
            for key in keys:
                buckets[key] = (*buckets.get(key, ()), agent)[-_BUCKET_SIZE:]
        elif not _are_namesakes(agent, twin) and (twin.slug, agent.slug) not in reported:
            reported.add((twin.slug, agent.slug))
            message = f"{agent.id} has nearly the same text as {twin.id}."
            yield note(agent, "near-duplicate", message, "Merge them, or remove one.")


def _are_namesakes(one: Agent, other: Agent) -> bool:
    """Say whether they have one name, but for a prefix by which each plugin marks its copy."""
    stem, other_stem = (slug(Path(each.path or "").stem) for each in (one, other))
    named_after_it = one.slug.endswith(stem) and other.slug.endswith(stem)
    is_copied = stem == other_stem and named_after_it and one.path != other.path
    return (
        one.name == other.name
        or one.slug == other.slug
        or (is_copied and stem not in _FIXED_FILE_NAMES)
    )


def drifted_copy(catalog: Catalog) -> Iterator[Diagnostic]:
    """Find an agent or a skill that is kept for several tools, with prompts that differ."""
    namesakes: dict[tuple[str, bool], list[Agent]] = defaultdict(list)
    for agent in catalog.entries:
        if agent.tier == "project" and agent.path and agent.instructions:
            namesakes[agent.slug, agent.format == "skills"].append(agent)
    for agents in namesakes.values():
        agents.sort(key=lambda each: each.path or "")
        for index, agent in enumerate(agents):
            earlier = agents[max(0, index - _MAX_COMPARISONS) : index]
            copies = [other for other in earlier if _are_copies(agent, other)]
            if copies and all(_words(agent) != _words(other) for other in copies):
                message = f"The prompt of {agent.id} differs from its copy in {copies[0].path}."
                fix = "Bring one up to date, or rename one if they are different agents."
                yield note(agent, "drifted-copy", message, fix)


def _are_copies(one: Agent, other: Agent) -> bool:
    """Say whether namesakes are one agent for two tools, rather than two with a common name."""
    (root, tool), (other_root, other_tool) = _tool_folder(one), _tool_folder(other)
    if one.format == other.format and tool == other_tool:
        return False
    if tool and other_tool and root == other_root:
        return True
    if one.description and one.description == other.description:
        return True
    sketches = (_sketch(each.instructions or "") for each in (one, other))
    return _similarity(*sketches) >= _RELATED


def _tool_folder(agent: Agent) -> tuple[Path | None, str | None]:
    """Return the parent and the name of the folder, such as `.claude`, that holds an agent."""
    near = Path(agent.path or "").parents[:3]
    return next(((each.parent, each.name) for each in near if each.name[:1] == "."), (None, None))


def _words(agent: Agent) -> list[str]:
    return (agent.instructions or "").split()


def _sketch(text: str, most: int = _MAX_WORDS) -> list[int]:
    """Return the lowest hashes of a text's three-word phrases: a MinHash sample of them."""
    words = text.encode(errors="replace").lower().split(maxsplit=most)[:most]
    codes = [*map(crc32, words)]  # Unlike a string's hash, an integer's is the same in every run.
    return sorted({*map(hash, zip(codes, codes[1:], codes[2:], strict=False))})[:_SKETCH_SIZE]


def _similarity(one: Sequence[int], other: Sequence[int]) -> float:
    """Estimate the share of their phrases that two texts have in common."""
    sample = sorted({*one, *other})[:_SKETCH_SIZE]
    return len({*one}.intersection(other, sample)) / max(len(sample), 1)
