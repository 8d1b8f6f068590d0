"""Compares the request rate of `/api/agents/best` with that of an empty FastAPI route.

    python benchmarks/server.py [--agents 1000] [--seconds 2] [--rounds 3]

Both are served by uvicorn, each in a process of its own, and are loaded in turns. The exit status
is 1 if a request fails, if an answer stays stale, or if the ratio is under the target.
"""

import argparse
import asyncio
import itertools
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

from callboard.names import CAPABILITIES

TARGET = 0.70
CONNECTIONS = 16
LANGUAGES = ("python", "csharp", "go", "rust", "typescript")
QUERIES = [
    f"/api/agents/best?capability={capability}&language={language}"
    for capability, language in itertools.product(CAPABILITIES, LANGUAGES)
]
EMPTY_SERVER = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/api/agents/best")
async def empty():
    return {}
uvicorn.run(app, port=int(sys.argv[1]), log_level="warning", access_log=False, proxy_headers=False)
"""


def write_agent(project: Path, number: int, priority: int) -> None:
    """Write one agent's file."""
    (project / "agents" / f"agent-{number}.md").write_text(
        f"---\nname: agent-{number}\ndescription: Does job {number}.\npriority: {priority}\n"
        f"capabilities: [{CAPABILITIES[number % len(CAPABILITIES)]}]\n"
        f"languages: [{LANGUAGES[number % len(LANGUAGES)]}]\n---\n{'Be thorough. ' * 100}\n"
    )


def best(port: int) -> str:
    """Return the name of the best agent for the first query, which `agent-0` can take."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}{QUERIES[0]}") as response:
        return json.load(response).get("name")


@contextmanager
def serving(arguments: list[str], project: Path):
    """Start a server, whose last argument is its port, and yield the port once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = os.environ | {"CALLBOARD_HOME": str(project / ".home")}
    command = [sys.executable, *arguments, str(port)]
    with subprocess.Popen(command, cwd=project, env=variables, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    best(port)
                    break
                except OSError:
                    time.sleep(0.1)
            yield port
        finally:
            server.terminate()


async def load(port: int, seconds: float, statuses: Counter) -> float:
    """Send requests on kept-alive connections, and return how many were answered a second.

    An HTTP library would cost more than either server does, and so hide their difference.
    """
    requests = [f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for path in QUERIES]
    start, before = time.perf_counter(), statuses.total()

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in itertools.cycle(requests):
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            statuses[int(head.split()[1])] += 1
            if time.perf_counter() - start > seconds:
                break
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
    return (statuses.total() - before) / (time.perf_counter() - start)


async def churn(project: Path, agents: int) -> None:
    """Rewrite one file, delete another and break a third, once a second."""
    for turn in itertools.count():
        write_agent(project, 1 + turn % (agents - 1), 20 + os.urandom(1)[0] % 60)
        write_agent(project, agents + turn + 1, 50)
        (project / "agents" / f"agent-{agents + turn}.md").unlink(missing_ok=True)
        (project / "agents" / "broken.md").write_text(f"---\nname: broken-{turn}\n")
        await asyncio.sleep(1)


async def measure(project: Path, empty: int, ours: int, options) -> tuple[dict, Counter]:
    """Return each case's rates, and the statuses of all answers."""
    rates, statuses = defaultdict(list), Counter()
    for port in (empty, ours):
        await load(port, 0.5, statuses)
    for _ in range(options.rounds):
        rates["empty route"].append(await load(empty, options.seconds, statuses))
        rates["best"].append(await load(ours, options.seconds, statuses))
        changing = asyncio.create_task(churn(project, options.agents))
        rates["best, files changing"].append(await load(ours, options.seconds, statuses))
        changing.cancel()
        await asyncio.sleep(1)  # The last reload must not slow the next round's empty route.
    return rates, statuses


def seconds_to_notice(project: Path, port: int) -> float | None:
    """Make `agent-0` the best, and return how soon the server says so."""
    write_agent(project, 0, 1)
    start = time.perf_counter()
    while (waited := time.perf_counter() - start) < 10:
        if best(port) == "agent-0":
            return waited
        time.sleep(0.01)
    return None


def main() -> int:
    """Measure, and print a table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with ExitStack() as stack:
        project = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (project / "agents").mkdir()
        for number in range(options.agents):
            write_agent(project, number, 90 - number % 60)
        serve = ["-m", "callboard", "serve", "--project", ".", "--no-user", "--port"]
        empty = stack.enter_context(serving(["-c", EMPTY_SERVER], project))
        ours = stack.enter_context(serving(serve, project))
        rates, statuses = asyncio.run(measure(project, empty, ours, options))
        noticed = seconds_to_notice(project, ours)

    medians = {case: statistics.median(each) for case, each in rates.items()}
    print(f"| {options.agents:,} agents | Requests a second | Of the empty route |\n|---|---|---|")
    for case, rate in medians.items():
        print(f"| {case} | {rate:,.0f} | {rate / medians['empty route']:.0%} |")
    failed = statuses.total() - statuses[200]
    print(f"\n{failed} of {statuses.total():,} requests failed.")
    print(f"A changed file showed after {noticed:.2f} s." if noticed else "A change never showed.")
    return int(bool(failed) or not noticed or medians["best"] < TARGET * medians["empty route"])


if __name__ == "__main__":
    sys.exit(main())
