"""Real processes, really killed."""

import json
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import pytest

from callboard import Callboard, OperationError
from callboard.storage import Database

PLUGIN = """
    import asyncio, os
    from callboard import Context, agent, hookimpl

    def log(context):
        with open("calls.log", "a") as file:
            file.write(f"{context.idempotency_key} {context.attempt}\\n")

    @agent
    async def work(n: int, context: Context) -> int:
        log(context)
        await asyncio.sleep(0.01)
        return (n * 7 + 1) % 1000

    @agent
    async def flaky(n: int, context: Context) -> int:
        log(context)
        if context.attempt == 1:
            raise RuntimeError("not yet")
        return n + 1

    @agent
    async def gated(context: Context) -> str:
        log(context)
        while not os.path.exists("open"):
            await asyncio.sleep(0.01)
        return "through"

    @agent
    async def bulky(context: Context) -> str:
        log(context)
        return os.urandom(50_000).hex()

    @hookimpl
    def callboard_agents():
        return [work, flaky, gated, bulky]
"""
EVERYTHING = """
    error_handling: {policy: retry, backoff: 0.01}
    steps:
      - {id: first, agent: work, input: 1}
      - id: both
        parallel:
          - {id: left, loop: {max: 6}, steps: [{id: a, agent: work}, {id: b, agent: flaky}]}
          - id: right
            for_each: range(12)
            concurrency: 3
            steps: [{id: c, agent: work}, {id: d, agent: work, when: item % 2}]
      - {id: ok, approval: "Go on with {{ steps.left.result }}?"}
      - id: last
        input: $steps.left.result
        loop: {until: round == 15, max: 20}
        steps: [{id: e, agent: work}]
    result: {both: $steps.both, last: $steps.last}
"""
GATED = "steps: [{id: a, agent: work, input: 1}, {id: b, agent: gated}]"


@pytest.fixture
def calls(install, project):
    install("kit", PLUGIN)
    log = project / "calls.log"
    log.touch()
    return lambda: log.read_text().splitlines()


@pytest.fixture
def spawn():
    children = []

    def spawn(*arguments, **options):
        command = [sys.executable, "-m", "callboard", *arguments, "--format", "json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        children.append(subprocess.Popen(command, **pipes, **options))
        return children[-1]

    yield spawn
    for child in children:
        child.kill()
        child.communicate()


def wait_for(condition, child):
    deadline = time.monotonic() + 120
    while not condition() and child.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.002)


def stored(run_id):
    with Callboard() as board:
        return board.runs.get_sync(run_id)


def test_a_run_killed_at_random_moments_gives_the_undisturbed_result(calls, write, spawn, cli):
    write("w.yaml", EVERYTHING)
    cli("workflow", "run", "w.yaml", "--run-id", "calm")
    calm = cli("runs", "approve", "calm", "--format", "json").json
    chance, kills, command = random.Random(7), 0, ("workflow", "run", "w.yaml", "--run-id", "wild")
    recorded = set()

    while True:
        before = len(calls())
        child, target = spawn(*command), before + chance.randint(1, 9)
        wait_for(lambda target=target: len(calls()) >= target, child)
        time.sleep(chance.random() * 0.015)
        child.kill()
        kills += child.wait() == -signal.SIGKILL
        assert not recorded & set(calls()[before:]), "a recorded attempt ran again"
        run = stored("wild")
        recorded = {
            f"wild/{step.key} {number}"
            for step in run.steps
            for number, attempt in enumerate(step.history.values(), 1)
            if attempt["status"] in ("succeeded", "failed")
        }
        if run.status == "succeeded":
            break
        command = ("runs", "approve" if run.waiting else "resume", "wild")

    def story(data):
        return data["output"], {
            s["key"]: (s["status"], s["attempts"], s["output"]) for s in data["steps"]
        }

    assert kills >= 4
    assert story(run.to_json()) == story(calm)
    keys = {
        name: {c.removeprefix(name) for c in calls() if c.startswith(name)}
        for name in ("calm", "wild")
    }
    assert keys["wild"] == keys["calm"]


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_says_how_to_resume(calls, write, spawn, cli, sent, status):
    write("w.yaml", GATED)
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    child = spawn(
        "workflow",
        "run",
        "w.yaml",
        "--run-id",
        "r",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: "r/b 1" in calls(), child)

    child.send_signal(sent)
    _, err = child.communicate()
    assert (child.returncode, "callboard runs resume r" in err, "Traceback" in err) == (
        status,
        True,
        False,
    )
    assert "interrupted" in cli("runs", "list").out

    write("open")
    assert cli("runs", "resume", "r", "--format", "json").json["output"] == "through"
    assert calls() == ["r/a 1", "r/b 1", "r/b 1"]


def test_a_second_process_cannot_drive_a_run_but_can_see_and_cancel_it(calls, write, spawn, cli):
    write("w.yaml", GATED)
    child = spawn("workflow", "run", "w.yaml", "--run-id", "r")
    wait_for(lambda: "r/b 1" in calls() and len(stored("r").steps) == 2, child)

    second = cli("runs", "resume", "r")
    assert (second.status, "being driven by another process" in second.err) == (1, True)
    assert [step.status for step in stored("r").steps] == ["succeeded", "running"]

    assert cli("runs", "cancel", "r").status == 0
    assert (json.loads(child.communicate()[0])["status"], child.returncode) == ("cancelled", 1)
    assert calls() == ["r/a 1", "r/b 1"]


def test_many_processes_start_at_once_on_a_new_store(calls, write, spawn):
    write("w.yaml", "steps: [{id: e, for_each: range(5), steps: [{id: a, agent: work}]}]")

    children = [spawn("workflow", "run", "w.yaml", "--run-id", name) for name in "abcc"]

    errors = [child.communicate()[1] for child in children]
    assert all(
        c.returncode == 0 or "being driven" in e for c, e in zip(children, errors, strict=True)
    ), errors
    assert Counter(call[0] for call in calls()) == {"a": 5, "b": 5, "c": 5}


def test_a_full_disk_leaves_a_resumable_run(calls, write, spawn, cli):
    write(
        "w.yaml",
        "steps: [{id: l, loop: {max: 12}, steps: [{id: a, agent: bulky}]}]\nresult: $steps.l.rounds",
    )

    def fill_at_half_a_megabyte():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    child = spawn("workflow", "run", "w.yaml", "--run-id", "r", preexec_fn=fill_at_half_a_megabyte)
    _, err = child.communicate()

    assert (child.returncode, "Traceback" in err) == (1, False)
    assert "free space. Then 'callboard runs resume r' goes on." in err
    assert cli("runs", "resume", "r", "--format", "json").json["output"] == 12
    assert len(calls()) == 13


def test_a_store_from_a_newer_version_is_refused_untouched(cli, tmp_path):
    cli("runs", "list")
    file = tmp_path / "home/runs.db"
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        database.execute("PRAGMA user_version = 99")
    before = file.read_bytes()

    result = cli("runs", "list")

    assert (result.status, "format 99, from a newer Callboard" in result.err) == (1, True)
    assert file.read_bytes() == before


def test_a_store_that_is_no_database_is_a_clear_error(cli, write, tmp_path):
    write(tmp_path / "home/runs.db", "not a database " * 100)

    result = cli("runs", "list")

    assert (result.status, "Move it aside" in result.err) == (1, True)


def test_migrations_keep_the_data_and_are_all_or_nothing(tmp_path):
    first = ["CREATE TABLE t (a)", "INSERT INTO t VALUES (1)"]
    second = ["ALTER TABLE t ADD COLUMN b DEFAULT 2"]

    def rows(*migrations):
        with closing(Database(tmp_path / "x.db", migrations)) as database, database.reading() as c:
            return c.execute("SELECT * FROM t").fetchall()

    assert rows(first) == [(1,)]
    with pytest.raises(OperationError):
        rows(first, [*second, "NONSENSE"])
    assert rows(first) == [(1,)]
    assert rows(first, second) == [(1, 2)]


def test_an_answer_whose_process_died_is_acted_on_by_its_repeat(calls, write, cli, tmp_path):
    write("w.yaml", "steps: [{id: ok, approval: Go}, {id: a, agent: work, input: 1}]")
    cli("workflow", "run", "w.yaml", "--run-id", "r")
    cli("runs", "approve", "r")
    with closing(sqlite3.connect(tmp_path / "home/runs.db")) as database, database:
        database.execute(
            "DELETE FROM journal WHERE number > (SELECT number FROM journal WHERE kind = 'signal')"
        )

    assert stored("r").status == "running"
    assert cli("runs", "approve", "r", "--format", "json").json["output"] == 8
