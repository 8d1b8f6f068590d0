"""What a chat client needs of the service `conversations`, beyond `send`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, runtime_checkable

from callboard import Callboard
from callboard.services import CONVERSATIONS, Conversations

Json = dict[str, Any]
UNFINISHED = ("running", "waiting", "interrupted")
"""The statuses of a reply that can be stopped. The others are succeeded, failed and stopped."""


@runtime_checkable
class Replies(Protocol):
    """Stores a message when it is sent, and takes its reply from its run."""

    async def start(
        self,
        board: Callboard,
        message: str,
        *,
        reason: str | None = None,
        replaces: str | None = None,
        **options: Any,
    ) -> Json:
        """Store a message and start its run, which goes on in the background.

        Args:
            board: The board that selects and runs the agent.
            message: What the user said.
            reason: Why the caller picked `agent`, if the user did not name it.
            replaces: The run of the last reply, which was stopped or failed, to take its place.
            **options: The keyword arguments of `Conversations.send`.

        Returns:
            What `send` returns, with the reply so far.
        """

    async def finish(self, board: Callboard, started: Mapping[str, Any]) -> Json:
        """Wait for the run that `start` began, and then return or raise as `send` does."""

    async def read(self, board: Callboard, id: str) -> Json:
        """Return what `Conversations.get` does, with each reply as its run now stands."""

    def listening(self, board: Callboard) -> AbstractContextManager[None]:
        """Collect the text of replies as it streams, for `draft` and for a reply that stops."""

    def draft(self, run_id: str) -> Json:
        """Return the `content`, `notes` and `activity` of a reply that is being written here."""

    def choose(self, id: str, agent: str | None) -> None:
        """Set who answers a conversation's messages. With None, one is selected for each."""

    async def record(self, board: Callboard) -> None:
        """Listen, and store the reply of each run that the board continues, until cancelled."""


def replies_of(board: Callboard) -> Replies:
    """Return the board's service `conversations`, whichever plugin provides it."""
    service = board.service(CONVERSATIONS)
    return service if isinstance(service, Replies) else _WholeReplies(service)


class _WholeReplies:
    """Adapts a service that has only `send`, and so stores a message together with its reply."""

    def __init__(self, service: Conversations) -> None:
        self._service = service

    async def start(
        self,
        board: Callboard,
        message: str,
        *,
        reason: str | None = None,
        replaces: str | None = None,
        **options: Any,
    ) -> Json:
        # The service may be older than some of the options.
        given = {name: value for name, value in options.items() if value is not None}
        return await self._service.send(board, message, **given)

    async def finish(self, board: Callboard, started: Mapping[str, Any]) -> Json:
        return dict(started)

    async def read(self, board: Callboard, id: str) -> Json:
        return self._service.get(id)

    def listening(self, board: Callboard) -> AbstractContextManager[None]:
        return nullcontext()

    def draft(self, run_id: str) -> Json:
        return {}

    def choose(self, id: str, agent: str | None) -> None:
        """Keep nothing: clients name the agent with each message too."""

    async def record(self, board: Callboard) -> None:
        """Do nothing, as no reply is stored before it is whole."""
