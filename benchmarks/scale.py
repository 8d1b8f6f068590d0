"""Time and peak memory of whole commands, at 1,000 and 10,000 agents, steps and stored runs.

    python benchmarks/scale.py [--size 1000] [--rounds 3] [agents] [steps] [runs]

A command's start-up would hide a square at the smaller size, so growth is reckoned above what the
command costs at a size of 10. Linear growth is then about 10, and the exit status is 1 past 20, or
past 12 for agents. Times are of the processor, the least of the rounds.
"""

from __future__ import annotations

import argparse
import asyncio
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from soak import serving
from workload import scratch_project

from callboard import Callboard
from callboard.names import CAPABILITIES

MOST_GROWTH = {"agents": 12, "steps": 20, "runs": 20}
SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
# A child starts with its parent's peak memory, so a bare interpreter has to be the parent.
METER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    megabytes: float


NOISE = Cost(seconds=0.15, megabytes=2)
"""A smaller difference between two sizes counts as this much."""
Costs = Iterator[tuple[str, Cost]]


def cost(*arguments: str, status: int = 0) -> Cost:
    """Run `callboard`, which has to end with `status`."""
    command = [sys.executable, "-Sc", METER, sys.executable, "-m", "callboard", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    ended, seconds, megabytes = map(float, done.stdout.split())
    assert ended == status, (arguments, ended, done.stderr[-2000:])
    return Cost(seconds, megabytes)


def warm_cost(*arguments: str) -> Cost:
    """Return the least of several runs, as 1,000 agents add little more than start-up varies by."""
    return min(cost(*arguments) for _ in range(3))


def agents(size: int) -> Costs:
    """Measure a catalog whose vocabulary, capabilities, overlays and slips all grow with it."""
    chance, overlays = random.Random(size), []
    words = ["".join(chance.choices(SYLLABLES, k=4)) for _ in range(3 * size)]
    Path("agents").mkdir()
    for n, name in enumerate(words[:size]):
        peer = f"{words[n - 1]}-{n - 1}" if n % 50 else "gone-agent"
        Path(f"agents/{name}-{n}.md").write_text(
            f"---\nname: {name}-{n}\ndescription: Reviews {' '.join(chance.sample(words, 12))}.\n"
            f"capabilities: [{chance.choice(CAPABILITIES)}, {words[n // 10]}]\n"
            f"handoffs: [{peer}]\n---\n{' '.join(chance.choices(words, k=200))}\n"
        )
        if n % 10 == 0:
            overlays.append(f'[agents."{name}-{n}"]\npriority = 30\n')
    Path("callboard.toml").write_text("".join(overlays))
    time.sleep(2)  # The cache keeps no file that was written a moment ago.
    yield "`list`, with an empty cache", cost("list")
    yield "`list`", warm_cost("list")
    yield "`check`", warm_cost("check")
    select = "select", f"reviews {' '.join(words[:5])}"
    yield "`select TASK`, with no index", cost(*select)
    yield "`select TASK`", warm_cost(*select)
    with Path(f"agents/{words[1]}-1.md").open("a") as file:
        file.write("An edit.\n")
    yield "`select TASK`, after an edit", cost(*select)


def steps(size: int) -> Costs:
    """Measure runs that are killed at their last step, so that resuming has most to replay."""
    bodies = {
        "in a row": [f"{{id: s{n}, agent: count}}" for n in range(size)],
        "in a row, with conditions": [
            "{id: s0, agent: count}",
            *(f"{{id: s{n + 1}, agent: count, when: steps.s{n} > 0}}" for n in range(size - 1)),
        ],
        "of a `for_each`": [
            f"{{id: b, for_each: range({size}), concurrency: 8, steps: [{{id: a, agent: count}}]}}"
        ],
    }
    for number, (shape, body) in enumerate(bodies.items()):
        listed = ",\n".join([*body, "{id: end, agent: crash, input: {}}"])
        Path(f"workflows/{(name := f'long{number}')}.yaml").write_text(f"steps: [{listed}]")
        run = "workflow", "run", name, "--run-id", name, "--input", "n=0"
        yield f"{shape}: `workflow run`", cost(*run, status=-signal.SIGKILL)
        yield f"{shape}: `runs resume`", cost("runs", "resume", name)
        yield f"{shape}: `runs show`", cost("runs", "show", name)
    yield f"{shape}: `runs show`, as JSON", cost("runs", "show", name, "--format", "json")


def runs(size: int) -> Costs:
    """Measure a store of finished runs."""
    filling = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(fill(size)))
    filling.start()
    filling.join()
    left = [file for file in Path(os.environ["CALLBOARD_HOME"]).rglob("*") if file.is_file()]
    assert len(left) < size, f"{size:,} finished runs left {len(left):,} files."
    yield "`runs list`", cost("runs", "list")
    yield "`runs list` of all", cost("runs", "list", "--limit", str(size))
    yield "`runs show`", cost("runs", "show", "run0")
    yield "a new run", cost("run", "--agent", "count", "--input", "n=0")
    with serving() as server:
        assert server.ask("")["runs"]
        started = time.perf_counter()
        for _ in range(100):
            server.ask("")
        yield "100 of `GET /api/runs`", Cost(time.perf_counter() - started, server.megabytes())
    yield "`runs prune`", cost("runs", "prune", "--older-than", "0")


async def fill(size: int) -> None:
    """Store that many runs."""
    async with Callboard() as board:
        for n in range(size):
            (await board.runs.run_agent("count", n, run_id=f"run{n}")).result()


def empty(project: Path) -> None:
    """Put the project and the store back as they were."""
    for folder in (project / "agents", os.environ["CALLBOARD_HOME"]):
        shutil.rmtree(folder, ignore_errors=True)
    for sign in project.glob("*.crashed"):
        sign.unlink()
    (project / "callboard.toml").write_text("")


def main() -> int:
    """Measure, and print a table."""
    subjects = {subject.__name__: subject for subject in (agents, steps, runs)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("subjects", nargs="*", default=[*subjects])
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sizes, linear = (10, options.size, 10 * options.size), True
    print(f"| | {sizes[1]:,} | {sizes[2]:,} | Growth in time | In memory | Target |")
    print("|---" * 6 + "|")
    with scratch_project() as project:
        for name in options.subjects:
            samples = defaultdict(lambda: defaultdict(list))
            for _, size in itertools.product(range(options.rounds), sizes):
                empty(project)
                for label, each in subjects[name](size):
                    samples[label][size].append(each)
            for label, by_size in samples.items():
                least = [Cost(*map(min, zip(*by_size[size], strict=True))) for size in sizes]
                growth = [
                    max(large - base, noise) / max(small - base, noise)
                    for base, small, large, noise in zip(*least, NOISE, strict=True)
                ]
                cells = [f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in least[1:]]
                cells += [f"{each:.1f}" for each in growth] + [str(MOST_GROWTH[name])]
                print(f"| {name.title()}, {label} | {' | '.join(cells)} |", flush=True)
                linear &= max(growth) <= MOST_GROWTH[name]
    return int(not linear)


if __name__ == "__main__":
    sys.exit(main())
