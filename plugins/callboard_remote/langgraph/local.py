"""Runs a graph of a `langgraph.json` in a process of its own.

So LangGraph is the graph's dependency and not ours, an edit takes effect at once, and a timeout
really stops it.
"""

from __future__ import annotations

import asyncio
import json
import os
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from dotenv import dotenv_values

from callboard import Context, OperationError, ValidationError
from callboard.programs import tethered
from callboard_remote.entry import keep_to_limits
from callboard_remote.langgraph.application import Application, is_file_name
from callboard_remote.langgraph.state import configuration, first_state, output_of
from callboard_remote.needs import require_trust
from callboard_remote.secrecy import Secrets

_CHILD = Path(__file__).with_name("child.py")
_LAST_WORDS = 500


async def run(input: Any, context: Context) -> Any:
    """Import the graph once its code is trusted, and invoke it."""
    agent = context.agent
    place, _, variable = agent.extra["graph"].rpartition(":")
    if is_file_name(place) and not place.endswith(".py"):
        fix = "Serve it with 'langgraph dev', and add that as a source of the type langgraph."
        raise ValidationError(f"{agent.id} is not written in Python.", fix=fix, path=agent.path)
    keep_to_limits(context, "exec")
    await require_trust(context)
    application = Application.of(agent, context.environment)
    variables, secrets = os.environ | _variables(application), Secrets()
    for name, value in variables.items():
        secrets.note(name, value)
    order = {
        "file" if is_file_name(place) else "module": place,
        "variable": variable,
        "folders": [*map(str, application.folders)],
        "config": configuration(context),
    }
    with (
        secrets.guarding(application.interpreter),
        tempfile.TemporaryFile() as log,
        ExitStack() as tether,
    ):
        process = await asyncio.create_subprocess_exec(
            *tether.enter_context(tethered([application.interpreter, str(_CHILD)], variables)),
            cwd=application.file.parent,
            env=variables,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            limit=context.environment.limits.output_bytes,
        )
        try:
            child = _Child(process, log, application, context, secrets)
            state = first_state(input, context, await child.ask(order))
            return output_of(await child.ask(state))
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            tether.close()  # What the graph started may hold the pipe.
            await process.communicate()


class _Child:
    """The other end of `child.py`: a line of JSON goes in, and one comes out."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        log: IO[bytes],
        application: Application,
        context: Context,
        secrets: Secrets,
    ) -> None:
        self._process = process
        self._log = log
        self._application = application
        self._context = context
        self._secrets = secrets

    async def ask(self, value: Any) -> Any:
        stdin, stdout, agent = self._process.stdin, self._process.stdout, self._context.agent
        assert stdin and stdout  # noqa: S101, PT018 - both were asked for as pipes
        stdin.write(f"{json.dumps(value)}\n".encode())
        try:
            line = await stdout.readline()
        except ValueError:
            limits = self._context.environment.limits
            raise limits.exceeded("output_bytes", f"The output of {agent.id}") from None
        match self._secrets.hidden(json.loads(line)) if line else None:
            case {"value": answer}:
                return answer
            case {"failed": problem}:
                raise OperationError(f"The graph failed: {problem}")
            case {"unloadable": problem, "lacks_module": lacks_module}:
                fix = (
                    f"Install it for {self._application.interpreter}, or in a .venv beside this "
                    "file, or name another interpreter as 'python' under [remote]."
                )
                message = f"The graph {agent.extra['graph']} cannot be loaded: {problem}"
                raise ValidationError(message, fix=fix if lacks_module else None, path=agent.path)
        status = await self._process.wait()
        self._log.seek(0)
        said = self._secrets.hidden(self._log.read().decode(errors="replace")).strip()
        message = f"The graph's process exited with status {status}. {said[-_LAST_WORDS:]}"
        raise OperationError(message.strip())


def _variables(application: Application) -> dict[str, str]:
    given = application.variables
    values = dotenv_values(given) if isinstance(given, Path) else given
    return {name: str(value) for name, value in values.items() if value is not None}
