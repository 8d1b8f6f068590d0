"""The tool that runs a command."""

from __future__ import annotations

import asyncio

from callboard import TimedOutError
from callboard.programs import Excerpt, run_program
from callboard_tools import shell
from callboard_tools.bench import Bench


class Commands:
    """The command tool of one running agent."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    async def run_command(self, command: str) -> str:
        """Run a shell command, and return its output and exit status. It gets no input."""
        bench, options = self._bench, self._bench.options
        shell.check(command, bench.fences("run_command"))
        await bench.permit("exec", f"run {command!r}")
        output = Excerpt(options.output_chars // 2, options.output_chars // 2)
        variables = bench.context.environment.command_variables()
        try:
            async with asyncio.timeout(options.command_timeout):
                status = await run_program(
                    command, output, cwd=bench.context.grant.base, env=variables
                )
        except TimeoutError:
            raise TimedOutError(
                f"The command was stopped after {options.command_timeout:g} s.\n{_lines(output)}",
                fix="command_timeout under [tools] sets that limit.",
            ) from None
        return f"{_lines(output)}[Exit status {status}]"


def _lines(output: Excerpt) -> str:
    text = str(output).rstrip("\n")
    return text and f"{text}\n"
