"""The server's own database, `server.db`: owners, session turns and crash counts."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncGenerator, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from callboard import Callboard
from callboard.storage import Database, when_unlocked
from callboard_server.auth.caller import Caller

MIGRATIONS = (
    (
        """CREATE TABLE owners (
            project TEXT NOT NULL, engine TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL,
            owner TEXT NOT NULL, created REAL, PRIMARY KEY (project, kind, id))""",
        """CREATE TABLE turns (
            number INTEGER PRIMARY KEY, project TEXT NOT NULL, engine TEXT NOT NULL, owner TEXT,
            session TEXT NOT NULL, agent TEXT NOT NULL, run TEXT NOT NULL,
            UNIQUE (project, engine, run))""",
        "CREATE INDEX turns_by_session ON turns (session)",
        """CREATE TABLE resumptions (
            project TEXT NOT NULL, engine TEXT NOT NULL, run TEXT NOT NULL,
            steps INTEGER NOT NULL, times INTEGER NOT NULL, PRIMARY KEY (project, engine, run))""",
    ),
    ("CREATE INDEX owners_by_owner ON owners (project, kind, owner)",),
)
BATCH = 256
"""How many rows are read or deleted before the event loop gets a turn."""
Kind = Literal["run", "conversation"]


class Turn(NamedTuple):
    """The agent and the run that answered one message of a session."""

    agent: str
    run_id: str


class ServerStore:
    """Reads and writes `server.db`, for one project and engine.

    It holds only names and ids, so no message outlives its pruned run.
    """

    def __init__(self, board: Callboard) -> None:
        self._database = Database(board.environment.data_folder / "server.db", MIGRATIONS)
        self._project = str(board.environment.project)
        self._scope = self._project, board.engine

    async def record_owner(
        self, caller: Caller, kind: Kind, id: str, created: float | None = None
    ) -> None:
        """Record who started a run or conversation. `created` guards against a reused id."""
        if caller.owner is not None:
            query = "INSERT OR REPLACE INTO owners VALUES (?, ?, ?, ?, ?, ?)"
            await when_unlocked(
                self._database.execute, query, (*self._scope, kind, id, caller.owner, created)
            )

    async def is_visible(
        self, caller: Caller, kind: Kind, id: str, created: float | None = None
    ) -> bool:
        """Return whether the caller may see a run or a conversation."""
        if caller.owner is None:
            return True
        query = "SELECT created FROM owners WHERE (project, kind, id, owner) = (?, ?, ?, ?)"
        found = await self._select(query, self._project, kind, id, caller.owner)
        return any(stored in (None, created) for (stored,) in found)

    async def owned_runs(self, caller: Caller) -> AsyncGenerator[dict[str, float | None]]:
        """Yield a bound caller's runs in batches, newest first: when each id was created."""
        query = """SELECT rowid, id, created FROM owners INDEXED BY owners_by_owner
                   WHERE (project, kind, owner) = (?, 'run', ?) AND rowid < ?
                   ORDER BY rowid DESC LIMIT ?"""
        before = 2**63 - 1
        while rows := await self._select(query, self._project, caller.owner, before, BATCH):
            yield {id: created for _, id, created in rows}
            before = rows[-1][0]
            await asyncio.sleep(0)

    async def owned_among(
        self, caller: Caller, kind: Kind, ids: Sequence[str]
    ) -> dict[str, float | None]:
        """Return those of the ids that a bound caller owns, and when each was created."""
        query = """SELECT owners.id, created FROM json_each(?) AS wanted CROSS JOIN owners
                   WHERE (project, kind, owners.id) = (?, ?, wanted.value) AND +owner = ?"""
        return dict(await self._select(query, json.dumps(ids), self._project, kind, caller.owner))

    async def add_turn(self, caller: Caller, session: str, turn: Turn) -> None:
        """Append a turn to a session. Each bound token has its own session names."""
        query = "INSERT OR REPLACE INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        await when_unlocked(
            self._database.execute, query, (*self._scope, caller.owner, session, *turn)
        )

    async def turns(self, caller: Caller, session: str) -> list[Turn]:
        """Return a session's turns, newest first."""
        query = """SELECT agent, run FROM turns INDEXED BY turns_by_session
                   WHERE (project, engine) = (?, ?) AND owner IS ? AND session = ?
                   ORDER BY number DESC"""
        return [
            Turn(*row) for row in await self._select(query, *self._scope, caller.owner, session)
        ]

    async def sessions(self, caller: Caller, limit: int, offset: int) -> tuple[int, list[Any]]:
        """Return the count of sessions, and a page of `(name, last run)`, the last used first."""
        # SQLite takes `run` from the row that has the `max`.
        every = """SELECT session, run, max(number) AS last FROM turns
                   WHERE (project, engine) = (?, ?) AND owner IS ? GROUP BY session"""
        scope = *self._scope, caller.owner
        [(total,)] = await self._select(f"SELECT count(*) FROM ({every})", *scope)  # noqa: S608
        query = f"{every} ORDER BY last DESC LIMIT ? OFFSET ?"
        return total, [
            row[:2] for row in await self._select(query, *scope, limit, min(offset, total))
        ]

    async def session_of(self, caller: Caller, run_id: str) -> str | None:
        """Return the session that a run is a turn of."""
        query = "SELECT session FROM turns WHERE (project, engine, run) = (?, ?, ?) AND owner IS ?"
        rows = await self._select(query, *self._scope, run_id, caller.owner)
        return str(rows[0][0]) if rows else None

    async def count_resumption(self, run_id: str, steps: int) -> int:
        """Count a resumption at `steps` finished steps. Return the count before this one."""
        query = "SELECT times FROM resumptions WHERE (project, engine, run, steps) = (?, ?, ?, ?)"
        place = (*self._scope, run_id, steps)

        def count() -> int:
            with self._database.writing() as connection:
                before: int = sum(times for (times,) in connection.execute(query, place))
                change = "INSERT OR REPLACE INTO resumptions VALUES (?, ?, ?, ?, ?)"
                connection.execute(change, (*place, before + 1))
            return before

        return await when_unlocked(count)

    async def forget_resumptions(self, run_ids: Iterable[str]) -> None:
        """Reset the resumption counts of these runs."""
        query = "DELETE FROM resumptions WHERE (project, engine, run) = (?, ?, ?)"
        await self._delete([query], run_ids)

    async def ids(self, kind: Kind) -> set[str]:
        """Return the ids of all runs or conversations that the database refers to."""
        if not self._database.path.exists():
            return set()
        owned = "SELECT id FROM owners WHERE (project, engine, kind) = (?, ?, ?)"
        others = """SELECT run FROM turns WHERE (project, engine) = (?, ?) UNION
                    SELECT run FROM resumptions WHERE (project, engine) = (?, ?)"""
        rows = await asyncio.to_thread(self._rows, owned, *self._scope, kind)
        if kind == "run":
            rows += await asyncio.to_thread(self._rows, others, *self._scope, *self._scope)
        return {id for (id,) in rows}

    async def forget(self, kind: Kind, ids: Iterable[str]) -> None:
        """Delete the owners and turns of runs or conversations that no longer exist."""
        owned = f"DELETE FROM owners WHERE (project, engine, id, kind) = (?, ?, ?, '{kind}')"  # noqa: S608
        turns = "DELETE FROM turns WHERE (project, engine, run) = (?, ?, ?)"
        await self._delete([owned, turns] if kind == "run" else [owned], ids)

    def close(self) -> None:
        """Close the database."""
        self._database.close()

    async def _delete(self, queries: Sequence[str], ids: Iterable[str]) -> None:
        def delete(batch: Sequence[str]) -> None:
            with self._database.writing() as connection:
                for query in queries:
                    connection.executemany(query, [(*self._scope, id) for id in batch])

        every = [*ids]
        for start in range(0, len(every), BATCH):
            await when_unlocked(delete, every[start : start + BATCH])
            await asyncio.sleep(0)

    async def _select(self, query: str, *arguments: object) -> list[Any]:
        return await when_unlocked(self._rows, query, *arguments)

    def _rows(self, query: str, *arguments: object) -> list[Any]:
        with self._database.reading() as connection:
            return connection.execute(query, arguments).fetchall()
