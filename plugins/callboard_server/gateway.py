"""What every protocol calls in place of the board."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Container, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from callboard import Callboard, CallboardError, Catalog, Diagnostic
from callboard.names import printable
from callboard_server.conversations import Conversations
from callboard_server.directory import Directory
from callboard_server.following import Following
from callboard_server.ledger import Ledger
from callboard_server.options import Options
from callboard_server.runs import Runs
from callboard_server.sessions import Sessions

T = TypeVar("T")
logger = logging.getLogger("callboard.server")
_REWATCH_SECONDS = 5


class Gateway:
    """One board, with the rules that hold whichever way a request arrives.

    The methods of `directory`, `runs`, `conversations` and `sessions` take the `Caller` first.
    """

    def __init__(self, board: Callboard, options: Options) -> None:
        self.board = board
        self.options = options
        self._ledger = Ledger(board)
        self.directory = Directory(board)
        self._following = Following(board)
        self.runs = Runs(board, self.directory, self._ledger, self._following, options.max_runs)
        self.conversations = Conversations(board, self.directory, self._ledger, self.runs)
        self.sessions = Sessions(board, self._ledger, self.runs)
        self._changed = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def open(self, *, resume: bool) -> AsyncIterator[None]:
        """Keep the catalog fresh. On leaving, interrupt the runs, which stay resumable."""
        await asyncio.to_thread(self.board.reload)
        self.spawn(self._watch())
        self.spawn(self._tidy())
        if resume:
            self.spawn(self.runs.resume_interrupted())
        try:
            with self._following.open():
                yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self.board.close()
            self.runs.acquit_resumed()
            self._ledger.close()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Do work that outlives the request that asked for it, but not the server."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def catalogs(self) -> AsyncIterator[Catalog]:
        """Yield the catalog now, and again each time that it changes."""
        while True:
            yield (told := self.board.catalog)
            while self.board.catalog is told:
                await self._changed.wait()

    async def _tidy(self) -> None:
        try:
            await self.runs.forget_pruned()
            self.conversations.forget_erased()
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
    """Nobody runs `list` beside a server, so it says itself when a change costs an agent."""
    for each in found:
        if each.level != "note" and each not in known:
            level = logging.ERROR if each.level == "error" else logging.WARNING
            logger.log(level, "%s: %s", each.level, printable(str(each)))
