"""The tool that runs a command."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

from callboard import TimedOutError
from callboard_tools import shell
from callboard_tools.bench import Bench

_DRAIN_SECONDS = 1


class Commands:
    """The command tool of one running agent."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    async def run_command(self, command: str) -> str:
        """Run a shell command, and return its output and exit status. It gets no input."""
        bench, options = self._bench, self._bench.options
        shell.check(command, bench.fences("run_command"))
        await bench.permit("exec", f"run {command!r}")
        process, output = await asyncio.get_running_loop().subprocess_shell(
            lambda: _Output(options.output_chars),
            command,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            cwd=bench.context.grant.base,
            env=bench.context.environment.command_variables(),
            start_new_session=True,
        )
        try:
            in_time, _ = await asyncio.wait([output.exited], timeout=options.command_timeout)
        finally:
            _kill_group(process.get_pid())
            try:
                await asyncio.wait([output.exited, output.closed], timeout=_DRAIN_SECONDS)
            finally:
                process.close()
        if not in_time:
            raise TimedOutError(
                f"The command was stopped after {options.command_timeout:g} s.\n{output}",
                fix="command_timeout under [tools] sets that limit.",
            )
        return f"{output}[Exit status {process.get_returncode()}]"


class _Output(asyncio.SubprocessProtocol):
    """Keeps the start and the end of what a process writes, where its errors are."""

    def __init__(self, most: int) -> None:
        loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[None] = loop.create_future()
        self.closed: asyncio.Future[None] = loop.create_future()
        self._most = most
        self._kept = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - self._most) > 0:
            del self._kept[self._most // 2 : self._most // 2 + excess]
            self._dropped += excess

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.closed.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def __str__(self) -> str:
        cut = f"\n[Cut: {self._dropped:,} bytes are not shown.]\n".encode() * bool(self._dropped)
        whole = self._kept[: self._most // 2] + cut + self._kept[self._most // 2 :]
        text = whole.decode(errors="replace").rstrip("\n")
        return text and f"{text}\n"


def _kill_group(pid: int) -> None:
    """End a command with all that it started, in the background too."""
    with suppress(OSError):
        if sys.platform == "win32":
            tree = ["taskkill", "/F", "/T", "/PID", str(pid)]
            subprocess.run(tree, capture_output=True, check=False)  # noqa: S603
        else:
            os.killpg(pid, signal.SIGKILL)
