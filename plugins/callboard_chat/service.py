"""The service `conversations`. It returns only JSON values."""

from __future__ import annotations

import builtins
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

from typing_extensions import override

from callboard import Agent, Callboard, Environment, Grant, NotFoundError, ValidationError
from callboard.services import Conversations
from callboard.storage import when_unlocked
from callboard_chat.options import SETTINGS, Options
from callboard_chat.selection import Selection, select_agent
from callboard_chat.store import ConversationStore, Turn
from callboard_support.sqlite import storable


class ConversationService(Conversations):
    """A project's conversations, in which each message is answered by a run of its own."""

    def __init__(self, environment: Environment) -> None:
        options = Options(**environment.options("chat", SETTINGS))
        self.history_turns = options.history_turns
        self._store = ConversationStore(environment, options.retention_days)

    @override
    def list(self, *, limit: int = 50, offset: int = 0) -> builtins.list[dict[str, Any]]:
        return self._store.summaries(max(limit, 0), max(offset, 0))

    @override
    def get(self, id: str) -> dict[str, Any]:
        for summary in self._store.summaries(1, 0, only=storable(id)):
            turns = self._store.turns(id)
            return summary | {"messages": [each for turn in turns for each in _messages(turn)]}
        raise _not_found(id)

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
        if not (message := storable(message).strip()):
            raise ValidationError("The message is empty.")
        done = await when_unlocked(self._store.turn_of, run_id) if run_id else None
        if done and conversation in (None, done.conversation):
            if done.message == message and not metadata:
                return _answer(done)
            # Only the run can tell a repeat of a message that middleware has rewritten.
            conversation, agent = done.conversation, agent or done.agent
        turns = (
            await when_unlocked(self._store.turns, storable(conversation)) if conversation else []
        )
        if conversation and not turns:
            raise _not_found(conversation)
        turns = [*takewhile(lambda turn: turn != done, turns)]
        if agent:
            chosen = Selection(board.agent(agent), "named by the user")
        else:
            options = {"judge": judge, "grant": grant, "run_id": run_id, "metadata": metadata}
            last = turns[-1] if turns else None
            chosen = await select_agent(board, message, last, context, [*tags], **options)
        input = self.recall(chosen.agent, [(turn.message, turn.reply) for turn in turns])
        run = await board.runs.run_agent(
            chosen.agent,
            input,
            task=message,
            reason=chosen.reason,
            grant=grant,
            run_id=run_id,
            metadata=metadata,
        )
        output = run.result()
        reply = (
            output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, indent=2)
        )
        conversation = conversation or os.urandom(6).hex()
        asked = run.task or ""  # Not `message`, from which middleware may have redacted something.
        turn = Turn(
            conversation, asked, reply, chosen.agent.id, chosen.fallback, run.id, time.time()
        )
        await when_unlocked(self._store.add, turn)
        return _answer(done or turn)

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


def _messages(turn: Turn) -> list[dict[str, Any]]:
    about = {"agent": turn.agent, "fallback": turn.fallback, "run_id": turn.run_id}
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
