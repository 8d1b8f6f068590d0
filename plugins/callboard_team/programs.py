"""Runs a program to its end, and leaves none of its children behind."""

from __future__ import annotations

import asyncio
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from callboard import Environment, OperationError, TimedOutError
from callboard.programs import Excerpt, run_program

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
    output = Excerpt(_HEAD_BYTES, _TAIL_BYTES)
    try:
        async with asyncio.timeout(seconds):
            status = await run_program(
                [shutil.which(command[0]) or command[0], *command[1:]],
                output,
                cwd=environment.project,
                env={**environment.command_variables(), **_UNATTENDED, **(variables or {})},
            )
    except TimeoutError:
        raise TimedOutError(f"{shown(command)} did not finish within {seconds:g} s.") from None
    except OSError as error:
        message = f"{command[0]} cannot be started: {error.strerror}."
        raise OperationError(message, fix="Install it, and put it on PATH.") from error
    return Outcome(status, str(output).strip())
