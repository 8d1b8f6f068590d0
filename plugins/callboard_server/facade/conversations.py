"""Gives each caller access to their conversations in the service `conversations`."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import AsyncGenerator, Coroutine, Mapping
from contextlib import suppress
from typing import Any

from callboard import Callboard, CallboardError, NotFoundError, ValidationError
from callboard.services import CONVERSATIONS, Conversations
from callboard.storage import when_unlocked
from callboard_contracts.conversations import UNFINISHED, Replies, replies_of
from callboard_server.auth.caller import Caller
from callboard_server.facade.catalog import CallerCatalog
from callboard_server.facade.runs import CallerRuns
from callboard_server.facade.store import ServerStore

Json = dict[str, Any]
_ALL = 2**62
_DRAFT_POLL_SECONDS = 0.05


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
        """Return a conversation with its messages, and each reply as its run now stands."""
        if not await self._store.is_visible(caller, "conversation", id):
            raise NotFoundError(f"There is no conversation {id[:80]!r}.")
        return await self._replies.read(self._board, id)

    async def follow(self, caller: Caller, conversation: Json) -> AsyncGenerator[Json]:
        """Yield a conversation, and then its changes for as long as a reply is being written.

        A `text` event adds to a reply. Any other change gives the whole `conversation` again.
        """
        while True:
            yield {"event": "conversation", **conversation}
            writing = [each for each in conversation["messages"] if each.get("status") == "running"]
            if not writing:
                return
            runs = self._board.runs
            idle = [asyncio.create_task(runs.wait(each["run_id"])) for each in writing]
            try:
                while not await _any_ends(idle):
                    if (added := self._added_text(writing)) is None:
                        break
                    for event in added:
                        yield event
            finally:
                for task in idle:
                    task.cancel()
            conversation = await self.get(caller, conversation["id"])

    async def choose(self, caller: Caller, id: str, agent: str | None) -> None:
        """Set the agent that answers a conversation. With None, one is selected each time."""
        caller.require("run")
        await self.get(caller, id)
        caller = caller.with_default_context("external")
        reference = (await self._runs.resolve(caller, agent))[0].reference if agent else None
        await when_unlocked(self._replies.choose, id, reference)

    async def delete(self, caller: Caller, id: str) -> None:
        """Delete a conversation, and stop its unfinished replies."""
        caller.require("run")
        messages = (await self.get(caller, id))["messages"]
        await asyncio.to_thread(self._service.delete, id)
        await self._store.forget("conversation", [id])
        for each in messages:
            if each.get("status") in UNFINISHED:
                with suppress(NotFoundError):
                    await self._runs.cancel(caller, each["run_id"])

    async def record_replies(self) -> None:
        """Store each reply that this server writes, whoever started or resumed its run."""
        try:
            replies = self._replies
        except CallboardError:  # No plugin provides conversations, which their routes will say.
            return
        await replies.record(self._board)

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
        keep_agent: bool = False,
        replaces: str | None = None,
    ) -> tuple[str, Coroutine[Any, Any, Json]]:
        """Check a message, and return its run's id and the coroutine that stores and starts it."""
        caller.require("run")
        caller = caller.with_default_context("external")
        if not message.strip():
            raise ValidationError("The message is empty.")
        earlier = await self.get(caller, conversation) if conversation else {}
        chosen, reason = earlier.get("chosen_agent"), None
        if named := agent or (None if keep_agent else chosen):
            agent = named = (await self._runs.resolve(caller, named))[0].reference
        elif not self._catalog.board_enforces_binding(caller):  # The service could pick outside it.
            choice = await asyncio.to_thread(self._catalog.select, caller, message)
            if earlier and (choice.fallback or not choice.best):
                agent = self._catalog.agent(caller, earlier["agent"]).id
                reason = "nothing else fits, so it goes on answering"
            else:
                choice = await self._board.route(choice, judge=judge, metadata=metadata)
                best, notes = choice.runnable()
                agent, reason = best.id, "; ".join([choice.why(best), *notes])
        if keep_agent and conversation and named != chosen:
            await when_unlocked(self._replies.choose, conversation, named)
        run_id, release = await self._runs.reserve(caller)

        async def start() -> Json:
            try:
                started = await self._replies.start(
                    self._board,
                    message,
                    reason=reason,
                    replaces=replaces,
                    conversation=conversation,
                    agent=agent,
                    context=caller.context,
                    tags=caller.tags,
                    run_id=run_id,
                    metadata=metadata or None,
                    judge=judge,
                )
            except CallboardError:
                if not await self._runs.find(caller, run_id):  # It was refused at its start.
                    await self._store.forget("run", [run_id])
                raise
            finally:
                release()  # From here on, the board counts the run.
            if not conversation:
                await self._store.record_owner(caller, "conversation", started["conversation"])
                if keep_agent and named:
                    await when_unlocked(self._replies.choose, started["conversation"], named)
            return started

        return run_id, start()

    async def finish(self, started: Json) -> Json:
        """Return the reply to a message that has been started, or raise why it has none yet."""
        return await self._replies.finish(self._board, started)

    def _added_text(self, replies: builtins.list[Json]) -> builtins.list[Json] | None:
        """Add to replies the text written since, as events. Return None if more has changed."""
        added = []
        for reply in replies:
            now = reply | self._replies.draft(reply["run_id"])
            text, before = now["content"], reply["content"]
            if now | {"content": before} != reply or not text.startswith(before):
                return None
            if new := text[len(before) :]:
                added.append({"event": "text", "run_id": reply["run_id"], "text": new})
                reply["content"] = text
        return added

    @property
    def _service(self) -> Conversations:
        return self._board.service(CONVERSATIONS)

    @property
    def _replies(self) -> Replies:
        return replies_of(self._board)


async def _any_ends(tasks: builtins.list[asyncio.Task[Any]]) -> bool:
    """Wait a moment, and return whether any of the tasks has ended."""
    done, _ = await asyncio.wait(
        tasks, timeout=_DRAFT_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
    )
    for task in done:
        task.result()
    return bool(done)
