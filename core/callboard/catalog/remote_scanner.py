"""Fetches the agents of remote sources, concurrently and with a timeout."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from callboard.catalog.agent import Agent
from callboard.catalog.cache import ScanCache, ScanResult
from callboard.catalog.providers import RemoteProvider, require_agent
from callboard.catalog.walk import Walk
from callboard.diagnostics import Diagnostic
from callboard.environment import Environment
from callboard.errors import CallboardError, ValidationError, describe
from callboard.imports import resolve
from callboard.names import did_you_mean
from callboard.settings.file import RemoteSource
from callboard.threads import detached

FRESH_SECONDS = 30
"""How long a listing is reused, so that editing a file does not query every server again."""
_GRACE_SECONDS = 1


@dataclass(frozen=True)
class _Listing:
    found: list[Agent | Diagnostic]
    at: float


class RemoteScanner:
    """Lists the remote sources of one board, and reuses recent listings."""

    def __init__(
        self,
        environment: Environment,
        providers: Mapping[str, RemoteProvider],
        types: Sequence[str],
    ) -> None:
        self._environment = environment
        self._providers = providers
        self._types = types
        self._listings: dict[str, _Listing] = {}

    def scan(self, sources: Sequence[RemoteSource], walk: Walk) -> Iterator[Agent | Diagnostic]:
        """Yield each source's agents: its last known ones, with a warning, when it is down."""
        allowed = []
        for source in sources:
            need = source.need(self._environment.project)
            walk.trust_requirements += [need] if need else []
            if source.type not in self._providers:
                known = ", ".join(self._types) or "none"
                fix = did_you_mean(source.type, self._types, f"The types are: {known}.")
                message = f"No plugin reads sources of the type '{source.type}'."
                yield source.origin.error("unknown-source", message, fix)
            elif need and not self._environment.trust.covers(need):
                yield need.warning()
            else:
                allowed.append(source)
        self._fetch_all([source for source in allowed if not self._is_fresh(source)])
        for source in allowed:
            yield from self._listings[source.identity].found

    def _is_fresh(self, source: RemoteSource) -> bool:
        answer = self._listings.get(source.identity)
        return answer is not None and time.monotonic() - answer.at < FRESH_SECONDS

    def _fetch_all(self, sources: Sequence[RemoteSource]) -> None:
        for source in sources:  # Importing a client must not count against any deadline.
            with suppress(Exception):
                resolve(self._providers[source.type].fetch)
        # One event loop each: the caller may be running one, and a provider may block its own.
        asked = [detached(partial(asyncio.run, self._fetch(source))) for source in sources]
        began = time.monotonic()
        for source, answer in zip(sources, asked, strict=True):
            found = self._collect(source, answer, began + source.timeout + _GRACE_SECONDS)
            self._listings[source.identity] = _Listing(found, time.monotonic())

    async def _fetch(self, source: RemoteSource) -> list[Agent]:
        async with asyncio.timeout(source.timeout):
            fetched = await resolve(self._providers[source.type].fetch)(source, self._environment)
        tier = "project" if source.origin.in_project else "user"
        return [require_agent(each).replace(source=source.id, tier=tier) for each in fetched]

    def _collect(
        self, source: RemoteSource, answer: Future[list[Agent]], deadline: float
    ) -> list[Agent | Diagnostic]:
        cache = ScanCache(self._environment, source.identity, "remote")
        try:
            agents = answer.result(deadline - time.monotonic())
        except ValidationError as error:
            return [source.origin.error("bad-source", error.message, error.fix)]
        except (Exception, SystemExit) as error:  # noqa: BLE001 - one source, not the rest
            last = [agent for result in cache.load().values() for agent in result.agents]
            return [_source_down(source, error, len(last)), *last]
        cache.save({source.id: ScanResult(agents, [], {})})
        return [*agents]


def _source_down(source: RemoteSource, error: BaseException, known: int) -> Diagnostic:
    why, fix = describe(error), "Check that it is up."
    if isinstance(error, CallboardError):
        why, fix = error.message, error.fix or fix
    elif isinstance(error, TimeoutError):
        why = f"no answer within {source.timeout:g} s"
        fix = "Check that it is up, or raise its timeout."
    kept = f" Its {known} last known agents are listed." if known else ""
    message = f"The source {source.id} cannot be read: {why.rstrip('.')}.{kept}"
    return source.origin.warning("source-down", message, fix)
