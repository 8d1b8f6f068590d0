"""The memory engine, the SQLite engine, and an SQLite run cut short at any commit all agree."""

import asyncio
import itertools
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from callboard import Agent, Workflow
from callboard.testing import isolated_board

HANDLING = st.sampled_from(
    [
        {},
        {"error_handling": "continue"},
        {"error_handling": {"policy": "retry", "max_retries": 1, "backoff": 0}},
        {"fallback_agent": "wrap"},
        {"when": "input > 0"},
        {"when": "input < 0"},
    ]
)
LEAVES = st.sampled_from(
    [{"agent": name} for name in ("wrap", "wrap", "flaky", "broken", "planner")]
    + [{"approval": "Go?"}, {"select": "wrapping"}]
)


def compounds(steps):
    many = st.lists(steps, min_size=1, max_size=3)
    return st.one_of(
        many.map(lambda inner: {"parallel": inner}),
        many.map(lambda inner: {"steps": inner}),
        many.map(lambda inner: {"loop": {"max": 2}, "steps": inner}),
        many.map(lambda inner: {"for_each": [1, 2], "concurrency": 2, "steps": inner}),
    )


def handled(steps):
    return st.builds(dict.__or__, steps, HANDLING)


STEPS = st.lists(
    st.recursive(handled(LEAVES), lambda steps: handled(compounds(steps)), max_leaves=6),
    min_size=1,
    max_size=3,
)


def numbered(steps, numbers):
    return [
        {"id": f"s{next(numbers)}"}
        | {
            key: numbered(v, numbers) if key in ("steps", "parallel") else v
            for key, v in step.items()
        }
        for step in steps
    ]


async def wrap(input, context):
    return [input]


async def flaky(input, context):
    if context.attempt == 1:
        raise RuntimeError("not yet")
    return input


async def broken(input, context):
    raise RuntimeError("never")


async def planner(input, context):
    return Workflow(id="path", steps=[{"id": "a", "agent": "wrap"}, {"id": "b", "approval": "?"}])


def board_in(folder, engine):
    board = isolated_board(Path(folder), engine=engine, isolated=True)
    for function in (wrap, flaky, broken, planner):
        capabilities = ["wrapping"] * (function is wrap)
        board.register(Agent(name=function.__name__, runner=function, capabilities=capabilities))
    return board


async def to_the_end(board, workflow):
    async with board:
        run = await board.run_workflow(workflow, 1, run_id="r")
        while run.status == "waiting":
            run = await board.runs.approve("r", step=min(each.key for each in run.waiting))
        stored = await board.runs.get("r")
    assert stored.to_json() == run.to_json()
    return run


def story(run):
    steps = {s.key: (s.status, s.agent, s.attempts, s.output, s.error) for s in run.steps}
    return run.status, run.output, run.error, steps


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(STEPS, st.floats(0, 1))
def test_generated_workflows_end_alike_on_every_engine(steps, cut):
    workflow = Workflow(id="w", steps=numbered(steps, itertools.count()))
    with tempfile.TemporaryDirectory() as folder:
        in_memory = asyncio.run(to_the_end(board_in(folder, "memory"), workflow))
        on_disk = asyncio.run(to_the_end(board_in(folder, "sqlite"), workflow))
        assert story(on_disk) == story(in_memory)

        # Lose the journal's tail, as a crash would have kept it from being written.
        with closing(sqlite3.connect(Path(folder, "home/runs.db"))) as database, database:
            numbers = database.execute("SELECT number FROM journal ORDER BY 1").fetchall()
            database.executemany(
                "DELETE FROM journal WHERE number = ?", numbers[int(cut * len(numbers)) :]
            )
        resumed = asyncio.run(resume(board_in(folder, "sqlite"), workflow))

    assert (resumed.status, resumed.output) == (in_memory.status, in_memory.output)
    if resumed.status == "succeeded":  # Which sibling a failure overtakes may differ.
        assert story(resumed) == story(in_memory)


async def resume(board, workflow):
    if (await board.runs.get("r")).status != "failed":
        await board.runs.resume("r")
    return await to_the_end(board, workflow)
