"""`callboard eval`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

from callboard import Report, ValidationError
from callboard.commands import Terminal, run_interruptibly, with_engine, with_terminal

MAX_REPEATS = 1000


@click.command("eval")
@with_terminal("eval")
@click.argument("files", nargs=-1, type=click.Path(), metavar="[FILE]...")
@click.option("--changed", metavar="REV", help="Only the cases that differ from this git revision.")
@click.option(
    "--repeat",
    type=click.IntRange(1, MAX_REPEATS),
    metavar="N",
    help="Run each case N times, and show its pass rate.",
)
@click.option("--record", is_flag=True, help="Save the model's replies beside the eval files.")
@click.option("--replay", is_flag=True, help="Use the saved replies, and ask no model.")
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=8,
    metavar="N",
    help="How many cases to run at once (8).",
)
@with_engine
def command(
    terminal: Terminal,
    *,
    files: Sequence[str],
    changed: str | None,
    repeat: int | None,
    record: bool,
    replay: bool,
    concurrency: int,
) -> None:
    """Test the answers of agents and workflows.

    Each FILE is an eval file or a folder of them. The default is the project's evals folder.
    """
    from callboard_evals.cases import read_cases
    from callboard_evals.changes import Changes
    from callboard_evals.interception import REPLAY_MODEL, Interceptor
    from callboard_evals.results import summary
    from callboard_evals.runner import CaseRunner

    if record and replay:
        raise ValidationError("--record and --replay exclude each other.", fix="Use one of them.")
    interceptor = Interceptor()
    terminal.close()
    # Nobody is asked for a right, so that a case gets the same tools at a terminal as in CI.
    terminal.options |= {"plugins": {"eval-session": interceptor}, "ask": None}
    if replay:
        terminal.options["model"] = REPLAY_MODEL
    board = terminal.board
    if (record or replay) and board.engine in board.remote_engines():
        message = f"Model calls on the workers of {board.engine} cannot be recorded or replayed."
        raise ValidationError(message, fix="Add --engine sqlite.")
    terminal.tell_errors()

    cases = every_case = read_cases(board, files, terminal.tell)
    if changed is not None:
        cases = [*filter(Changes(board, changed).affect, cases)]
    runner = CaseRunner(board, interceptor, record=record, replay=replay)
    results = run_interruptibly(runner.run(cases, repeat, concurrency))
    for note in dict.fromkeys(runner.notes):
        terminal.say(f"note: {note}", "cyan")
    terminal.tell(runner.warnings)
    report = summary(results, board, unchanged=len(every_case) - len(cases), replayed=replay)
    terminal.show(Report("eval", report))
    sys.exit(1 if report["failed"] else 0)
