"""What the server remembers beside the runs: who started what, sessions, and resumptions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from callboard import Callboard
from callboard.storage import Database
from callboard_server.caller import Caller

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
)
Kind = Literal["run", "conversation"]


class Turn(NamedTuple):
    """Who answers one message of a session, and in which run."""

    agent: str
    run_id: str


class Ledger:
    """A bound token sees only what the ledger says that it started.

    It holds names and ids alone, so what was said is gone once its run is pruned.
    """

    def __init__(self, board: Callboard) -> None:
        self._database = Database(board.environment.data_folder / "server.db", MIGRATIONS)
        self._project = str(board.environment.project)
        self._here = self._project, board.engine

    def credit(self, caller: Caller, kind: Kind, id: str, created: float | None = None) -> None:
        """Note who starts something. `created` tells it from a later one with the same id."""
        if caller.owner is not None:
            query = "INSERT OR REPLACE INTO owners VALUES (?, ?, ?, ?, ?, ?)"
            self._database.execute(query, (*self._here, kind, id, caller.owner, created))

    def shows(self, caller: Caller, kind: Kind, id: str, created: float | None = None) -> bool:
        """Say whether a run or a conversation exists for the caller."""
        if caller.owner is None:
            return True
        query = "SELECT created FROM owners WHERE (project, kind, id, owner) = (?, ?, ?, ?)"
        with self._database.reading() as connection:
            found = connection.execute(query, (self._project, kind, id, caller.owner)).fetchall()
        return any(noted in (None, created) for (noted,) in found)

    def add_turn(self, caller: Caller, session: str, turn: Turn) -> None:
        """Add to a session. Each bound token has session names of its own."""
        query = "INSERT OR REPLACE INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        self._database.execute(query, (*self._here, caller.owner, session, *turn))

    def turns(self, caller: Caller, session: str) -> list[Turn]:
        """Return a session's turns, newest first."""
        query = """SELECT agent, run FROM turns INDEXED BY turns_by_session
                   WHERE (project, engine) = (?, ?) AND owner IS ? AND session = ?
                   ORDER BY number DESC"""
        with self._database.reading() as connection:
            rows = connection.execute(query, (*self._here, caller.owner, session))
            return [Turn(*row) for row in rows]

    def note_resumption(self, run_id: str, steps: int) -> int:
        """Count a resumption after so many finished steps. Return how many came there before."""
        query = "SELECT times FROM resumptions WHERE (project, engine, run, steps) = (?, ?, ?, ?)"
        place = (*self._here, run_id, steps)
        with self._database.writing() as connection:
            before: int = sum(times for (times,) in connection.execute(query, place))
            query = "INSERT OR REPLACE INTO resumptions VALUES (?, ?, ?, ?, ?)"
            connection.execute(query, (*place, before + 1))
        return before

    def forget_resumptions(self, run_ids: Iterable[str]) -> None:
        """Start counting these runs' resumptions afresh."""
        query = "DELETE FROM resumptions WHERE (project, engine, run) = (?, ?, ?)"
        if keys := [(*self._here, id) for id in run_ids]:
            with self._database.writing() as connection:
                connection.executemany(query, keys)

    def ids(self, kind: Kind) -> set[str]:
        """Return the ids that were noted under this board's project and engine."""
        if not self._database.path.exists():
            return set()
        owned = "SELECT id FROM owners WHERE (project, engine, kind) = (?, ?, ?)"
        others = """SELECT run FROM turns WHERE (project, engine) = (?, ?) UNION
                    SELECT run FROM resumptions WHERE (project, engine) = (?, ?)"""
        with self._database.reading() as connection:
            rows = connection.execute(owned, (*self._here, kind)).fetchall()
            rows += connection.execute(others, self._here * 2) if kind == "run" else []
        return {id for (id,) in rows}

    def forget(self, kind: Kind, ids: Iterable[str]) -> None:
        """Erase what was noted of runs or conversations that are gone."""
        owned = "DELETE FROM owners WHERE (project, engine, id, kind) = (?, ?, ?, ?)"
        said = "DELETE FROM turns WHERE (project, engine, run) = (?, ?, ?)"
        if not (keys := [(*self._here, id) for id in ids]):
            return
        with self._database.writing() as connection:
            connection.executemany(owned, [(*key, kind) for key in keys])
            connection.executemany(said, keys if kind == "run" else [])

    def close(self) -> None:
        """Close the database."""
        self._database.close()
