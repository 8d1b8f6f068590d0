"""The record through which a plugin adds an engine, and the protocol of its store."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from callboard.environment import Environment
from callboard.journal.records import Record, RunHeader, RunSummary
from callboard.plugin.manager import Hook


class RemoteStore(Protocol):
    """A remote engine's runs for one project. It may be used from any event loop."""

    async def start(self, header: RunHeader) -> bool:
        """Store a run and start a `Coordinator` for it. Returns False if its id is taken."""

    async def header(self, run_id: str) -> RunHeader | None:
        """Return a run's header, or None if there is no such run."""

    def read(self, run_id: str) -> AsyncGenerator[list[Record]]:
        """Yield the journal so far as one batch, then batches of new records until the run ends."""

    async def signal(self, run_id: str, signal: Record) -> None:
        """Add a signal to the journal, and pass it to the run's `Coordinator.signal`."""

    async def reopen(self, run_id: str, records: Sequence[Record]) -> None:
        """Add records to a failed run's journal, and start a new `Coordinator` for it."""

    async def holdup(self, run_id: str) -> str | None:
        """Say why a run is stalled, if the cause is in the engine and not a slow agent."""

    async def summaries(self) -> list[RunSummary]:
        """Return the runs, in any order."""

    async def delete(self, run_ids: Sequence[str]) -> None:
        """Delete runs that have ended."""


@runtime_checkable
class PagedStore(RemoteStore, Protocol):
    """A `RemoteStore` that can list its newest runs without fetching the others."""

    def newest_first(self, status: str | None) -> AsyncGenerator[RunSummary]:
        """Yield the runs by when they were created, fetching them as they are read.

        Args:
            status: If given, the runs with another status may be left out.
        """


@runtime_checkable
class StreamingStore(RemoteStore, Protocol):
    """A `RemoteStore` that can show what agents are writing, before their steps end."""

    async def text(self, run_id: str) -> Mapping[str, Mapping[str, str]]:
        """Return a recent `RemoteCall.text` of each call in progress, by the call's key.

        Each handoff's pieces are joined. The text may stop short, but must start at its beginning.
        """


@dataclass(frozen=True)
class RemoteEngine:
    """An engine that `--engine` can name, which stores and executes runs on other machines.

    Attributes:
        name: Its name.
        connect: Returns the engine's `RemoteStore`. It may be an import string.
        configured: Whether the user has said where the engine is. If so, a run id that the
            local store lacks is looked for there.
    """

    name: str
    connect: Callable[[Environment], RemoteStore] | str
    configured: bool = False


ENGINES = Hook.of("callboard_engines", RemoteEngine)
