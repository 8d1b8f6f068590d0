"""For plugins that start programs: none of them, nor what they start, outlives its use.

Each program leads a process group. Beside it, a shell waits on a pipe that only this process
holds, and kills the group when the pipe closes, so `kill -9` leaves nothing behind either.
Windows has no such shell: there, a program is ended only while this process lives.
"""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

__all__ = ["Excerpt", "run_program", "tethered"]

_SHELL = None if sys.platform == "win32" else shutil.which("sh", path=os.defpath)
_KILL_GROUP = 'kill -s KILL -- "-$0"'
_NOTE_GROUP = 'echo $$ >"$1"; shift; exec "$@"'
_KILL_NOTED_GROUP = 'read -r group <"$0" && kill -s KILL -- "-$group"; rm -f "$0"'
_DRAIN_SECONDS = 1
"""A daemon that has left the group may hold a pipe open for good."""

Sink = Callable[[bytes], object]


async def run_program(
    command: Sequence[str] | str, output: Sink, errors: Sink | None = None, **options: Any
) -> int:
    """Run a program, or a shell's command line, with no input, and return its exit status.

    What it writes goes to `output` as it comes, or to `errors` if that is given and it is stderr.
    When it exits, the task is cancelled or a sink raises, all that it started is killed.
    The options are those of `subprocess.Popen`, such as `cwd` and `env`.
    """
    loop = asyncio.get_running_loop()
    listener = partial(_Listener, output, errors)
    options |= {"stdin": subprocess.DEVNULL, "start_new_session": True}
    options["stderr"] = subprocess.PIPE if errors else subprocess.STDOUT
    if isinstance(command, str):
        starting = loop.create_task(loop.subprocess_shell(listener, command, **options))
    else:
        starting = loop.create_task(loop.subprocess_exec(listener, *command, **options))
    try:
        # Cancelled in mid-start, asyncio would kill the program but not what it has started.
        process, heard = await asyncio.shield(starting)
        with _warden(_KILL_GROUP, str(process.get_pid())):
            await heard.over.wait()
    finally:
        process, heard = await starting
        _kill_group(process.get_pid())
        try:
            await asyncio.wait([heard.closed], timeout=_DRAIN_SECONDS)
        finally:
            process.close()
    if heard.refusal:
        raise heard.refusal
    return process.get_returncode() or 0


@contextmanager
def tethered(command: Sequence[str], variables: Mapping[str, str]) -> Iterator[list[str]]:
    """Lend a command for a library to start in a new session, with these variables set.

    On leaving, or when this process dies, the program is killed with all that it started.
    """
    if _SHELL is None:
        yield [*command]
        return
    # Some shells drop a variable whose name they could not spell.
    odd = [f"{name}={value}" for name, value in variables.items() if not name.isidentifier()]
    descriptor, note = tempfile.mkstemp(prefix="callboard-", suffix=".pid")
    os.close(descriptor)
    with _warden(_KILL_NOTED_GROUP, note):
        restore = ["/usr/bin/env", *odd] if odd else []
        yield [_SHELL, "-c", _NOTE_GROUP, "sh", note, *restore, *command]


class Excerpt:
    """A sink that keeps the start and the end of an output, where a program's errors are."""

    def __init__(self, head: int, tail: int) -> None:
        self._head = head
        self._tail = tail
        self._kept = bytearray()
        self._dropped = 0

    def __call__(self, data: bytes) -> None:
        """Take in some more."""
        self._kept += data
        if (excess := len(self._kept) - self._head - self._tail) > 0:
            del self._kept[self._head : self._head + excess]
            self._dropped += excess

    def __str__(self) -> str:
        cut = f"\n[Cut: {self._dropped:,} bytes are not shown.]\n".encode() * bool(self._dropped)
        return (self._kept[: self._head] + cut + self._kept[self._head :]).decode(errors="replace")


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self, output: Sink, errors: Sink | None) -> None:
        self.over = asyncio.Event()
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.refusal: Exception | None = None
        self._sinks = {1: output, 2: errors or output}

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        try:
            if self.refusal is None:
                self._sinks[fd](data)
        except Exception as error:  # noqa: BLE001 - raised again in the caller's task
            self.refusal = error
            self.over.set()

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)


@contextmanager
def _warden(script: str, argument: str) -> Iterator[None]:
    """Have a script run on leaving, or when this process dies."""
    if _SHELL is None:
        yield
        return
    # In a session of its own, so that a signal to our whole group spares it.
    warden = subprocess.Popen(  # noqa: S603 - our own script
        [_SHELL, "-c", f"read -r _; {script}", argument],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )
    try:
        yield
    finally:
        warden.communicate(b"\n")


def _kill_group(pid: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            tree = ["taskkill", "/F", "/T", "/PID", str(pid)]
            subprocess.run(tree, capture_output=True, check=False)  # noqa: S603
        else:
            os.killpg(pid, signal.SIGKILL)
