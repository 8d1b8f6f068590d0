"""A real `callboard` process to do harm to, and agents that do harm."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

PLUGIN = """
    import asyncio, ctypes, os, pathlib, sys, time
    from callboard import agent, hookimpl

    def held():
        pathlib.Path("begun").touch()
        return not os.path.exists("open")

    @agent
    def first() -> str:
        with open("calls", "a") as calls:
            calls.write("first ")
        return "one"

    @agent
    async def awaits() -> str:
        while held():
            await asyncio.sleep(0.01)
        print("a remark")
        return "through"

    @agent
    def sleeps() -> str:
        while held():
            time.sleep(0.01)
        return "through"

    @agent
    async def delegates() -> str:
        return await asyncio.to_thread(sleeps)

    @agent
    async def blocks() -> str:
        return sleeps()

    @agent
    def exits():
        sys.exit(0)

    @agent
    async def exits_in_a_task():
        async def leave():
            sys.exit(0)
        await asyncio.gather(leave())

    @agent
    def vanishes() -> str:
        return os._exit(9) if held() else "through"

    @agent
    def crashes() -> str:
        return ctypes.string_at(0) if held() else "through"

    @agent
    def babbles():
        return object()

    @agent
    def lies() -> int:
        return "many"

    @hookimpl
    def callboard_agents():
        return [first, awaits, sleeps, delegates, blocks, exits, exits_in_a_task, vanishes,
                crashes, babbles, lies]
"""


@pytest.fixture
def after_first(install, write):
    """Write a workflow whose second step is the agent named, and give the words that run it."""
    install("harm", PLUGIN)

    def after_first(agent, more=""):
        write(
            "w.yaml",
            f"steps: [{{id: a, agent: first}}, {{id: b, agent: {agent}, input: {{}}, {more}}}]",
        )
        return "workflow", "run", "w.yaml", "--run-id", "r"

    return after_first


@pytest.fixture
def resumes(cli, write, project):
    """Check that the run goes on to its end, and does not repeat its first step."""

    def resumes():
        write("open")
        assert cli("runs", "resume", "r", "--format", "json").json["output"] == "through"
        assert (project / "calls").read_text() == "first "

    return resumes


class Child(subprocess.Popen):
    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert self.poll() is None, self.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return self

    def at_work(self):
        return self.until(Path("begun").exists)

    def end(self):
        """Wait for it with its input still open, and return its status and its stderr."""
        status = self.wait(60)
        said = self.stderr.read() if self.stderr and not self.stderr.closed else ""
        assert "Traceback" not in said, said
        assert "Exception ignored" not in said, said
        return status, said


@pytest.fixture
def spawn():
    children = []

    def heed_signals():  # A shell starts background jobs with some ignored.
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    def spawn(*arguments, under=(), **streams):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        command = [*under, sys.executable, "-m", "callboard", *map(str, arguments)]
        children.append(Child(command, text=True, preexec_fn=heed_signals, **streams))
        return children[-1]

    yield spawn
    for child in children:
        child.kill()
        with suppress(BrokenPipeError), child:
            pass


@pytest.fixture
def as_a_user():
    """Words to put before a command, so that the modes of files bind it even as root."""
    powers = "-dac_override,-dac_read_search"
    return () if os.geteuid() else ("setpriv", f"--bounding-set={powers}", f"--inh-caps={powers}")
