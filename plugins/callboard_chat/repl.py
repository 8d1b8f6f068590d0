"""The loop of `callboard chat`: reads messages and slash commands from a terminal or a pipe."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from callboard import CallboardError, OperationError, Report, ValidationError
from callboard.commands import Terminal, conclude, drive, grant_for, run_interruptibly
from callboard.names import did_you_mean
from callboard.services import CONVERSATIONS
from callboard_chat.display import ReplyDisplay

_COMMANDS = {
    "/agent": "/agent NAME  send each message to that agent; /agent alone picks again",
    "/agents": "/agents      list the agents",
    "/new": "/new         start another conversation",
    "/help": "/help        show this",
    "/quit": "/quit        leave, as Ctrl-D does; Ctrl-C stops a reply",
}
# `/etc/hosts is empty` is a message.
_COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?")


@dataclass
class Repl:
    """The current conversation, and the agent that the user has named for it, if any."""

    terminal: Terminal
    conversation: str | None
    agent: str | None
    context: str
    tags: Sequence[str]
    judge: bool | None = None
    _shown_notes: set[str] = field(default_factory=set)

    def run(self) -> None:
        """Answer each line of the input. An error ends the loop unless it is interactive."""
        for line in self._lines():
            if line in ("/quit", "/exit"):
                break
            try:
                if command := _COMMAND.fullmatch(line):
                    self._run_command(*command.groups(""))
                elif line:
                    self.send(line)
            except (CallboardError, KeyboardInterrupt) as error:
                if not self.terminal.interactive:
                    raise
                stopped = isinstance(error, KeyboardInterrupt)
                self.terminal.say("Stopped." if stopped else f"error: {error}", "red")

    def send(self, message: str) -> None:
        """Have a message answered, and show the reply."""
        display, run_id = ReplyDisplay(self.terminal, self._shown_notes), os.urandom(6).hex()
        # The judge has a run of its own, which is not the reply.
        unsubscribe = self.terminal.board.subscribe(
            lambda event: display(event) if event.run_id == run_id else None
        )
        try:
            answer = self._answer_with_approvals(message, run_id, display)
            self.conversation = answer["conversation"]
            display.finish(answer)
        finally:
            unsubscribe()
            display.end_line()

    def _answer_with_approvals(
        self, message: str, run_id: str, display: ReplyDisplay
    ) -> dict[str, Any]:
        terminal = self.terminal
        try:
            return run_interruptibly(self._answer(message, run_id))
        except OperationError:
            if not display.has_waited:
                raise
        run = drive(terminal, partial(terminal.board.runs.get, run_id), quiet=True)
        if not terminal.interactive:
            conclude(terminal, run)
        # Sent again under its run's id, the message starts nothing, and gets that run's outcome.
        return run_interruptibly(self._answer(message, run_id))

    async def _answer(self, message: str, run_id: str) -> dict[str, Any]:
        # Another plugin's service may be older than this argument.
        judging: dict[str, Any] = {} if self.judge is None else {"judge": self.judge}
        async with self.terminal.board as board:
            return await board.service(CONVERSATIONS).send(
                board,
                message,
                conversation=self.conversation,
                agent=self.agent,
                context=self.context,
                tags=self.tags,
                grant=grant_for(self.terminal),
                run_id=run_id,
                **judging,
            )

    def _run_command(self, command: str, argument: str) -> None:
        terminal, board = self.terminal, self.terminal.board
        if command == "/agent":
            automatic = argument in ("", "auto")
            self.agent = None if automatic else board.agent(argument).reference
            terminal.say(f"{self.agent or 'The best agent'} answers from now on.")
        elif command == "/agents":
            agents = [a.to_json() for a in board.agents(context=self.context, tags=self.tags)]
            terminal.show(Report("agents", {"agents": agents, "diagnostics": []}))
        elif command == "/new":
            self.conversation = None
            terminal.say("This is a new conversation.")
        elif command == "/help":
            terminal.say("\n".join(_COMMANDS.values()))
        else:
            fix = did_you_mean(command, _COMMANDS, "/help lists them.")
            raise ValidationError(f"There is no command {command}.", fix=fix)

    def _lines(self) -> Iterator[str]:
        if not self.terminal.interactive:
            if isinstance(sys.stdin, io.TextIOWrapper):
                sys.stdin.reconfigure(errors="replace")
            yield from map(str.strip, sys.stdin or ())
            return
        with suppress(ImportError):
            import readline  # noqa: F401 - importing it gives `input` editing and a history
        self.terminal.say("Type a message, or /help.")
        # `input` offers editing only on the real standard output.
        prompts = self.terminal.stdout if self.terminal.stdout.isatty() else sys.stderr
        while True:
            try:
                with redirect_stdout(prompts):
                    line = input("> ")
            except KeyboardInterrupt:
                self.terminal.say("\n/quit leaves.")
            except EOFError:
                self.terminal.say("")
                return
            else:
                yield line.strip()
