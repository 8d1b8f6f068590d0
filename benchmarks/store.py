"""What a large run store costs: its migration, its lists, pruning, and a server beside a lock.

    python benchmarks/store.py [--runs 100000] [--python OTHER/bin/python]

The store is a copy of the format 1 sample, filled with copies of its finished run, and a bound
token owns one run in ten. `--python` measures another installation of Callboard on the same data.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

SAMPLE = Path(__file__).parent.parent / "tests/promises/samples/format-1"
OLD_RUNS = 8
SEARCHES = ("?words=nowhere", "?words=théière", "?agent=none", "?workflow=none", "?until=1")
"""No run matches, so each reads the whole list."""
PLUGIN = """
import asyncio
from callboard import agent, hookimpl

@agent
async def tick() -> int:
    await asyncio.sleep(0.05)
    return 1

@hookimpl
def callboard_agents():
    return [tick]
"""


def fill(home: Path, project: Path, count: int) -> None:
    """Make a format 1 store of `count` runs with five records each, of which a few are old."""
    home.mkdir()
    shutil.copy(SAMPLE / "home/runs.db", home)
    shutil.copy(SAMPLE / "server/home/server.db", home)
    now, place = time.time(), str(project)
    times = [now - (90 * 86400 if n < OLD_RUNS else 0) for n in range(count)]
    with closing(sqlite3.connect(home / "runs.db")) as store, store:
        query = "SELECT json_set(data, '$.task', ?) FROM headers WHERE run = 'succeeded'"
        task = "Pack the order for the shop on the corner, and print a label for each of its boxes"
        (header,) = store.execute(query, [task]).fetchone()
        query = "SELECT key, kind, data FROM journal WHERE number >> 32 = 1 AND kind = 'step'"
        records = store.execute(query).fetchall()[:5]
        store.executescript("DELETE FROM runs; DELETE FROM headers; DELETE FROM journal")
        for n, at in enumerate(times, 1):
            run = n, f"r{n}", place, "order", "succeeded" if n % 1000 else "failed", at, at
            store.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", run)
            store.execute("INSERT INTO headers VALUES (?, ?)", (f"r{n}", header))
            rows = [((n << 32) + i, *record) for i, record in enumerate(records, 1)]
            store.executemany("INSERT INTO journal VALUES (?, ?, ?, ?)", rows)
    with closing(sqlite3.connect(home / "server.db")) as store, store:
        owners = [(place, f"r{n}") for n in range(10, count + 1, 10)]
        store.executemany("INSERT INTO owners VALUES (?, 'sqlite', 'run', ?, 'ann', NULL)", owners)


def timed(work: Callable[[], object]) -> float:
    """Return the seconds that `work` takes."""
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def report(label: str, seconds: float) -> None:
    """Print one figure."""
    print(f"{label:44} {seconds * 1000:9,.0f} ms", flush=True)


@contextmanager
def beside_a_run(http: httpx.Client, label: str) -> Iterator[None]:
    """Run a workflow during the block, and print the slowest `/health` and how the run ended."""
    slowest, done = [0.0], threading.Event()

    def probe() -> None:
        while not done.wait(0.02):
            slowest.append(timed(lambda: http.get("/health")))

    run = http.post("/api/runs", json={"workflow": "ticks"}).json()["run_id"]
    (prober := threading.Thread(target=probe)).start()
    try:
        yield
    finally:
        done.set()
        prober.join()
    report(f"  slowest /health {label}", max(slowest))
    time.sleep(2)
    end = http.get(f"/api/runs/{run}?wait=60").json()
    print(f"  the run beside it: {'interrupted' if end['interrupted'] else end['status']}")


def main(folder: Path, count: int, python: str) -> None:
    """Print each figure."""
    home, project = folder / "home", folder / "project"
    (project / "workflows").mkdir(parents=True)
    (project / "callboardfile.py").write_text(PLUGIN)
    (project / "workflows/ticks.yaml").write_text(
        "steps: [{id: all, loop: {max: 80}, steps: [{id: one, agent: tick}]}]"
    )
    fill(home, project, count)
    print(f"{count:,} runs, {(home / 'runs.db').stat().st_size / 1e6:,.0f} MB")
    variables = {"HOME": folder, "CALLBOARD_HOME": home, "CALLBOARD_PROJECT": project}
    env = {name: os.fspath(value) for name, value in variables.items()}
    env |= {"CALLBOARD_TRUST": "1", "CALLBOARD_EMBEDDINGS": "off"}
    command = [python, "-m", "callboard"]

    def callboard(words: str) -> str:
        return subprocess.check_output(
            [*command, *words.split()], env=env, cwd=project, text=True, stderr=subprocess.DEVNULL
        ).strip()

    bound = callboard("tokens create ann --role run --context external")
    unbound = callboard("tokens create bob --role run")
    report("runs list, with any migration", timed(lambda: callboard("runs list")))
    report("runs list", timed(lambda: callboard("runs list")))
    serve = [*command, "serve", "--port", "0"]
    with subprocess.Popen(serve, env=env, cwd=project, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr or () if line.startswith("Serving"))
            url = next(word for word in line.split() if word.startswith("http://"))
            headers = {"Authorization": f"Bearer {unbound}"}
            with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as http:
                time.sleep(5)  # The server tidies its own database as it starts.
                measure_lists(http, {"unbound": unbound, "bound": bound})
                with beside_a_run(http, "meanwhile"):
                    report(f"runs prune of {OLD_RUNS}", timed(lambda: callboard("runs prune")))
                with (
                    beside_a_run(http, "while locked for 12 s"),
                    closing(sqlite3.connect(home / "runs.db", isolation_level=None)) as other,
                ):
                    other.execute("BEGIN IMMEDIATE")
                    time.sleep(12)
                with beside_a_run(http, "meanwhile"):
                    tenth = f"runs prune --older-than 0 --keep {count - count // 10}"
                    report("runs prune of a tenth", timed(lambda: callboard(tenth)))
        finally:
            server.terminate()


def measure_lists(http: httpx.Client, tokens: dict[str, str]) -> None:
    """Print the median time of a page, for each token and filter."""
    for name, token in tokens.items():
        for query in ("", "?status=waiting", "?status=succeeded", *SEARCHES):
            headers = {"Authorization": f"Bearer {token}"}
            answers = [http.get(f"/api/runs{query}", headers=headers) for _ in range(5)]
            seconds = [each.raise_for_status().elapsed.total_seconds() for each in answers]
            report(f"GET /api/runs{query}, {name}", statistics.median(seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve(), arguments.runs, arguments.python)
