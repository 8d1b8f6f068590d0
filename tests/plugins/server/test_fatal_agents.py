"""Agents that would end the server's process."""

import subprocess
import sys

import httpx
import pytest


@pytest.fixture(autouse=True)
def fatal(install):
    install(
        "fatal",
        """
        import asyncio, os, sys
        from callboard import agent, hookimpl

        @agent
        async def exits() -> None:
            "Exit in a task."
            async def leave():
                sys.exit(0)
            await asyncio.create_task(leave())

        @agent
        async def crashes() -> None:
            "End the process."
            os._exit(9)

        @hookimpl
        def callboard_agents():
            return [exits, crashes]
        """,
    )


def test_an_exit_in_an_agents_task_fails_only_its_run(serve_process):
    _, url = serve_process()

    run = httpx.post(f"{url}/api/runs?wait=30", json={"agent": "exits"}, timeout=60).json()

    assert "sys.exit(0)" in run["error"]["message"]
    assert httpx.get(f"{url}/health").is_success


def test_a_run_that_keeps_crashing_the_server_is_left_interrupted(serve_process):
    command = [sys.executable, "-m", "callboard", "run", "--agent", "crashes", "--run-id", "r"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 9
    assert [serve_process()[0].wait(60) for _ in range(2)] == [9, 9]

    server, url = serve_process()

    assert "callboard runs resume r" in next(line for line in server.stderr if "run r " in line)
    assert httpx.get(f"{url}/api/runs/r", timeout=60).json()["interrupted"]
