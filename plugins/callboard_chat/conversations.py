"""The service `conversations`. All that it returns is made of JSON values."""

from __future__ import annotations

import builtins
import json
import os
import time
from collections.abc import Iterable, Sequence
from typing import Any

from callboard import Agent, Callboard, Environment, Grant, NotFoundError, ValidationError
from callboard_chat.options import Options
from callboard_chat.picking import Pick, pick
from callboard_chat.store import Store, Turn


class Conversations:
    """A project's conversations, in which each message is answered by a run of its own."""

    def __init__(self, environment: Environment) -> None:
        options = Options.read(environment)
        self.history_turns = options.history_turns
        """How many messages `recall` keeps."""
        self._store = Store(environment, options.retention_days)

    def list(self, *, limit: int = 50, offset: int = 0) -> builtins.list[dict[str, Any]]:
        """Return `{id, title, agent, turns, created, updated}` for each, the latest first."""
        return self._store.summaries(max(limit, 0), max(offset, 0))

    def get(self, id: str) -> dict[str, Any]:
        """Return what `list` gives of a conversation, with its `messages`."""
        for summary in self._store.summaries(1, 0, only=_storable(id)):
            turns = self._store.turns(id)
            return summary | {"messages": [each for turn in turns for each in _messages(turn)]}
        raise _unknown(id)

    def delete(self, id: str) -> None:
        """Erase a conversation. Its runs stay until they are pruned."""
        if not self._store.delete(_storable(id)):
            raise _unknown(id)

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
    ) -> dict[str, Any]:
        """Have a message answered, in a new conversation or the one given.

        Returns `{conversation, agent, fallback, reply, run_id}`, or raises the agent's error and
        keeps nothing. `context` and `tags` bind the choice, but not an `agent` that is named.
        Sent again with the same `run_id`, a message gets the same reply.
        """
        if not (message := _storable(message).strip()):
            raise ValidationError("The message is empty.")
        done = self._store.turn_of(run_id) if run_id else None
        if done and done.message == message and conversation in (None, done.conversation):
            return _answer(done)
        turns = self._store.turns(_storable(conversation)) if conversation else []
        if conversation and not turns:
            raise _unknown(conversation)
        if agent:
            chosen = Pick(board.agent(agent), "named by the user")
        else:
            chosen = pick(board, message, turns[-1] if turns else None, context, [*tags])
        input = self.recall(chosen.agent, [(turn.message, turn.reply) for turn in turns])
        run = await board.runs.run_agent(
            chosen.agent, input, task=message, reason=chosen.reason, grant=grant, run_id=run_id
        )
        output = run.result()
        reply = (
            output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, indent=2)
        )
        conversation = conversation or os.urandom(6).hex()
        turn = Turn(
            conversation, message, reply, chosen.agent.id, chosen.fallback, run.id, time.time()
        )
        self._store.add(turn)
        return _answer(turn)

    def recall(self, agent: Agent, said: Sequence[tuple[str, str]]) -> dict[str, Any] | None:
        """Return the input that tells an agent of the latest messages, each with its reply.

        It is None for an agent whose input has no room for them.
        """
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
        """Let go of the file."""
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


def _storable(text: str) -> str:
    """Replace half surrogates, which a pipe or JSON can bring and SQLite cannot hold."""
    return text.encode(errors="replace").decode()


def _unknown(id: str) -> NotFoundError:
    fix = "'callboard chat --list' shows them."
    return NotFoundError(f"There is no conversation {id[:80]!r}.", fix=fix)
