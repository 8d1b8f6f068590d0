"""The cost of a step on Temporal, beside a plain Temporal workflow in the same run.

    temporal server start-dev --headless &
    TEMPORAL_ADDRESS=127.0.0.1:7233 python benchmarks/temporal.py

Agents and activities are async and do nothing, and both workers are in this process.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from callboard import Callboard, Step, Workflow, agent
from callboard_temporal import work

WIDTH = 32
TARGET = 2.0


@agent
async def nothing(n: int) -> int:
    """Do nothing."""
    return n


@activity.defn
async def idle(n: int) -> int:
    """Do nothing."""
    return n


@workflow.defn
class Plain:
    """What a Temporal user would write by hand."""

    @workflow.run
    async def run(self, count: int, width: int) -> None:
        """Run `count` activities, `width` at a time."""
        numbers, limit = iter(range(count)), timedelta(minutes=1)

        async def lane() -> None:
            for n in numbers:
                await workflow.execute_activity(idle, n, start_to_close_timeout=limit)

        await asyncio.gather(*(lane() for _ in range(width)))


async def ours(board: Callboard, count: int, width: int) -> None:
    """Run `count` steps, `width` at a time."""
    each = Step(id="e", for_each="$input", concurrency=width, steps=[Step(id="s", agent="nothing")])
    run = await board.run_workflow(Workflow(id="w", steps=[each]), list(range(count)))
    assert run.result() == list(range(count))


async def plain(client: Client, queue: str, count: int, width: int) -> None:
    """Do the same in a plain workflow."""
    name = uuid.uuid4().hex
    await client.execute_workflow(Plain.run, args=[count, width], id=name, task_queue=queue)


async def seconds(job: Callable[[], Awaitable[None]], rounds: int) -> float:
    """Return the median time of a job."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        await job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def main(folder: Path, longest: int) -> bool:
    """Print the table's rows, and say whether each meets its target."""
    os.environ["TEMPORAL_TASK_QUEUE"], queue = uuid.uuid4().hex, uuid.uuid4().hex
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"])
    board = Callboard(folder, home=folder, engine="temporal", isolated=True, user=False)
    board.register(nothing)
    working, runner = asyncio.create_task(work(board)), UnsandboxedWorkflowRunner()
    peer = Worker(
        client, task_queue=queue, workflows=[Plain], activities=[idle], workflow_runner=runner
    )
    ratios = []
    async with board, peer:
        await ours(board, 1, 1)
        for label, count, width in (("in a row", 200, 1), (f"{WIDTH} at a time", 1000, WIDTH)):
            own = await seconds(partial(ours, board, count, width), 3) / count
            other = await seconds(partial(plain, client, queue, count, width), 3) / count
            ratios.append(own / other)
            cells = (
                f"{own * 1000:.0f} ms | a plain workflow, {other * 1000:.0f} ms | {own / other:.2f}"
            )
            print(f"| A step, {count:,} {label} | {cells} | {TARGET:g} |", flush=True)
        long = await seconds(partial(ours, board, longest, WIDTH), 1) / longest
        ratios.append(long / own)
        cells = f"{long * 1000:.0f} ms | one of 1,000 | {long / own:.2f}"
        print(f"| A step, {longest:,} {WIDTH} at a time | {cells} | {TARGET:g} |")
        working.cancel()
        await asyncio.wait([working])
    return max(ratios) <= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--longest", type=int, default=10_000, help="the steps of the long run")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(Path(scratch), parser.parse_args().longest)))
