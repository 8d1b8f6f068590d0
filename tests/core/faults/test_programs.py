"""No program, and none that it starts, outlives its use or the process."""

import asyncio
import fcntl
import os
import signal
import subprocess
import sys
import time

import pytest

from callboard.programs import Excerpt, run_program, tethered

# The lock is held for as long as the program or its child lives.
FAMILY = """
    import fcntl, pathlib, subprocess, sys, time
    lock = open("alive", "w")
    fcntl.flock(lock, fcntl.LOCK_SH)
    subprocess.Popen(["sleep", "120"], pass_fds=[lock.fileno()])
    print("ready", flush=True)
    pathlib.Path("begun").touch()
    time.sleep(0 if "leave" in sys.argv else 120)
"""


@pytest.fixture
def family(write):
    return [sys.executable, str(write("agents/scripts/f/family.py", FAMILY))]


def assert_all_gone(project):
    deadline = time.monotonic() + 30
    with (project / "alive").open() as lock:
        while True:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                assert time.monotonic() < deadline, "a process is left"
                time.sleep(0.01)


async def test_a_programs_exit_ends_what_it_left_in_the_background(family, project):
    output = Excerpt(100, 100)

    assert (await run_program([*family, "leave"], output), str(output)) == (0, "ready\n")
    assert_all_gone(project)


async def test_a_cancellation_ends_them_all(family, project):
    ready = asyncio.Event()
    task = asyncio.create_task(run_program(family, lambda data: ready.set()))
    await ready.wait()

    task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert_all_gone(project)


async def test_a_sink_that_raises_ends_them_all(family, project):
    with pytest.raises(ValueError, match="ready"):
        await run_program(family, int)
    assert_all_gone(project)


def test_a_tethered_program_gets_variables_of_any_name():
    variables = {"PATH": os.defpath, "api-host": "a b"}
    with tethered(["env"], variables) as command:
        shown = subprocess.check_output(command, env=variables, start_new_session=True, text=True)

    assert "api-host=a b" in shown.splitlines()


def test_an_mcp_server_that_talks_nonsense_and_hangs_is_ended(
    family, write, project, cli, monkeypatch
):
    monkeypatch.setenv("CALLBOARD_TRUST", "1")
    source = f"type = 'mcp'\ncommand = '{family[0]}'\nargs = ['{family[1]}']\ntimeout = 1"
    write("callboard.toml", f"[[sources]]\n{source}")
    write("alive")

    result = cli("list")

    assert (result.status, "no answer within 1 s" in result.err) == (0, True)
    assert_all_gone(project)


@pytest.mark.parametrize("kind", ["script", "mcp"])
def test_kill_9_leaves_no_process(family, write, project, spawn, monkeypatch, kind):
    monkeypatch.setenv("CALLBOARD_TRUST", "1")
    if kind == "mcp":
        source = f"type = 'mcp'\ncommand = '{family[0]}'\nargs = ['{family[1]}']\ntimeout = 120"
        write("callboard.toml", f"[[sources]]\n{source}")
        child = spawn("list")
    else:
        blueprint = '{"name": "s", "description": "S", "type": "procedural", "script": "f"}'
        write("agents/blueprints/s/agent.json", blueprint)
        write("agents/scripts/f/script.json", '{"script_file": "family.py"}')
        child = spawn("run", "--agent", "s", "--allow", "exec")

    child.at_work().kill()

    assert child.wait() == -signal.SIGKILL
    assert_all_gone(project)
