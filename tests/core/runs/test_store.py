"""The run store is private, waits for a lock off the event loop, and is quick at any size."""

import asyncio
import os
import random
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest

from callboard import Callboard, Context, OperationError, Step, Workflow, agent
from callboard.journal.records import Record
from callboard.runs.stores.sqlite import SqliteStore
from callboard.storage import Database, when_unlocked

NOW = timedelta(0)
ASKS = Workflow(id="asks", steps=[Step(id="gate", approval="Go?")])


@agent
def echo(text: str, context: Context) -> str:
    return text


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@contextmanager
def locked(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def open_to_others(folder):
    return sorted(each.name for each in (folder, *folder.rglob("*")) if each.stat().st_mode & 0o077)


def stored_bytes(home):
    return b"".join(file.read_bytes() for file in home.glob("runs.db*") if "shm" not in file.name)


@pytest.mark.usefixtures("umask")
async def test_everything_is_private_from_its_creation(make_board, home):
    @agent
    def look(context: Context) -> list:
        context.memory.add("notes", "private")
        return [[each.name for each in home.rglob("*")], open_to_others(home)]

    board = make_board(look, engine="sqlite")
    board.environment.trust.grant([])
    names, exposed = await board.handoff("look")

    assert {"runs.db-wal", "runs.db-shm", "locks", "memory", "trust"} <= {*names}
    assert exposed == []


@pytest.mark.usefixtures("umask")
@pytest.mark.parametrize("why", ["other files", "the project", "a group's", "sticky"])
def test_a_folder_that_has_another_use_keeps_its_mode(home, project, why):
    (home / "memory").mkdir(parents=True)
    (home / "runs.db").touch()
    if why == "other files":
        (home / "memory/notes.md").touch()
    home.chmod({"a group's": 0o2775, "sticky": 0o1777}.get(why, 0o755))
    before = home.stat().st_mode

    with Callboard(home if why == "the project" else project, home=home) as board:
        board.runs.list_sync()

    assert home.stat().st_mode == before
    assert open_to_others(home) == ["home", *["memory", "notes.md"] * (why == "other files")]


async def test_the_loop_goes_on_while_a_step_waits_to_commit(make_board, home):
    begun, go, calls = asyncio.Event(), asyncio.Event(), []

    @agent
    async def slow() -> str:
        begun.set()
        await go.wait()
        calls.append("slow")
        return "done"

    board = make_board(slow, echo, engine="sqlite")
    first = await board.runs.run_agent("slow", wait=False)
    await begun.wait()
    with locked(home / "runs.db"):  # Held by this very thread, so a blocked loop would time out.
        go.set()
        second = asyncio.create_task(board.handoff("echo", task="hello"))
        await asyncio.sleep(0.25)
        assert [each.status for each in await board.runs.list()] == ["running"]

    assert ((await board.runs.wait(first.id)).output, await second) == ("done", "hello")
    assert calls == ["slow"]


async def test_a_database_that_another_thread_is_using_is_waited_for_too(tmp_path):
    database = Database(tmp_path / "notes.db", [["CREATE TABLE notes (text)"]])
    database.execute("INSERT INTO notes VALUES (?)", ["first"])
    with closing(database):
        with locked(database.path):
            insert = "INSERT INTO notes VALUES ('more')"
            in_thread = asyncio.create_task(asyncio.to_thread(database.execute, insert, []))
            await asyncio.sleep(0.05)
            on_loop = asyncio.create_task(when_unlocked(database.execute, insert, []))
            await asyncio.sleep(0.05)
        await asyncio.gather(in_thread, on_loop)
        with database.reading() as connection:
            assert connection.execute("SELECT count(*) FROM notes").fetchone() == (3,)


async def test_a_run_that_a_lock_interrupted_is_due_once_the_store_is_free(
    make_board, home, monkeypatch
):
    monkeypatch.setattr("callboard.storage._BUSY_SECONDS", 0.05)
    calls = []

    @agent
    async def count() -> int:
        calls.append(1)
        return len(calls)

    runs = make_board(count, engine="sqlite").runs
    run = await runs.run_agent("count", wait=False)
    with locked(home / "runs.db"):
        with pytest.raises(OperationError, match="locked"):
            await runs.wait(run.id)
        assert (await runs.resume_due(), calls) == ([], [1])

    assert await runs.resume_due() == [run.id]
    assert ((await runs.wait(run.id)).output, await runs.resume_due()) == (2, [])


@pytest.mark.parametrize("engine", ["sqlite", "memory"])
async def test_only_runs_past_their_deadline_are_due(make_board, engine):
    runs = make_board(engine=engine).runs
    for name, timeout in {"a": 0.3, "b": 0.3, "later": 1000, "never": None, "gone": 0.3}.items():
        wait = Workflow(id="w", steps=[Step(id="pay", wait_for="pay", timeout=timeout)])
        await runs.run(wait, run_id=name)
    await runs.cancel("gone")
    await asyncio.sleep(0.35)

    assert (await runs.resume_due(limit=1), await runs.resume_due()) == (["a"], ["b"])
    assert [(await runs.wait(id)).error.code for id in "ab"] == ["TIMEOUT"] * 2
    assert await runs.resume_due() == []


@pytest.mark.parametrize("engine", ["sqlite", "memory"])
async def test_lists_and_pruning_take_the_runs_that_they_are_asked_for(make_board, engine):
    runs = make_board(echo, engine=engine).runs
    for n in range(6):
        options = {"run_id": f"r{n}", "metadata": {"odd": n % 2, "all": "yes"}}
        await (runs.run(ASKS, **options) if n in (0, 5) else runs.run_agent(echo, "x", **options))

    async def listed(**filters):
        return " ".join(each.id for each in await runs.list(**filters))

    assert await listed(metadata={"all": "yes", "odd": 1}, offset=1) == "r3 r1"
    assert await listed(metadata={"odd": 0}, status="waiting", everywhere=True) == "r0"
    assert await listed(metadata={"odd": 0}, status="succeeded") == "r4 r2"
    assert await listed(ids=["r1", "r4", "r5", "r1", "x"], metadata={"odd": 1}) == "r5 r1"
    assert (await listed(ids=[]), await listed(ids="r2")) == ("", "r2")
    assert await runs.prune() == []
    assert await runs.prune(older_than=NOW, keep=1) == ["r3", "r2", "r1"]
    assert await listed() == "r5 r4 r0"


def test_a_record_for_a_run_that_is_gone_is_not_stored(home):
    with closing(SqliteStore(home)) as store:
        store.append("gone", [Record("late", "signal", {})])

    with closing(sqlite3.connect(home / "runs.db")) as connection:
        assert connection.execute("SELECT * FROM journal").fetchall() == []


async def test_no_list_or_prune_grows_with_the_store(make_board, home, monkeypatch):
    """It counts SQLite's own instructions, which unlike time are the same on every machine."""
    instructions, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: instructions.append(1), 10)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    monkeypatch.setattr("callboard.runs.stores.sqlite._REWRITE_BYTES", 0)
    board = make_board(echo, engine="sqlite")
    runs, project = board.runs, str(board.environment.project)
    await runs.run_agent(echo, "x", run_id="old", metadata={"rare": 1})
    with closing(connect(home / "runs.db")) as store, store:
        store.execute("UPDATE runs SET updated = 0")
        rows = [(f"r{n}", project if n < 5000 else "elsewhere") for n in range(10_000)]
        columns = "id, project, workflow, status, created, updated"
        store.executemany(
            f"INSERT INTO runs ({columns}) VALUES (?, ?, 'w', 'failed', 0, 9e9)", rows
        )
    instructions.clear()

    for everywhere in (False, True):
        for status in (None, "waiting", "failed"):
            await runs.list(status=status, everywhere=everywhere, limit=5)
        await runs.list(metadata={"rare": 1}, everywhere=everywhere)
        await runs.list(ids=["r7"], everywhere=everywhere)
    await runs.resume_due()

    assert await runs.prune(keep=2) == ["old"]
    assert 0 < len(instructions) < 1000  # One pass over the runs would take several thousand.


@pytest.mark.parametrize("rewritten", [True, False], ids=["small", "large"])
async def test_pruning_erases_the_words_from_the_disk(make_board, home, monkeypatch, rewritten):
    if not rewritten:
        monkeypatch.setattr("callboard.runs.stores.sqlite._REWRITE_BYTES", 0)
    runs, chance = make_board(echo, engine="sqlite").runs, random.Random(0)
    for n in range(60):
        await runs.run_agent(echo, f"<secret {n}>" * chance.choice([1, 5, 400]))
        if n % 3 == 0:
            await runs.run(ASKS, "<kept>")
    assert b"<secret 59>" in stored_bytes(home)

    for keep in (40, 20, 0):
        await runs.prune(older_than=NOW, keep=keep)

    assert (b"<secret" in stored_bytes(home), b"<kept>" in stored_bytes(home)) == (False, True)
