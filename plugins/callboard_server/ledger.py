"""What the server remembers beside the runs: who started what, and the turns of sessions."""

from __future__ import annotations

from typing import Literal, NamedTuple

from callboard import Environment
from callboard.reading import Database
from callboard_server.caller import Caller

MIGRATIONS = (
    (
        """CREATE TABLE owners (
            project TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, owner TEXT NOT NULL,
            PRIMARY KEY (project, kind, id))""",
        """CREATE TABLE turns (
            number INTEGER PRIMARY KEY, project TEXT NOT NULL, owner TEXT, session TEXT NOT NULL,
            agent TEXT NOT NULL, prompt TEXT, run TEXT NOT NULL)""",
        "CREATE INDEX turns_by_session ON turns (session)",
    ),
)
Kind = Literal["run", "conversation"]


class Turn(NamedTuple):
    """One message of a session, and the run that answers it."""

    agent: str
    prompt: str | None
    run_id: str


class Ledger:
    """A bound token sees only what the ledger says that it started."""

    def __init__(self, environment: Environment) -> None:
        self._database = Database(environment.data_folder / "server.db", MIGRATIONS)
        self._project = str(environment.project)

    def credit(self, caller: Caller, kind: Kind, id: str) -> None:
        """Note who starts something new. An id can come round again, once it has been pruned."""
        key = self._project, kind, id
        with self._database.writing() as connection:
            connection.execute("DELETE FROM owners WHERE (project, kind, id) = (?, ?, ?)", key)
            if caller.owner is not None:
                connection.execute("INSERT INTO owners VALUES (?, ?, ?, ?)", (*key, caller.owner))

    def shows(self, caller: Caller, kind: Kind, id: str) -> bool:
        """Say whether a run or a conversation exists for the caller."""
        if caller.owner is None:
            return True
        query = "SELECT 1 FROM owners WHERE (project, kind, id, owner) = (?, ?, ?, ?)"
        with self._database.reading() as connection:
            found = connection.execute(query, (self._project, kind, id, caller.owner)).fetchall()
        return bool(found)

    def add_turn(self, caller: Caller, session: str, turn: Turn) -> None:
        """Add to a session. Each bound token has session names of its own."""
        with self._database.writing() as connection:
            query = "INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?)"
            connection.execute(query, (self._project, caller.owner, session, *turn))

    def turns(self, caller: Caller, session: str) -> list[Turn]:
        """Return a session's turns, oldest first."""
        query = """SELECT agent, prompt, run FROM turns
                   WHERE project = ? AND owner IS ? AND session = ? ORDER BY number"""
        with self._database.reading() as connection:
            rows = connection.execute(query, (self._project, caller.owner, session))
            return [Turn(*row) for row in rows]

    def close(self) -> None:
        """Close the database."""
        self._database.close()
