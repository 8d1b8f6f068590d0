"""Ends a step's execution once all that is left for its agent to do is wait."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from callboard.journal.waits import Wait

if TYPE_CHECKING:
    from callboard.agents.step_journal import CallFrame

IDLE_SECONDS = 0.1
"""How long no call must be in flight, so that a concurrent branch can reach its next one."""


class Suspension:
    """Parks the tasks that wait, lets the calls in flight finish, and then cancels the agent.

    Args:
        task: Where the step's own agent runs.
    """

    def __init__(self, task: asyncio.Task[Any] | None) -> None:
        self.begun = False
        """Whether the agent has been cancelled in order to wait."""
        self.waits: list[Wait] = []
        """What it waits for, once it has."""
        self._task = task
        self._working: set[CallFrame] = set()
        self._parked: dict[asyncio.Future[NoReturn], tuple[CallFrame, Wait | None]] = {}
        self._timer: asyncio.TimerHandle | None = None

    @contextmanager
    def working(self, frame: CallFrame) -> Iterator[None]:
        """Mark a call as in flight."""
        self._working.add(frame)
        try:
            yield
        finally:
            self._working.discard(frame)
            self._restart_timer()

    async def park(self, frame: CallFrame, wait: Wait | None) -> NoReturn:
        """Block until the step is suspended, which raises `CancelledError`."""
        if self.begun:  # The agent has caught its cancellation, and tried to go on.
            raise asyncio.CancelledError
        never: asyncio.Future[NoReturn] = asyncio.get_running_loop().create_future()
        self._parked[never] = frame, wait
        self._restart_timer()
        try:
            await never
        finally:
            del self._parked[never]
        raise asyncio.CancelledError

    def close(self) -> None:
        """Release the tasks that the agent has left parked, and take back its cancellation."""
        if self.begun and self._task:
            self._task.uncancel()
        if self._timer:
            self._timer.cancel()
        for parked in self._parked:
            parked.cancel()

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._parked and not self.begun:
            self._timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._suspend_if_idle)

    def _suspend_if_idle(self) -> None:
        blocked: set[CallFrame | None] = set()
        for frame, _ in self._parked.values():
            enclosing: CallFrame | None = frame
            while enclosing:
                blocked.add(enclosing)
                enclosing = enclosing.parent
        if self._parked and self._working <= blocked:
            self.begun = True
            self.waits = [wait for _, wait in self._parked.values() if wait]
            if self._task:
                self._task.cancel()
