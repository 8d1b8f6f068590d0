"""The cost of a step, beside LangGraph and a bare SQLite commit in the same run.

    python benchmarks/engine.py [--cpu]

Agents and nodes are async and do nothing. Building a workflow or a graph is not timed; Callboard's
time includes checking the workflow, freezing it and reading the finished run.

A chain of 10 or 100 steps is held against a graph of as many nodes in a row. LangGraph slows down
as a graph grows, so a chain of 1,000 is held against a loop of one node, its quickest way.
`--cpu` counts the processor's time, which is steadier on a busy machine but leaves out the disk.
"""

from __future__ import annotations

import argparse
import asyncio
import itertools
import operator
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send
from timing import Ratio, Work, medians, report

from callboard import Callboard, Middleware, Step, Workflow, agent, hookimpl

STEPS = 1000
LENGTHS = (10, 100, STEPS)
ROUNDS = 7
SHORT_ROUNDS = 31
"""For the chains of 10 and 100, which are over too soon to be timed well in a few."""
CHAIN_ROWS = [  # A label, the two times, and the target for each length that has one.
    ("in memory / LangGraph", "memory", "their memory", {100: 0.12, STEPS: 0.2}),
    ("in memory / its loop", "memory", "their loop", {}),
    ("synced / LangGraph", "disk", "their disk", {100: 0.2, STEPS: 0.2}),
    ("synced / bare commits", "disk", "bare", {100: 1.7, STEPS: 1.7}),
]


@agent
async def nothing(n: int) -> int:
    """Do nothing."""
    return n


@agent
async def kilobyte(text: str) -> str:
    """Take a kilobyte and give another."""
    return os.urandom(512).hex()


class PassThrough:
    """A plugin whose agent middleware only proceeds."""

    @hookimpl
    def callboard_middleware(self) -> list[Middleware]:
        """Add it."""
        return [Middleware("pass", agent=lambda call, proceed: proceed(call))]


def board_in(folder: Path, engine: str, *plugins: object) -> Callboard:
    """Return a board with the two agents."""
    board = Callboard(
        folder, home=folder, engine=engine, isolated=True, user=False, plugins=plugins
    )
    board.register(nothing)
    board.register(kilobyte)
    return board


def chain(length: int, name: str = "nothing") -> Workflow:
    """Return that many steps in a row."""
    return Workflow(id="chain", steps=[Step(id=f"s{n}", agent=name) for n in range(length)])


def ours(board: Callboard, workflow: Workflow, input: Any = 0) -> Work:
    """Return one run of a workflow."""

    async def work() -> None:
        (await board.run_workflow(workflow, input)).result()

    return work


class Count(TypedDict):
    """The state of a chain in LangGraph."""

    n: int


class State(Count, total=False):
    """The state of a fan-out in LangGraph."""

    results: Annotated[list[int], operator.add]


def their_row(length: int) -> StateGraph:
    """Return that many nodes in a row."""

    async def node(state: Count) -> Count:
        return {"n": state["n"] + 1}

    nodes = [(f"s{n}", node) for n in range(length)]
    return StateGraph(Count).add_sequence(nodes).add_edge(START, "s0")


def their_loop(length: int) -> StateGraph:
    """Return one node that runs that many times."""

    async def node(state: Count) -> Command:
        done = state["n"] + 1
        return Command(update={"n": done}, goto="node" if done < length else END)

    return StateGraph(Count).add_node("node", node).add_edge(START, "node")


def their_fan() -> StateGraph:
    """Return `STEPS` nodes side by side."""

    async def node(state: State) -> State:
        return {"results": [state["n"]]}

    graph = StateGraph(State).add_node("node", node)
    return graph.add_conditional_edges(
        START, lambda _: [Send("node", {"n": n}) for n in range(STEPS)]
    )


def theirs(graph: StateGraph, saver: AsyncSqliteSaver | None) -> Work:
    """Return one run of a graph, synced to disk if it has a saver."""
    compiled, threads = graph.compile(checkpointer=saver), itertools.count()
    options = {"durability": "sync"} if saver else {}

    async def work() -> None:
        thread = {"thread_id": f"{id(graph)}-{next(threads)}"}
        config = {"recursion_limit": STEPS + 9, "configurable": thread}
        await compiled.ainvoke({"n": 0}, config, **options)

    return work


def bare_commits(connection: sqlite3.Connection, count: int) -> Work:
    """Return that many synced commits of one small row."""

    async def work() -> None:
        for n in range(count):
            connection.execute("INSERT INTO t VALUES (?)", (n,))

    return work


async def stored_megabytes(folder: Path) -> float:
    """Return the size of the store after `STEPS` steps that each take and give a kilobyte."""
    folder.mkdir()
    async with board_in(folder, "sqlite") as board:
        await ours(board, chain(STEPS, "kilobyte"), "")()
    return sum(file.stat().st_size for file in folder.glob("runs.db*")) / 1e6


@dataclass
class Comparison:
    """What is timed on each side, and by which clock."""

    folder: Path
    disk: Callboard
    saver: AsyncSqliteSaver
    bare: sqlite3.Connection
    clock: Callable[[], float]

    async def of_chain(self, length: int) -> list[Ratio]:
        """Return the times of one step in a chain of this length."""
        graph = their_row(length) if length < STEPS else their_loop(length)
        rounds = SHORT_ROUNDS if length < STEPS else ROUNDS
        in_memory = {
            "memory": ours(board_in(self.folder, "memory"), chain(length)),
            "their memory": theirs(graph, None),
            "their loop": theirs(their_loop(length), None),
        }
        on_disk = {
            "disk": ours(self.disk, chain(length)),
            "their disk": theirs(graph, self.saver),
            "bare": bare_commits(self.bare, length),
        }
        if self.clock is time.process_time:  # A bare commit is mostly a wait for the disk.
            del on_disk["bare"]
        if length == STEPS:
            del in_memory["their loop"]
        totals = await medians(in_memory, rounds, self.clock)
        totals |= await medians(on_disk, rounds // 2, self.clock)
        s = {name: seconds / length for name, seconds in totals.items()}
        return [
            Ratio(f"{length:,} steps {label}", s[one], s[other], targets.get(length))
            for label, one, other, targets in CHAIN_ROWS
            if other in s
        ]

    async def of_the_rest(self) -> list[Ratio]:
        """Return the times of a step with middleware, in a fan-out, and in ten times the chain."""
        inner = [Step(id="a", agent="nothing")]
        each = Step(id="all", for_each="$input", concurrency=STEPS, steps=inner)
        works = {
            "memory": ours(board_in(self.folder, "memory"), chain(STEPS)),
            "middleware": ours(board_in(self.folder, "memory", PassThrough()), chain(STEPS)),
            "disk": ours(self.disk, chain(STEPS)),
            "fan": ours(self.disk, Workflow(id="fan", steps=[each]), list(range(STEPS))),
            "their fan": theirs(their_fan(), self.saver),
            "memory x10": ours(board_in(self.folder, "memory"), chain(10 * STEPS)),
            "disk x10": ours(self.disk, chain(10 * STEPS)),
        }
        totals = await medians(works, ROUNDS // 2, self.clock)
        s = {name: seconds / STEPS for name, seconds in totals.items()}
        return [
            Ratio("one agent middleware / none", s["middleware"], s["memory"], 1.5),
            Ratio("durable fan-out / LangGraph", s["fan"], s["their fan"], 0.2),
            Ratio("ten steps of 10,000 / one, in memory", s["memory x10"], s["memory"], 12),
            Ratio("ten steps of 10,000 / one, synced", s["disk x10"], s["disk"], 12),
        ]


async def main(folder: Path, clock: Callable[[], float]) -> bool:
    """Print each figure beside its target, and say whether all are met."""
    async with (
        AsyncSqliteSaver.from_conn_string(str(folder / "theirs.db")) as saver,
        board_in(folder, "sqlite") as disk,
    ):
        with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
            bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
            bare.execute("CREATE TABLE t (a)")
            comparison = Comparison(folder, disk, saver, bare, clock)
            print("Times are for one step.")
            met = [report(await comparison.of_chain(length)) for length in LENGTHS]
            met.append(report(await comparison.of_the_rest()))
    size = await stored_megabytes(folder / "size")
    print(f"{'stored for 1,000 steps of 1 KB':38}{size:7.2f} MB  at most 3")
    return size <= 3 and all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cpu", action="store_true", help="count the processor's time")
    timer = time.process_time if parser.parse_args().cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not asyncio.run(main(Path(temporary), timer)))
