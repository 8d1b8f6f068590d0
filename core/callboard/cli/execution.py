"""Executes a run from the command line: its options, input, grant, progress and exit status."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, TYPE_CHECKING, Any, TextIO

import click

from callboard.cli.interrupts import run_interruptibly
from callboard.cli.options import combine, with_ask, with_engine, with_metadata
from callboard.cli.terminal import INTERRUPTED, Terminal
from callboard.errors import ValidationError
from callboard.names import printable
from callboard.rendering import Report

if TYPE_CHECKING:
    from callboard.agents.grants import Grant
    from callboard.catalog.agent import Schema
    from callboard.runs.view import Run, Waiting

EXIT_STATUS = {"succeeded": 0, "running": 0, "failed": 1, "cancelled": 1, "waiting": 3}


def _open_events(ctx: click.Context, param: click.Parameter, path: str | None) -> IO[str] | None:
    if path in (None, "-"):
        return sys.stderr if path else None
    return click.File("a", encoding="utf-8", lazy=False).convert(path or "", param, ctx)


with_progress_options = combine(
    click.option("--quiet", "-q", is_flag=True, help="Show no progress."),
    click.option(
        "--events",
        metavar="FILE",
        callback=_open_events,
        help="Append each event to this file as a line of JSON; - is stderr.",
    ),
)
with_run_options = combine(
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
    with_ask,
    with_metadata,
    with_engine,
    with_progress_options,
)
"""Adds the options of `callboard run` that are about the input, the run and its progress.

The function receives `pairs` and `input_file` (for `read_input`), `quiet` and `events` (for
`drive`), and `run_id`.
"""


def read_input(
    terminal: Terminal, schema: Schema | None, pairs: Sequence[str], file: str | None
) -> Any:
    """Build a run's input from `--input-file` and `--input`.

    Args:
        terminal: The command's terminal.
        schema: The input's JSON Schema, used to convert each pair's text to its type.
        pairs: `KEY=VALUE` texts. They override the same keys in the file.
        file: A JSON, YAML or TOML file, `-` for stdin, or None.

    Returns:
        The input, or None if there is neither a file nor a pair.

    Raises:
        ValidationError: The file does not parse, a pair has no key, or pairs are given with a
            file that does not hold a mapping.
    """
    from callboard.agents.inputs import from_words
    from callboard.parsing.data import parse_data
    from callboard.parsing.document import Document

    value = None
    if file:
        name, stream = ("<stdin>", sys.stdin.buffer) if file == "-" else (file, None)
        document = parse_data(Document.open(name, terminal.board.environment.limits, stream))
        value = document.data
        if not value and not re.search(r"(?m)^[ \t]*[^#\s]", document.text):
            fix = "Put the values in it, or leave the option out."
            raise ValidationError("The file is empty.", fix=fix, path=name)
        for warning in document.diagnostics:
            click.echo(printable(f"warning: {warning}"), err=True)
    for pair in pairs:
        if "=" not in pair.lstrip("="):
            raise ValidationError(f"--input {pair!r} has no key.", fix="Write --input KEY=VALUE.")
    if pairs and not isinstance(value, dict | None):
        raise ValidationError("--input cannot be laid over this.", fix="Put keys in it.", path=file)
    words = [(key.strip(), text) for key, _, text in (pair.partition("=") for pair in pairs)]
    return {**(value or {}), **from_words(schema, words)} if pairs else value


def grant_for(terminal: Terminal, *typed: Any) -> Grant:
    """Return a grant with the board's rights, the project, and the paths that the user typed.

    Args:
        terminal: The command's terminal.
        *typed: Values from the command line, such as the task and the input. Each string in them,
            at any depth, that names an existing path is granted. Pass nothing from another source.
    """
    from callboard.agents.grants import Grant

    paths = [text for text in _strings(typed) if text and os.path.exists(os.path.expanduser(text))]
    board = terminal.board
    return Grant.of(
        board.environment.project, board.grant.rights, paths, base=os.getcwd(), ask=board.grant.ask
    )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def drive(
    terminal: Terminal,
    work: Callable[[], Awaitable[Run]],
    *,
    quiet: bool = False,
    events: TextIO | None = None,
) -> Run:
    """Start or continue a run, showing its progress and handling Ctrl-C.

    On an interactive terminal, the user is prompted for each approval that the run waits for.

    Args:
        terminal: The command's terminal.
        work: Starts or continues the run, such as `partial(terminal.board.runs.resume, run_id)`.
        quiet: Show no progress.
        events: A file that receives each event as a line of JSON.

    Returns:
        The run, usually finished or waiting. Pass it to `conclude`.
    """
    execute = partial(_run_with_progress, terminal, quiet=quiet, events=events, said=set())
    run = execute(work)
    while run.status == "waiting" and terminal.interactive:
        runs = terminal.board.runs
        if (waiting := next((each for each in run.waiting if each.kind != "event"), None)) is None:
            break
        if (answer := _ask(terminal, waiting)) == "later":
            break
        respond = runs.approve if answer == "approve" else runs.reject
        run = execute(partial(respond, run.id, step=waiting.key))
    return run


def _ask(terminal: Terminal, waiting: Waiting) -> str:
    """Show what would be approved, and then put the question."""
    report, width = Report("waiting", vars(waiting)), shutil.get_terminal_size().columns
    if subject := terminal.board.render(report, "text", width=width).rstrip("\n"):
        click.echo(f"\n{subject}\n", err=True)
    question = printable(waiting.message.partition("\n")[0])
    choices = click.Choice(["approve", "reject", "later"], case_sensitive=False)
    return str(click.prompt(question, "later", type=choices, err=True))


def conclude(terminal: Terminal, run: Run, *, explain: bool = False) -> None:
    """Print a run, its errors and the command to continue it, and then exit.

    Args:
        terminal: The command's terminal.
        run: The result of `drive`.
        explain: Ask the renderer for details.

    Raises:
        SystemExit: Always. The status is 1 if the run failed, was cancelled or has a reason
            under its workflow's `error_key`, 3 if it is waiting, and otherwise 0.
    """
    terminal.show(run, explain=explain)
    terminal.tell_errors()
    stored = terminal.board.engine != "memory"
    if run.error:
        step = f"step '{run.error.step}': " if run.error.step and len(run.steps) > 1 else ""
        terminal.say(f"error: {step}{run.error.code} {run.error.message}", "red")
        if stored and len(run.steps) > 1 and _resume_could_help(run):
            resume = _runs_command(terminal, "resume", run.id)
            terminal.say(f"Once that is mended, '{resume}' goes on from there.")
    if run.status == "cancelled":
        terminal.say("error: the run has been cancelled.", "red")
    for waiting in run.waiting if stored else ():
        if waiting.name is not None:
            command = _runs_command(terminal, "send", run.id, waiting.name, "--data", "JSON")
            terminal.say(f"waiting: {command}", "yellow")
            continue
        # With --step, running the command twice cannot approve a later step by accident.
        command = _runs_command(terminal, "approve", run.id, "--step", waiting.key)
        terminal.say(f"waiting: {command}   (or reject)", "yellow")
    if reason := _reason_to_fail(run):
        terminal.say(f"error: {reason}", "red")
        sys.exit(1)
    sys.exit(EXIT_STATUS[run.status])


def _reason_to_fail(run: Run) -> object:
    """Return what the run's result has under its workflow's `error_key`, if anything."""
    key = (run.presentation or {}).get("error_key")
    return run.output.get(key) if key and isinstance(run.output, dict) else None


def _runs_command(terminal: Terminal, *words: str) -> str:
    """Return a `callboard runs` command line, with `--engine` if it is not the default."""
    typed = terminal.options.get("engine")
    is_default = typed in (None, terminal.board.environment.engine or "sqlite")
    engine = () if is_default else ("--engine", str(typed))
    return shlex.join(["callboard", "runs", *words, *engine])


def _resume_could_help(run: Run) -> bool:
    """Return False if the cause is the run's workflow, input or grant, which resuming keeps."""
    failed = [step for step in run.steps if run.error and step.key == run.error.step]
    return any(
        step.error
        and "--allow" not in step.error.message
        and (step.error.retryable or (step.agent and step.error.code != ValidationError.code))
        for step in failed
    )


def _run_with_progress(
    terminal: Terminal,
    work: Callable[[], Awaitable[Run]],
    *,
    quiet: bool,
    events: TextIO | None,
    said: set[str],
) -> Run:
    from callboard.cli.progress import EventLog, Progress

    board, progress = terminal.board, Progress(quiet=quiet, said=said)

    async def run_on_board() -> Run:
        async with board:
            return await work()

    def farewell() -> str:
        progress.close()
        if progress.run_id is None or board.engine == "memory":
            return INTERRUPTED
        resume = _runs_command(terminal, "resume", progress.run_id)
        if board.engine == "sqlite":
            return f"{INTERRUPTED} '{resume}' goes on."
        return f"{INTERRUPTED} The workers go on with the run, and '{resume}' follows it."

    with progress, ExitStack() as stack:
        stack.callback(board.subscribe(progress))
        if events:
            stack.callback(board.subscribe(EventLog(events)))
        return run_interruptibly(run_on_board(), farewell)
