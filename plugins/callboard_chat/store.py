"""A project's conversations, in a SQLite file of its own."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from callboard import Environment
from callboard.storage import Database

_MIGRATIONS = [
    [
        """CREATE TABLE turns (
            number INTEGER PRIMARY KEY, conversation TEXT NOT NULL, message TEXT NOT NULL,
            reply TEXT NOT NULL, agent TEXT NOT NULL, fallback INTEGER NOT NULL,
            run_id TEXT NOT NULL UNIQUE, created REAL NOT NULL)""",
        "CREATE INDEX by_conversation ON turns (conversation, created)",
    ],
    [  # Format 1 kept a message only once it had its reply.
        "ALTER TABLE turns ADD COLUMN status TEXT NOT NULL DEFAULT 'succeeded'",
        "ALTER TABLE turns ADD COLUMN reason TEXT",
        "ALTER TABLE turns ADD COLUMN error TEXT",
        "ALTER TABLE turns ADD COLUMN notes TEXT NOT NULL DEFAULT '[]'",
        "CREATE TABLE chosen_agents (conversation TEXT PRIMARY KEY, agent TEXT NOT NULL)",
    ],
]
_SUMMARIES = """
    SELECT each.id, substr(first.message, 1, 400), last.agent, turns, first.created, last.created,
           (SELECT agent FROM chosen_agents WHERE conversation = each.id)
    FROM (SELECT conversation AS id, count(*) AS turns, min(number) AS low, max(number) AS high
          FROM turns WHERE conversation = coalesce(?, conversation) GROUP BY 1) AS each
    JOIN turns AS first ON first.number = low JOIN turns AS last ON last.number = high
    ORDER BY high DESC LIMIT ? OFFSET ?"""
_UPDATE = """
    UPDATE turns SET notes = coalesce(:notes, notes),
        reply = iif(status = 'succeeded', reply, coalesce(:reply, reply)),
        error = iif(status IN ('succeeded', 'stopped'), error, :error),
        status = iif(status IN ('succeeded', 'stopped'), status, :status)
    WHERE run_id = :run"""
_EXPIRED = "SELECT conversation FROM turns GROUP BY 1 HAVING max(created) < ?"
_DAY = 24 * 60 * 60
_MAX_TITLE_CHARS = 60


class Turn(NamedTuple):
    """A message and its reply so far. `created` is in seconds since the epoch."""

    conversation: str
    message: str
    reply: str
    agent: str
    fallback: bool
    run_id: str
    created: float
    status: str = "running"
    reason: str | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()


class ConversationStore:
    """Stores only turns, so a conversation exists once it has a message."""

    def __init__(self, environment: Environment, retention_days: float) -> None:
        path = environment.data_folder / "conversations" / f"{environment.project_key}.db"
        self._database = Database(path, _MIGRATIONS)
        self._retention = retention_days * _DAY

    def add(self, turn: Turn, *, is_first: bool, replaces: str | None = None) -> bool:
        """Store a turn, unless its run has one. `replaces` names the run of a turn to drop.

        Returns:
            False if the conversation, or the turn to replace, is no longer there.
        """
        with self._database.writing() as database:
            query = "SELECT 1 FROM turns WHERE conversation = ? AND run_id = coalesce(?, run_id)"
            if not (is_first or database.execute(query, [turn.conversation, replaces]).fetchone()):
                return False
            database.execute("DELETE FROM turns WHERE run_id = ?", [replaces])
            query = "INSERT OR IGNORE INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            database.execute(query, [*turn[:-1], json.dumps(turn.notes)])
            return True

    def update(self, before: Turn, after: Turn) -> None:
        """Store what has changed of a reply. A deleted turn stays deleted, and a whole one whole.

        Only the process that executes a run has its partial text, so no other may write that back.
        """
        if after == before:
            return
        reply = after.reply if after.reply != before.reply or after.status == "succeeded" else None
        notes = json.dumps(after.notes) if after.notes != before.notes else None
        values = {"reply": reply, "notes": notes, "run": after.run_id}
        with self._database.writing() as database:
            database.execute(_UPDATE, values | {"status": after.status, "error": after.error})

    def choose(self, conversation: str, agent: str | None) -> None:
        """Set or clear the chosen agent of a conversation, if that still exists."""
        with self._database.writing() as database:
            database.execute("DELETE FROM chosen_agents WHERE conversation = ?", [conversation])
            if agent:
                query = """INSERT INTO chosen_agents
                           SELECT conversation, ? FROM turns WHERE conversation = ? LIMIT 1"""
                database.execute(query, [agent, conversation])

    def turns(self, conversation: str) -> list[Turn]:
        """Return a conversation's turns, oldest first."""
        with self._reading() as database:
            query = "SELECT * FROM turns WHERE conversation = ? ORDER BY number"
            return [_turn(row) for row in database.execute(query, [conversation])]

    def turn_of(self, run_id: str) -> Turn | None:
        """Return the turn that a run answers."""
        if not self._database.path.exists():
            return None
        with self._reading() as database:
            row = database.execute("SELECT * FROM turns WHERE run_id = ?", [run_id]).fetchone()
        return _turn(row) if row else None

    def summaries(self, limit: int, offset: int, only: str | None = None) -> list[dict[str, Any]]:
        """Return summaries of conversations, the most recently active first."""
        keys = "id", "title", "agent", "turns", "created", "updated", "chosen_agent"
        with self._reading() as database:
            rows = database.execute(_SUMMARIES, [only, limit, offset]).fetchall()
        return [dict(zip(keys, row, strict=True)) | {"title": _title(row[1])} for row in rows]

    def delete(self, conversation: str) -> bool:
        """Delete a conversation, and return whether there was one."""
        with self._database.writing() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM chosen_agents WHERE conversation = ?", [conversation])
            query = "DELETE FROM turns WHERE conversation = ?"
            return database.execute(query, [conversation]).rowcount > 0

    def close(self) -> None:
        """Close the database."""
        self._database.close()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._database.reading() as database:
            if (cutoff := time.time() - self._retention) > 0:
                for (conversation,) in database.execute(_EXPIRED, [cutoff]).fetchall():
                    self.delete(conversation)
            yield database


def _turn(row: tuple[Any, ...]) -> Turn:
    turn = Turn(*row[1:])
    return turn._replace(fallback=bool(turn.fallback), notes=tuple(json.loads(row[-1])))


def _title(message: str) -> str:
    line = " ".join(message.split())
    return line if len(line) <= _MAX_TITLE_CHARS else f"{line[:_MAX_TITLE_CHARS].rstrip()}..."
