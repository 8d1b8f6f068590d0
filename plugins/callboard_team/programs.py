"""Runs a program to its end, and leaves none of its children behind."""

from __future__ import annotations

import asyncio
import os
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from callboard import Environment, OperationError, TimedOutError

_HEAD_BYTES, _TAIL_BYTES = 2_000, 6_000
_UNATTENDED = {
    "CI": "true",
    "NO_COLOR": "1",
    # Bytecode is litter, and would hide an edit of the same size made within the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
}


class Outcome(NamedTuple):
    """How a program ended, and the start and the end of what it printed."""

    status: int
    output: str

    def tail(self, lines: int = 15) -> str:
        """Return the last lines, where a program usually says what went wrong."""
        return "\n".join(self.output.splitlines()[-lines:])


def shown(command: Sequence[str]) -> str:
    """Write a command as a person would type it."""
    return shlex.join([Path(command[0]).name, *command[1:]])


async def run(
    command: Sequence[str],
    environment: Environment,
    seconds: float,
    variables: Mapping[str, str] | None = None,
) -> Outcome:
    """Run a command in the project's folder."""
    # A file, because a child that outlives the program would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        try:
            process = await asyncio.create_subprocess_exec(
                shutil.which(command[0]) or command[0],
                *command[1:],
                cwd=environment.project,
                env={**environment.command_variables(), **_UNATTENDED, **(variables or {})},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            message = f"{command[0]} cannot be started: {error.strerror}."
            raise OperationError(message, fix="Install it, and put it on PATH.") from error
        try:
            status = await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            message = f"{shown(command)} did not finish within {seconds:g} s."
            raise TimedOutError(message) from None
        finally:
            await _end(process)
        return Outcome(status, _ends_of(log))


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    await process.wait()


def _ends_of(log: IO[bytes]) -> str:
    left_out = log.seek(0, os.SEEK_END) - _HEAD_BYTES - _TAIL_BYTES
    log.seek(0)
    content = log.read(_HEAD_BYTES)
    if left_out > 0:
        log.seek(left_out, os.SEEK_CUR)
        content += f"\n[{left_out} bytes left out]\n".encode()
    return (content + log.read(_TAIL_BYTES)).decode(errors="replace").strip()
