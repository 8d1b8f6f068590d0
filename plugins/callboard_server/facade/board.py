"""The object that HTTP, MCP and A2A call instead of the board, and its background tasks."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Container, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from callboard import Callboard, CallboardError, Catalog, Diagnostic
from callboard.names import printable
from callboard_server.facade.catalog import CallerCatalog
from callboard_server.facade.conversations import CallerConversations
from callboard_server.facade.events import RunEvents
from callboard_server.facade.runs import CallerRuns
from callboard_server.facade.sessions import Sessions
from callboard_server.facade.store import ServerStore
from callboard_server.options import Options

T = TypeVar("T")
logger = logging.getLogger("callboard.server")
_REWATCH_SECONDS = 5


class BoardFacade:
    """A board behind the access rules that all protocols share.

    The methods of `catalog`, `runs`, `conversations` and `sessions` take the `Caller` first.
    """

    def __init__(self, board: Callboard, options: Options) -> None:
        self.board = board
        self.options = options
        self._store = ServerStore(board)
        self.catalog = CallerCatalog(board)
        self.events = RunEvents(board)
        self.runs = CallerRuns(board, self.catalog, self._store, options.max_runs)
        self.conversations = CallerConversations(board, self.catalog, self._store, self.runs)
        self.sessions = Sessions(board, self._store, self.runs)
        self._changed = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def open(self, *, resume: bool) -> AsyncIterator[None]:
        """Start the background tasks. On exit, interrupt the runs, which stay resumable."""
        await asyncio.to_thread(self.board.reload)
        self.spawn(self.conversations.record_replies())  # Before any run is resumed.
        self.spawn(self._watch())
        self.spawn(self._prune_store())
        if resume:
            self.spawn(self.runs.resume_interrupted())
            self.spawn(self.runs.resume_due())
        try:
            with self.events.open():
                yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self.board.close()
            await self.runs.reset_crash_counts()
            self._store.close()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a task that outlives its request and is cancelled at shutdown."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def catalogs(self) -> AsyncIterator[Catalog]:
        """Yield the catalog now, and again each time that it changes."""
        while True:
            yield (sent := self.board.catalog)
            while self.board.catalog is sent:
                await self._changed.wait()

    async def _prune_store(self) -> None:
        try:
            await self.runs.forget_pruned()
            await self.conversations.forget_deleted()
        except CallboardError as error:
            logger.warning("The ledger cannot be tidied: %s", error)

    async def _watch(self) -> None:
        known = self.board.catalog.diagnostics
        while True:
            try:
                async for catalog in self.board.watch():
                    _log_new(catalog.diagnostics, {*known})
                    known = catalog.diagnostics
                    self._changed.set()
                    self._changed = asyncio.Event()
            except Exception as error:  # noqa: BLE001 - such as the system's limit on watches
                logger.warning("Files cannot be watched, so they are read in turns: %s", error)
            await asyncio.sleep(_REWATCH_SECONDS)


def _log_new(found: Iterable[Diagnostic], known: Container[Diagnostic]) -> None:
    """Log new errors and warnings, which a server's operator would not otherwise see."""
    for each in found:
        if each.level != "note" and each not in known:
            level = logging.ERROR if each.level == "error" else logging.WARNING
            logger.log(level, "%s: %s", each.level, printable(str(each)))
