"""The loop of `callboard chat`: reads messages and slash commands from a terminal or a pipe."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial

from callboard import (
    Callboard,
    CallboardError,
    NotFoundError,
    OperationError,
    Report,
    ValidationError,
)
from callboard.commands import Terminal, conclude, drive, grant_for, run_interruptibly
from callboard.names import did_you_mean
from callboard_chat.display import ReplyDisplay
from callboard_contracts.conversations import Json, replies_of

_COMMANDS = {
    "/agent": "/agent NAME  send each message to that agent; /agent alone picks again",
    "/agents": "/agents      list the agents",
    "/retry": "/retry       ask again after a reply that was stopped or failed",
    "/new": "/new         start another conversation",
    "/help": "/help        show this",
    "/quit": "/quit        leave, as Ctrl-D does; Ctrl-C stops a reply",
}
# `/etc/hosts is empty` is a message.
_COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?")


def read(board: Callboard, id: str) -> Json:
    """Return a conversation, with the replies whose runs have gone on since it was last read."""

    async def read() -> Json:
        async with board:
            return await replies_of(board).read(board, id)

    return run_interruptibly(read())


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

    def send(self, message: str, replaces: str | None = None) -> None:
        """Have a message answered, and show the reply. Ctrl-C stops that, and keeps its text."""
        display, run_id = ReplyDisplay(self.terminal, self._shown_notes), os.urandom(6).hex()
        # The judge has a run of its own, which is not the reply.
        unsubscribe = self.terminal.board.subscribe(
            lambda event: display(event) if event.run_id == run_id else None
        )
        try:
            answer = partial(self._answer, message, run_id, replaces)
            display.finish(self._with_approvals(answer, run_id, display))
        except KeyboardInterrupt:
            run_interruptibly(self._stop(run_id))
            raise
        finally:
            unsubscribe()
            display.end_line()

    def _with_approvals(
        self, answer: Callable[[], Coroutine[None, None, Json]], run_id: str, display: ReplyDisplay
    ) -> Json:
        terminal = self.terminal
        try:
            return run_interruptibly(answer())
        except OperationError:
            if not display.has_waited:
                raise
        run = drive(terminal, partial(terminal.board.runs.get, run_id), quiet=True)
        if not terminal.interactive:
            conclude(terminal, run)
        # Sent again under its run's id, the message starts nothing, and gets that run's outcome.
        return run_interruptibly(answer())

    async def _answer(self, message: str, run_id: str, replaces: str | None) -> Json:
        async with self.terminal.board as board:
            replies = replies_of(board)
            with replies.listening(board):
                started = await replies.start(
                    board,
                    message,
                    replaces=replaces,
                    conversation=self.conversation,
                    agent=self.agent,
                    context=self.context,
                    tags=self.tags,
                    grant=grant_for(self.terminal),
                    run_id=run_id,
                    judge=self.judge,
                )
                self.conversation = started["conversation"]
                if self.agent:
                    replies.choose(started["conversation"], self.agent)
                return await replies.finish(board, started)

    async def _stop(self, run_id: str) -> None:
        async with self.terminal.board as board:
            with suppress(NotFoundError):  # An agent was still being selected.
                await board.runs.cancel(run_id)
                if self.conversation:
                    await replies_of(board).read(board, self.conversation)

    def _run_command(self, command: str, argument: str) -> None:
        terminal, board = self.terminal, self.terminal.board
        if command == "/agent":
            automatic = argument in ("", "auto")
            self.agent = None if automatic else board.agent(argument).reference
            if self.conversation:
                with board:
                    replies_of(board).choose(self.conversation, self.agent)
            terminal.say(f"{self.agent or 'The best agent'} answers from now on.")
        elif command == "/agents":
            agents = [a.to_json() for a in board.agents(context=self.context, tags=self.tags)]
            terminal.show(Report("agents", {"agents": agents, "diagnostics": []}))
        elif command == "/retry":
            if not self.conversation:
                raise ValidationError("There is no message to retry yet.")
            asked, reply = read(board, self.conversation)["messages"][-2:]
            self.send(asked["content"], replaces=reply["run_id"])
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
