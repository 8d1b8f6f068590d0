"""The durable run store: one SQLite file, and a lock file for each run that is being driven."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json
from typing_extensions import override

from callboard.errors import OperationError
from callboard.journal.records import Record, RunHeader, RunSummary
from callboard.privacy import create_private_folder
from callboard.runs.filters import RunFilter
from callboard.runs.metadata import as_labels
from callboard.runs.search import agents_in
from callboard.runs.stores import sqlite_search
from callboard.runs.stores.protocol import Release, RunStore
from callboard.storage import Database, LockedError

_ENDED = "status IN ('succeeded', 'failed', 'cancelled')"
MIGRATIONS = (
    (
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            project TEXT NOT NULL, workflow TEXT NOT NULL, status TEXT NOT NULL,
            created REAL NOT NULL, updated REAL NOT NULL)""",
        # Apart from `runs`, so that listing them and changing a status touch no large value.
        "CREATE TABLE headers (run TEXT PRIMARY KEY, data TEXT NOT NULL)",
        # A record's number is its run's number, shifted, plus its place in that run. So a run's
        # records lie together with no index, and a commit writes one page.
        """CREATE TABLE journal (
            number INTEGER PRIMARY KEY,
            key TEXT NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL)""",
        "CREATE UNIQUE INDEX first_signal ON journal (number >> 32, key) WHERE kind = 'signal'",
    ),
    (
        "ALTER TABLE runs ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}'",
        """CREATE TABLE labels (
            key TEXT NOT NULL, value TEXT NOT NULL, run INTEGER NOT NULL,
            PRIMARY KEY (key, value, run)) WITHOUT ROWID""",
        "CREATE INDEX labels_of_run ON labels (run)",
        "ALTER TABLE runs ADD COLUMN deadline REAL",
        "CREATE INDEX by_deadline ON runs (project, deadline) WHERE deadline IS NOT NULL",
        # An index ends with the run's number, so each of these three is in the order of a list.
        "CREATE INDEX by_project ON runs (project)",
        "CREATE INDEX by_status ON runs (status)",
        "CREATE INDEX by_project_and_status ON runs (project, status)",
        f"CREATE INDEX by_end ON runs (updated, project) WHERE {_ENDED}",
    ),
    sqlite_search.MIGRATION,
)
_RUN = """WITH run AS (SELECT number, number << 32 AS low, (number << 32) + 0xFFFFFFFF AS high
    FROM runs WHERE id = ?)"""
_LAST_NUMBER = f"""{_RUN} SELECT
    coalesce((SELECT max(number) FROM journal WHERE number BETWEEN low AND high), low)
    FROM run"""  # noqa: S608 - these are joined from constants only
# INSERT ... SELECT would make a temporary table for each record. If the run has been deleted, the
# key is NULL, and so the record is ignored.
_APPEND = f"""INSERT OR IGNORE INTO journal
    VALUES (({_LAST_NUMBER}) + 1, (SELECT ? FROM runs WHERE id = ?), ?, ?)"""  # noqa: S608
_READ = f"""{_RUN} SELECT key, kind, data FROM run, journal
    WHERE journal.number BETWEEN low + ? + 1 AND high ORDER BY journal.number"""  # noqa: S608
_SIGNALS = f"""{_RUN} SELECT key, kind, data FROM run, journal INDEXED BY first_signal
    WHERE journal.number >> 32 = +run.number AND kind = 'signal'"""  # noqa: S608
_DELETE_SECONDS = 0.01
"""How long a transaction goes on taking further runs to delete."""
_REWRITE_BYTES = 16 * 1024 * 1024
"""A store that holds no more is quick to write anew. That gives its free space back, and drops
the stray copies that even `secure_delete` leaves when SQLite moves rows between pages."""


class SqliteStore(RunStore):
    """A `RunStore` whose every append is synced to the disk."""

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "runs.db", MIGRATIONS)
        self._locks = folder / "locks"
        self._listed_agents: dict[str, set[str]] = {}
        """For each run that is locked here, the agents that its row is known to list."""

    @override
    def create(self, header: RunHeader) -> bool:
        created, summary = header.created, header.summary()
        with self._database.writing() as connection:
            row = header.id, header.board["project"], header.workflow, created, created
            cursor = connection.execute(
                """INSERT OR IGNORE INTO runs
                   (id, project, workflow, created, updated, metadata, task, agents, status)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'running')""",
                (*row, _json(header.metadata), summary.task, _json(summary.agents)),
            )
            if added := cursor.rowcount:
                labels = [(*pair, cursor.lastrowid) for pair in as_labels(header.metadata).items()]
                connection.executemany("INSERT INTO labels VALUES (?, ?, ?)", labels)
                data = _json(vars(header))
                connection.execute("INSERT INTO headers VALUES (?, ?)", (header.id, data))
            return bool(added)

    @override
    def header(self, run_id: str) -> RunHeader | None:
        with self._database.reading() as connection:
            row = connection.execute("SELECT data FROM headers WHERE run = ?", (run_id,)).fetchone()
        return RunHeader(**self._parse(row[0])) if row else None

    def append(self, run_id: str, records: Sequence[Record]) -> None:
        """Add the records in one commit."""
        listed = self._listed_agents.get(run_id, set())
        agents = [each for each in agents_in(records) if each not in listed]
        if len(records) == 1 and records[0].kind != "status" and not agents:
            self._database.execute(_APPEND, _row(run_id, *records[0]))
            return
        with self._database.writing() as connection:
            connection.executemany(_APPEND, [_row(run_id, *record) for record in records])
            rows = ({"run": run_id, "agent": each} for each in agents)
            connection.executemany(sqlite_search.ADD_AGENT, rows)
            if last := next((r.data for r in reversed(records) if r.kind == "status"), None):
                connection.execute(
                    "UPDATE runs SET status = ?, deadline = ?, updated = ? WHERE id = ?",
                    (last["status"], last.get("deadline"), time.time(), run_id),
                )
        listed.update(agents)

    @override
    def read(self, run_id: str, skip: int = 0) -> list[Record]:
        return self._records(_READ, run_id, skip)

    @override
    def signals(self, run_id: str) -> list[Record]:
        return self._records(_SIGNALS, run_id)

    @override
    def summaries(self, wanted: RunFilter) -> list[RunSummary]:
        with self._database.reading() as connection:
            rows = connection.execute(*_listing(wanted)).fetchall()
        return [
            replace(RunSummary(*row), metadata=self._parse(data), task=task, agents=from_json(ids))
            for *row, data, task, ids in rows
        ]

    @override
    def count(self, wanted: RunFilter) -> int:
        query, arguments = _listing(wanted, counting=True)
        with self._database.reading() as connection:
            return int(connection.execute(query, arguments).fetchone()[0])

    @override
    def overdue(self, project: str, now: float) -> list[str]:
        query = """SELECT id FROM runs INDEXED BY by_deadline
                   WHERE project = ? AND deadline <= ? ORDER BY deadline"""
        with self._database.reading() as connection:
            return [id for (id,) in connection.execute(query, (project, now))]

    @override
    def delete(self, run_ids: Sequence[str]) -> int:
        taken = 0
        with self._database.writing() as connection:
            deadline = time.monotonic() + _DELETE_SECONDS
            for run_id in run_ids:
                taken += 1
                query = f"SELECT number FROM runs WHERE id = ? AND {_ENDED}"  # noqa: S608
                for (number,) in connection.execute(query, (run_id,)).fetchall():
                    span = number << 32, (number << 32) + 0xFFFFFFFF
                    connection.execute("DELETE FROM journal WHERE number BETWEEN ? AND ?", span)
                    connection.execute("DELETE FROM labels WHERE run = ?", (number,))
                    connection.execute("DELETE FROM headers WHERE run = ?", (run_id,))
                    connection.execute("DELETE FROM runs WHERE number = ?", (number,))
                    self._lock_file(run_id).unlink(missing_ok=True)
                if time.monotonic() > deadline:
                    break
        return taken

    def erase_deleted(self) -> None:
        """Empty the write-ahead log, which still has the pages as they were before the deletion."""
        sizes = """SELECT (page_count - freelist_count) * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        with self._database.reading() as connection:
            self._empty_log(connection)  # First, so that a busy store is not rewritten at each try.
            if connection.execute(sizes).fetchone()[0] <= _REWRITE_BYTES:
                connection.execute("VACUUM")
                self._empty_log(connection)

    def lock(self, run_id: str) -> Release | None:
        """Lock the run's file. The system drops the lock of a killed process, so none is stale."""
        from filelock import FileLock, Timeout

        file = self._lock_file(run_id)
        lock = FileLock(file, mode=0o600, thread_local=False)

        def release() -> None:
            self._listed_agents.pop(run_id, None)
            # Safe only while it is held: filelock starts again if what it locks has been removed.
            with suppress(OSError):
                file.unlink()
            lock.release()

        try:
            create_private_folder(self._locks)
            lock.acquire(timeout=0)
        except Timeout:
            return None
        except OSError as error:
            fix = "Check that the folder is writable, and that the disk has free space."
            message = f"The run cannot be locked: {error.strerror}."
            raise OperationError(message, fix=fix, path=self._locks) from error
        self._listed_agents[run_id] = set()
        return release

    @override
    def close(self) -> None:
        self._database.close()

    def _empty_log(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            message = "Another program is using the store, so its log still holds deleted runs."
            fix = "They are erased once every program has closed it."
            raise LockedError(message, fix=fix, path=self._database.path)

    def _lock_file(self, run_id: str) -> Path:
        return self._locks / f"{hashlib.sha256(run_id.encode()).hexdigest()[:32]}.lock"

    def _records(self, query: str, *arguments: object) -> list[Record]:
        with self._database.reading() as connection:
            rows = connection.execute(query, arguments).fetchall()
        return [Record(key, kind, self._parse(data)) for key, kind, data in rows]

    def _parse(self, data: str) -> dict[str, Any]:
        try:
            with suppress(ValueError):
                return dict(from_json(data))
            # The quick parser stops at 200 levels, which a value may pass once it is in a record.
            return dict(json.loads(data))
        except (ValueError, TypeError, RecursionError) as error:
            fix = "Other runs may be whole; 'callboard runs prune' removes ended ones."
            message = f"A stored record is damaged: {error}."
            raise OperationError(message, fix=fix, path=self._database.path) from error


def _listing(wanted: RunFilter, *, counting: bool = False) -> tuple[str, list[object]]:
    """Return the query for a page of runs or for their count, and its arguments.

    It names the narrowest way in, as SQLite has no statistics to choose one by.
    """
    labels = [*as_labels(wanted.metadata).items()]
    has_label = "EXISTS (SELECT 1 FROM labels WHERE key = ? AND value = ? AND run = number)"
    conditions: list[tuple[str, Sequence[object]]] = [(has_label, pair) for pair in labels]
    conditions += sqlite_search.conditions_of(wanted.search)
    equal = {name: v for name in ("project", "status") if (v := getattr(wanted, name)) is not None}
    conditions += [(f"{name} = ?", [value]) for name, value in equal.items()]
    if wanted.ended_by is not None:
        conditions.append((f"{_ENDED} AND updated <= ?", [wanted.ended_by]))
    source, order = (
        f"runs INDEXED BY by_{'_and_'.join(equal)}" if equal else "runs NOT INDEXED",
        "number",
    )
    if wanted.ids is not None:
        source = "(SELECT value AS wanted FROM json_each(?)) CROSS JOIN runs"
        conditions.insert(0, ("id = wanted", [json.dumps([*set(wanted.ids)])]))
    elif wanted.ended_by is not None and wanted.limit is None:
        source = "runs INDEXED BY by_end"
    elif labels and wanted.status not in ("running", "waiting"):
        source, order = "labels AS first CROSS JOIN runs", "first.run"
        conditions[0] = "first.key = ? AND first.value = ? AND number = first.run", labels[0]
    order = f"updated DESC, {order}" if wanted.search.sort == "updated" else order
    rows = f"{source} WHERE {' AND '.join(text for text, _ in conditions) or '1'}"
    arguments = [value for _, values in conditions for value in values]
    if counting:
        return f"SELECT count(*) FROM {rows}", arguments  # noqa: S608
    query = f"""SELECT id, project, workflow, status, created, updated, metadata, task, agents
        FROM {rows}
        ORDER BY {order} DESC LIMIT ? OFFSET ?"""  # noqa: S608 - values go in as placeholders
    page = -1 if wanted.limit is None else wanted.limit, wanted.offset
    return query, [*arguments, *page]


def _row(run_id: str, key: str, kind: str, data: dict[str, Any]) -> tuple[str, ...]:
    return run_id, key, run_id, kind, _json(data)


def _json(value: object) -> str:
    return to_json(value).decode()
