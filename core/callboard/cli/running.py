"""What the commands that drive a run share: its input, its grant, its progress and its end."""

from __future__ import annotations

import json
import os
import shlex
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, TYPE_CHECKING, Any, TextIO

import click

from callboard.base.errors import ValidationError
from callboard.base.text import printable
from callboard.cli.options import together
from callboard.cli.progress import Progress
from callboard.cli.terminal import Terminal

if TYPE_CHECKING:
    from callboard.catalog.agent import Schema
    from callboard.execution.grants import Grant
    from callboard.runs.run import Run

EXIT_STATUS = {"succeeded": 0, "running": 0, "failed": 1, "cancelled": 1, "waiting": 3}


def _open_events(ctx: click.Context, param: click.Parameter, path: str | None) -> IO[str] | None:
    if path in (None, "-"):
        return sys.stderr if path else None
    return click.File("a", encoding="utf-8", lazy=False).convert(path or "", param, ctx)


following = together(
    click.option("--quiet", "-q", is_flag=True, help="Show no progress."),
    click.option(
        "--events",
        metavar="FILE",
        callback=_open_events,
        help="Append each event to this file as a line of JSON; - is stderr.",
    ),
)
starting = together(
    click.option(
        "--input",
        "-i",
        "pairs",
        multiple=True,
        metavar="KEY=VALUE",
        help="One key of the input. Repeatable.",
    ),
    click.option(
        "--input-file", metavar="FILE", help="The input as JSON, YAML or TOML; - is stdin."
    ),
    click.option("--run-id", metavar="ID", help="Name the run. Given again, it starts no second."),
    click.option("--engine", metavar="NAME", help="sqlite (the default) or memory."),
    following,
)


def read_input(schema: Schema | None, pairs: Sequence[str], file: str | None) -> Any:
    """Return the input file's value with the `KEY=VALUE` pairs laid over it."""
    from callboard.base.reading.data import parse_data, read_data
    from callboard.base.reading.document import Document
    from callboard.execution.inputs import from_words

    value = None
    if file:
        document = parse_data(Document("<stdin>", _piped())) if file == "-" else read_data(file)
        value = document.data
        for warning in document.diagnostics:
            click.echo(printable(f"warning: {warning}"), err=True)
    for pair in pairs:
        if "=" not in pair.lstrip("="):
            raise ValidationError(f"--input {pair!r} has no key.", fix="Write --input KEY=VALUE.")
    if pairs and not isinstance(value, dict | None):
        raise ValidationError("--input cannot be laid over this.", fix="Put keys in it.", path=file)
    words = [(key.strip(), text) for key, _, text in (pair.partition("=") for pair in pairs)]
    return {**(value or {}), **from_words(schema, words)} if pairs else value


def _piped() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValidationError("The standard input is not UTF-8.", fix="Name a file.") from error


def grant_for(terminal: Terminal, *typed: Any) -> Grant:
    """Return the board's grant, with each path among the values `typed` by the user added."""
    from callboard.execution.grants import Grant

    paths = [text for text in _texts(typed) if text and os.path.exists(os.path.expanduser(text))]
    board = terminal.board
    return Grant.of(board.environment.project, board.grant.rights, paths, base=os.getcwd())


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def drive(
    terminal: Terminal,
    work: Callable[[], Awaitable[Run]],
    *,
    quiet: bool = False,
    events: TextIO | None = None,
) -> Run:
    """Do `work` while showing progress. At a terminal, ask for the approvals that it waits for."""
    run = _once(terminal, work, quiet=quiet, events=events)
    while run.status == "waiting" and run.waiting and terminal.interactive:
        waiting, runs = run.waiting[0], terminal.board.runs
        choices = click.Choice(["approve", "reject", "later"], case_sensitive=False)
        answer = click.prompt(printable(waiting.message), "later", type=choices, err=True)
        if answer == "later":
            break
        act = runs.approve if answer == "approve" else runs.reject
        run = _once(terminal, partial(act, run.id, step=waiting.key), quiet=quiet, events=events)
    return run


def conclude(terminal: Terminal, run: Run, *, explain: bool = False) -> None:
    """Show a run that has been driven, say what to do next, and exit with its status."""
    terminal.show(run, explain=explain)
    terminal.tell_errors()
    stored = terminal.options.get("engine") != "memory"
    if run.error:
        step = f"step '{run.error.step}': " if run.error.step and len(run.steps) > 1 else ""
        terminal.say(f"error: {step}{run.error.code} {run.error.message}", "red")
        if stored and len(run.steps) > 1 and _can_be_mended(run):
            terminal.say(
                f"Once that is mended, 'callboard runs resume {run.id}' goes on from there."
            )
    for waiting in run.waiting if stored else ():
        # With its step named, the command can be repeated without answering the next question.
        command = shlex.join(["callboard", "runs", "approve", run.id, "--step", waiting.key])
        terminal.say(f"waiting: {command}   (or reject)", "yellow")
    sys.exit(EXIT_STATUS[run.status])


def _can_be_mended(run: Run) -> bool:
    """Say whether the fault lies outside what the run froze: its workflow and its grant."""
    failed = [step for step in run.steps if run.error and step.key == run.error.step]
    return any(
        step.error and "--allow" not in step.error.message and (step.agent or step.error.retryable)
        for step in failed
    )


def _once(
    terminal: Terminal, work: Callable[[], Awaitable[Run]], *, quiet: bool, events: TextIO | None
) -> Run:
    import asyncio

    board = terminal.board

    async def interruptible() -> Run:
        if task := asyncio.current_task():
            with suppress(NotImplementedError, RuntimeError, ValueError):  # Windows, or a thread.
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with board:
            return await work()

    with ExitStack() as stack:
        progress = stack.enter_context(Progress(quiet=quiet))
        stack.callback(board.subscribe(progress))
        if events:
            log = board.subscribe(lambda e: print(json.dumps(e.to_json()), file=events, flush=True))
            stack.callback(log)
        try:
            return asyncio.run(interruptible())
        except (KeyboardInterrupt, asyncio.CancelledError) as interruption:
            resumable = progress.run_id and terminal.options.get("engine") != "memory"
            hint = f" 'callboard runs resume {progress.run_id}' goes on." if resumable else ""
            terminal.say(f"Interrupted.{hint}")
            sys.exit(130 if isinstance(interruption, KeyboardInterrupt) else 143)
