"""The service `conversations`. It returns only JSON values."""

from __future__ import annotations

import asyncio
import builtins
import json
import logging
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import takewhile
from typing import Any

from typing_extensions import override

from callboard import (
    Agent,
    Callboard,
    CallboardError,
    ConflictError,
    Environment,
    Event,
    EventName,
    Grant,
    NotFoundError,
    Run,
    ValidationError,
)
from callboard.services import Conversations
from callboard.storage import when_unlocked
from callboard_chat.drafts import Drafts
from callboard_chat.options import SETTINGS, Options
from callboard_chat.selection import Selection, select_agent
from callboard_chat.store import ConversationStore, Turn
from callboard_contracts.conversations import UNFINISHED, Json, Replies
from callboard_support.sqlite import storable

logger = logging.getLogger("callboard.chat")
_FINAL = ("succeeded", "stopped")
"""The statuses that never change. A failed run can be resumed."""
_NO_TEXT = "(The user stopped this reply before it began.)"
"""Stands in the history for an empty reply, which some models refuse."""


class ConversationService(Conversations, Replies):
    """A project's conversations, in which each message is answered by a run of its own."""

    def __init__(self, environment: Environment) -> None:
        options = Options(**environment.options("chat", SETTINGS))
        self.history_turns = options.history_turns
        self._store = ConversationStore(environment, options.retention_days)
        self._drafts = Drafts()
        self._starting: set[str] = set()

    @override
    def list(self, *, limit: int = 50, offset: int = 0) -> builtins.list[dict[str, Any]]:
        return self._store.summaries(max(limit, 0), max(offset, 0))

    @override
    def get(self, id: str) -> dict[str, Any]:
        summary = self._summary(id)
        turns = self._store.turns(id)
        return summary | {"messages": [each for turn in turns for each in _messages(turn)]}

    @override
    async def read(self, board: Callboard, id: str) -> Json:
        summary, messages = await when_unlocked(self._summary, id), builtins.list[Json]()
        for stored in await when_unlocked(self._store.turns, id):
            turn, run = await self._settle(board, stored)
            asked, reply = _messages(turn)
            if run and turn.status == "waiting":
                reply["waiting"] = [vars(each) for each in run.waiting]
            messages += [
                asked,
                reply | (self.draft(turn.run_id) if turn.status == "running" else {}),
            ]
        return summary | {"messages": messages}

    @override
    def draft(self, run_id: str) -> Json:
        if (draft := self._drafts.by_run.get(run_id)) is None:
            return {}
        return {"content": draft.text, "notes": [*draft.notes], "activity": draft.activity}

    @override
    def listening(self, board: Callboard) -> AbstractContextManager[None]:
        return self._drafts.listening(board)

    @override
    def choose(self, id: str, agent: str | None) -> None:
        self._store.choose(self._summary(id)["id"], agent)

    @override
    def delete(self, id: str) -> None:
        if not self._store.delete(storable(id)):
            raise _not_found(id)

    @override
    async def send(
        self,
        board: Callboard,
        message: str,
        *,
        conversation: str | None = None,
        agent: str | None = None,
        context: str | None = "external",
        tags: Iterable[str] = (),
        grant: Grant | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        judge: bool | None = None,
    ) -> dict[str, Any]:
        with self.listening(board):
            started = await self.start(
                board,
                message,
                conversation=conversation,
                agent=agent,
                context=context,
                tags=tags,
                grant=grant,
                run_id=run_id,
                metadata=metadata,
                judge=judge,
            )
            return await self.finish(board, started)

    @override
    async def start(
        self,
        board: Callboard,
        message: str,
        *,
        reason: str | None = None,
        replaces: str | None = None,
        conversation: str | None = None,
        agent: str | None = None,
        context: str | None = "external",
        tags: Iterable[str] = (),
        judge: bool | None = None,
        **options: Any,
    ) -> Json:
        if not (message := storable(message).strip()):
            raise ValidationError("The message is empty.")
        if options.get("run_id") is None:
            options["run_id"] = os.urandom(6).hex()
        run_id = options["run_id"]
        sent = await when_unlocked(self._store.turn_of, storable(run_id))
        if sent and conversation in (None, sent.conversation):
            if (
                sent.status == "succeeded"
                and sent.message == message
                and not options.get("metadata")
            ):
                return _answer(sent)
            # Only the run can tell a repeat of a message that middleware has rewritten.
            conversation, agent, replaces = sent.conversation, agent or sent.agent, None
        earlier = await self._history(board, conversation, run_id, replaces)
        if conversation and not agent:
            agent = (await when_unlocked(self._summary, conversation))["chosen_agent"]
        if agent:
            chosen = Selection(board.agent(agent), reason or "named by the user")
        else:
            last = earlier[-1] if earlier else None
            chosen = await select_agent(
                board, message, last, context, [*tags], judge=judge, **options
            )
        said = [(turn.message, _as_history(turn)) for turn in earlier]
        self._starting.add(run_id)
        try:
            run = await board.runs.run_agent(
                chosen.agent,
                self.recall(chosen.agent, said),
                task=message,
                reason=chosen.reason,
                wait=False,
                **options,
            )
            turn = Turn(
                conversation or os.urandom(6).hex(),
                run.task or "",  # Not `message`, from which middleware may have redacted something.
                "",
                chosen.agent.id,
                chosen.fallback,
                run.id,
                time.time(),
                reason=chosen.reason,
            )
            is_first = not conversation
            if await when_unlocked(self._store.add, turn, is_first=is_first, replaces=replaces):
                return _answer(turn)
        finally:
            self._starting.discard(run_id)
        await board.runs.cancel(run.id)  # Its reply would have no place to go.
        raise _cannot_replace() if replaces else _not_found(turn.conversation)

    @override
    async def finish(self, board: Callboard, started: Mapping[str, Any]) -> Json:
        turn = await when_unlocked(self._store.turn_of, started["run_id"])
        if turn and turn.status == "succeeded" and turn.run_id not in self._drafts.by_run:
            return _answer(turn)  # Its run may have been pruned.
        try:
            run = await board.runs.wait(started["run_id"])
        except asyncio.CancelledError:  # As by Ctrl-C. What has been written is kept.
            if turn:
                self._store.update(turn, self._with_draft(turn))
            raise
        if turn:
            await self._settle(board, turn, run)
        return {**started, "reply": _as_text(run.result())}

    @override
    async def record(self, board: Callboard) -> None:
        loop, idle = asyncio.get_running_loop(), asyncio.Queue[str]()

        def hear(event: Event) -> None:
            if event.name in (EventName.RUN_END, EventName.RUN_WAIT):
                loop.call_soon_threadsafe(idle.put_nowait, event.run_id)

        unsubscribe = board.subscribe(hear)
        try:
            with self.listening(board):
                while True:
                    await self._record(board, await idle.get())
        finally:
            unsubscribe()

    @override
    def recall(self, agent: Agent, said: Sequence[tuple[str, str]]) -> dict[str, Any] | None:
        schema = agent.input_schema
        if schema is not None and "history" not in schema.get("properties", ()):
            return None
        history = [
            {"role": role, "content": content}
            for pair in said[-self.history_turns :]
            for role, content in zip(("user", "assistant"), pair, strict=True)
        ]
        return {"history": history} if history or schema else None

    def close(self) -> None:
        """Close the database."""
        self._store.close()

    def _summary(self, id: str) -> Json:
        for summary in self._store.summaries(1, 0, only=storable(id)):
            return summary
        raise _not_found(id)

    async def _history(
        self, board: Callboard, conversation: str | None, run_id: str, replaces: str | None
    ) -> builtins.list[Turn]:
        """Return the turns before a run's that have a reply, be it whole or stopped."""
        turns: builtins.list[Turn] = []
        if conversation:
            if not (stored := await when_unlocked(self._store.turns, storable(conversation))):
                raise _not_found(conversation)
            before = takewhile(lambda turn: turn.run_id != run_id, stored)
            turns = [(await self._settle(board, turn))[0] for turn in before]
        if replaces:
            last = turns.pop() if turns else None
            if not (last and last.run_id == replaces and last.status in ("stopped", "failed")):
                raise _cannot_replace()
        return [turn for turn in turns if turn.status in _FINAL]

    async def _record(self, board: Callboard, run_id: str) -> None:
        """Store the reply of a run that has ended or waits, if it answers a message."""
        is_starting = run_id in self._starting  # So its turn may not be stored yet.
        try:
            if turn := await when_unlocked(self._store.turn_of, run_id):
                await self._settle(board, turn)
                return
        except CallboardError as error:  # The next `read` tries again.
            logger.warning("The reply of the run %s cannot be stored yet: %s", run_id, error)
        if not is_starting:
            self._drafts.by_run.pop(run_id, None)

    async def _settle(
        self, board: Callboard, stored: Turn, run: Run | None = None
    ) -> tuple[Turn, Run | None]:
        """Return a turn as its run now stands, with that run, and store what has changed."""
        drafts, id = self._drafts.by_run, stored.run_id
        if stored.status in _FINAL and id not in drafts:
            return stored, None
        try:
            run = run or await board.runs.get(id)
        except NotFoundError:  # This is not stored, as a board on another engine may find it.
            if stored.status not in UNFINISHED:
                return stored, None
            error = f"The run {id} has been pruned, or belongs to another engine."
            return stored._replace(status="failed", error=error), None
        status = "stopped" if run.status == "cancelled" else run.status
        turn = self._with_draft(stored)._replace(
            status="interrupted" if run.interrupted else status,
            error=storable(run.error.message) if run.error else None,
        )
        if status == "succeeded":
            turn = turn._replace(reply=_as_text(run.output))
        draft = drafts.get(id)
        if status != "running":
            is_stale = draft and (draft.is_over or status in _FINAL)
            await when_unlocked(self._store.update, stored, turn)
            if is_stale and drafts.get(id) is draft:
                del drafts[id]
        return turn, run

    def _with_draft(self, turn: Turn) -> Turn:
        if (draft := self._drafts.by_run.get(turn.run_id)) is None:
            return turn
        notes = tuple(dict.fromkeys([*turn.notes, *draft.notes]))
        return turn._replace(reply=draft.text or turn.reply, notes=notes)


def _as_text(output: Any) -> str:
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, indent=2)


def _as_history(turn: Turn) -> str:
    return _NO_TEXT if turn.status == "stopped" and not turn.reply.strip() else turn.reply


def _messages(turn: Turn) -> list[dict[str, Any]]:
    keys = "agent", "fallback", "run_id", "status", "reason", "error"
    about = {key: getattr(turn, key) for key in keys} | {"notes": [*turn.notes]}
    return [
        {"role": "user", "content": turn.message, "created": turn.created},
        {"role": "assistant", "content": turn.reply, "created": turn.created, **about},
    ]


def _answer(turn: Turn) -> dict[str, Any]:
    keys = "conversation", "agent", "fallback", "reply", "run_id"
    return {key: getattr(turn, key) for key in keys}


def _not_found(id: str) -> NotFoundError:
    fix = "'callboard chat --list' shows them."
    return NotFoundError(f"There is no conversation {id[:80]!r}.", fix=fix)


def _cannot_replace() -> ConflictError:
    message = "Only a conversation's last reply can be retried, once it has stopped or failed."
    return ConflictError(message, fix="Send the message again instead.")
