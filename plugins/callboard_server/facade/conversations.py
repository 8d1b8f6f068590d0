"""Gives each caller access to their conversations in the service `conversations`."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import Coroutine, Mapping
from typing import Any

from callboard import Callboard, CallboardError, NotFoundError, ValidationError
from callboard.services import CONVERSATIONS, Conversations
from callboard_server.auth.caller import Caller
from callboard_server.facade.catalog import CallerCatalog
from callboard_server.facade.runs import CallerRuns
from callboard_server.facade.store import ServerStore

Json = dict[str, Any]
_ALL = 2**62


class CallerConversations:
    """Conversations, by caller. A bound token sees only those that it started."""

    def __init__(
        self, board: Callboard, catalog: CallerCatalog, store: ServerStore, runs: CallerRuns
    ) -> None:
        self._board = board
        self._catalog = catalog
        self._store = store
        self._runs = runs

    async def list(
        self, caller: Caller, *, limit: int = 50, offset: int = 0
    ) -> builtins.list[Json]:
        """Return the summaries of the caller's conversations, the latest first."""
        if not caller.binding:
            return await asyncio.to_thread(self._service.list, limit=limit, offset=offset)
        every = await asyncio.to_thread(self._service.list, limit=_ALL)
        own = await self._store.owned_among(caller, "conversation", [each["id"] for each in every])
        return [each for each in every if each["id"] in own][offset : offset + limit]

    async def get(self, caller: Caller, id: str) -> Json:
        """Return a conversation with its messages."""
        if not await self._store.is_visible(caller, "conversation", id):
            raise NotFoundError(f"There is no conversation {id[:80]!r}.")
        return await asyncio.to_thread(self._service.get, id)

    async def delete(self, caller: Caller, id: str) -> None:
        """Delete a conversation."""
        caller.require("run")
        await asyncio.to_thread(self._service.delete, (await self.get(caller, id))["id"])
        await self._store.forget("conversation", [id])

    async def forget_deleted(self) -> None:
        """Drop the owners of conversations that expired or were deleted elsewhere."""
        if stored := await self._store.ids("conversation"):
            kept = {each["id"] for each in await asyncio.to_thread(self._service.list, limit=_ALL)}
            await self._store.forget("conversation", stored - kept)

    async def prepare(
        self,
        caller: Caller,
        message: str,
        conversation: str | None,
        agent: str | None,
        metadata: Mapping[str, Any] | None,
        *,
        judge: bool | None = None,
    ) -> tuple[str, Coroutine[Any, Any, Json]]:
        """Check a message, and return its run's id and the coroutine that answers it."""
        caller.require("run")
        caller = caller.with_default_context("external")
        if not message.strip():
            raise ValidationError("The message is empty.")
        last = (await self.get(caller, conversation))["agent"] if conversation else None
        if agent:
            agent = (await self._runs.resolve(caller, agent))[0].reference
        elif not self._catalog.board_enforces_binding(caller):  # The service could pick outside it.
            choice = await asyncio.to_thread(self._catalog.select, caller, message)
            if last and (choice.fallback or not choice.best):
                agent = self._catalog.agent(caller, last).id
            else:
                choice = await self._board.assign(choice, judge=judge, metadata=metadata)
                agent = choice.runnable()[0].id
        # Another plugin's service may be older than these arguments.
        labels: Json = {"metadata": metadata} if metadata else {}
        labels |= {} if judge is None else {"judge": judge}
        run_id, release = await self._runs.reserve(caller)

        async def answer() -> Json:
            try:
                reply = await self._service.send(
                    self._board,
                    message,
                    conversation=conversation,
                    agent=agent,
                    context=caller.context,
                    tags=caller.tags,
                    run_id=run_id,
                    **labels,
                )
            except CallboardError:
                if not await self._runs.find(caller, run_id):  # It was refused at its start.
                    await self._store.forget("run", [run_id])
                raise
            finally:
                release()
            await self._store.record_owner(caller, "conversation", reply["conversation"])
            return reply

        return run_id, answer()

    @property
    def _service(self) -> Conversations:
        return self._board.service(CONVERSATIONS)
