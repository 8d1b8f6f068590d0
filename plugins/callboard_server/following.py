"""The events of one run: those in its journal, and those that only listeners hear."""

from __future__ import annotations

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from functools import partial

from callboard import Callboard, Event

Hear = Callable[[Event], object]


class Following:
    """One subscription to the board, shared out by run. It checks nobody's rights."""

    def __init__(self, board: Callboard) -> None:
        self._board = board
        self._listeners: dict[str, list[Hear]] = {}

    @contextmanager
    def open(self) -> Iterator[None]:
        """Listen all the time: a step that starts unheard does not tell of its end."""
        loop, thread = asyncio.get_running_loop(), threading.current_thread()

        def share(event: Event) -> None:
            if threading.current_thread() is not thread:  # A blocking agent emits from its own.
                loop.call_soon_threadsafe(share, event)
            elif event.name != "execution:graph":  # It comes after the end, and the run has it.
                for hear in self._listeners.get(event.run_id, ()):
                    hear(event)

        unsubscribe = self._board.subscribe(share)
        try:
            yield
        finally:
            unsubscribe()

    @contextmanager
    def listening(self, run_id: str, hear: Hear) -> Iterator[None]:
        """Have `hear` called with each event of a run that is driven here, or is about to be."""
        self._listeners.setdefault(run_id, []).append(hear)
        try:
            yield
        finally:
            self._listeners[run_id].remove(hear)
            if not self._listeners[run_id]:
                del self._listeners[run_id]

    async def events(self, run_id: str) -> AsyncGenerator[Event]:
        """Yield a run's events from its start until it ends or waits, each once.

        The journal has the past, and the runs of other processes. Listeners alone hear of
        streamed text. The rest comes from whichever tells of it first.
        """
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        heard, recorded = Counter[object](), Counter[object]()

        def tell(own: Counter[object], other: Counter[object], event: Event) -> None:
            own[identity := _identity(event)] += 1
            if own[identity] > other[identity]:
                queue.put_nowait(event)

        async def read() -> None:
            try:
                with self.listening(run_id, partial(tell, heard, recorded)):
                    async for event in self._board.runs.events(run_id):
                        tell(recorded, heard, event)
            finally:
                queue.put_nowait(None)

        reading = asyncio.create_task(read())
        try:
            while event := await queue.get():
                yield event
            await reading
        finally:
            reading.cancel()


def _identity(event: Event) -> object:
    return event.name, event.data.get("key"), event.data.get("status"), event.data.get("step")
