"""Caches the scan result of each file of a source, so that a warm start parses nothing.

An agent's fields are stored only where they differ from the defaults. The instructions follow the
JSON in the cache file, and are decoded only on demand.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from callboard.cache_file import CacheFile
from callboard.catalog.agent import Agent, restore
from callboard.catalog.redaction import masked
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.stamps import Stamp, stamp

_DEFAULTS = {k: v for k, v in vars(Agent(name="any")).items() if not v and not isinstance(v, dict)}


@dataclass(frozen=True, eq=False)
class ScanResult:
    """One file's agents and diagnostics, and the stamps of the files that they depend on."""

    agents: list[Agent]
    diagnostics: list[Diagnostic]
    stamps: Mapping[str, Stamp]
    reusable: bool = True

    @property
    def storable(self) -> bool:
        """Whether it may be written to the cache, which must hold no secret."""
        return self.reusable and all(
            masked(a.mcp_servers, a.extra) == {"mcp_servers": a.mcp_servers, "extra": a.extra}
            for a in self.agents
        )

    def is_current(self) -> bool:
        """Say whether reading the file again would give the same."""
        return self.reusable and all(stamp(path) == was for path, was in self.stamps.items())


class ScanCache:
    """The cached results of one source."""

    def __init__(self, environment: Environment, source: str, key: str) -> None:
        self._file = CacheFile(environment, "catalog", source, key)

    def load(self) -> dict[str, ScanResult]:
        """Return the stored results by path, or none."""
        files, texts = self._file.load() or ({}, memoryview(b""))
        try:
            return {path: _deserialize(stored, texts) for path, stored in files.items()}
        except (ValueError, TypeError, KeyError):
            return {}

    def save(self, results: Mapping[str, ScanResult]) -> None:
        """Store the storable results."""
        texts = bytearray()
        files = {path: _serialize(each, texts) for path, each in results.items() if each.storable}
        self._file.save(files, texts)


def _serialize(result: ScanResult, texts: bytearray) -> list[Any]:
    agents = []
    for agent in result.agents:
        fields, span = dict(vars(agent)), None
        if (instructions := agent.replace().instructions) is not None:
            start = len(texts)
            texts += instructions.encode(errors="surrogatepass")
            span = start, len(texts)
        schemas = {"input_schema": agent.input_schema, "output_schema": agent.output_schema}
        fields |= schemas | {"instructions": span, "rights_of": None}
        agents.append({k: v for k, v in fields.items() if k not in _DEFAULTS or v != _DEFAULTS[k]})
    return [agents, [each.to_json() for each in result.diagnostics], result.stamps]


def _deserialize(stored: list[Any], texts: memoryview) -> ScanResult:
    agents, diagnostics, stamps = stored
    for fields in agents:
        if span := fields.get("instructions"):
            fields["instructions"] = partial(str, texts[slice(*span)], "utf-8", "surrogatepass")
        fields.update({key: tuple(value) for key, value in fields.items() if type(value) is list})
    restored = [restore(_DEFAULTS | fields) for fields in agents]
    return ScanResult(restored, [Diagnostic(**each) for each in diagnostics], stamps)
