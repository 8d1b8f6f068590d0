"""`callboard run`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

import click

from callboard.cli.attachments import (
    attach,
    noting_unread_stdin,
    read_attachments,
    with_attachments,
)
from callboard.cli.execution import conclude, drive, grant_for, read_input, with_run_options
from callboard.cli.interrupts import run_interruptibly
from callboard.cli.options import agent_names, with_filters, with_judge, with_terminal
from callboard.cli.suggestions import suggest_workflows
from callboard.cli.terminal import Terminal
from callboard.errors import NotFoundError, OperationError, ValidationError

if TYPE_CHECKING:
    from callboard.catalog.agent import Agent
    from callboard.selection.choice import Choice


@click.command("run")
@with_terminal("run")
@click.argument("task", required=False)
@click.option("--agent", metavar="AGENT", shell_complete=agent_names, help="Run this very agent.")
@with_filters
@with_judge
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Give up after this long.",
)
@with_attachments
@with_run_options
def command(
    terminal: Terminal,
    *,
    task: str | None,
    agent: str | None,
    judge: bool | None,
    timeout: float | None,
    attached: Sequence[str],
    pairs: Sequence[str],
    input_file: str | None,
    run_id: str | None,
    quiet: bool,
    events: TextIO | None,
    **query: Any,
) -> None:
    """Run the agent that you name, or the best one for a task."""
    if agent and (judge or any(query.values())):
        idle = "--judge" if judge else "a filter"
        message = f"--agent leaves nothing for {idle} to do."
        raise ValidationError(message, fix="Use one or the other.")
    if not (agent or task or any(query.values())):
        raise ValidationError("There is nothing to run.", fix="Give a task, --agent or a filter.")
    terminal.tell_errors()
    if agent:
        chosen, reason = terminal.board.agent(agent), None
    else:
        choice = terminal.board.select(task, **query, limit=1, judge=False)
        # An input was written for some agent, whose error says more than another's answer would.
        has_input = bool(pairs or input_file or attached)
        routing = _route(terminal, choice, check_input=not has_input, judge=judge, run_id=run_id)
        chosen, reason = _announce(terminal, run_interruptibly(routing))
    texts = read_attachments(attached, input_file, terminal.board.environment.limits)
    input = read_input(terminal, chosen.input_schema, pairs, input_file)
    options = {"task": task, "run_id": run_id, "grant": grant_for(terminal, task, input)}
    is_prompt = chosen.runner == "model"
    input = attach(texts, input, task, chosen.input_schema, is_prompt=is_prompt)
    work = partial(
        terminal.board.runs.run_agent, chosen, input, reason=reason, timeout=timeout, **options
    )
    with noting_unread_stdin(terminal, input_file, *attached):
        run = drive(terminal, work, quiet=quiet, events=events)
    conclude(terminal, run)


async def _route(terminal: Terminal, choice: Choice, **options: Any) -> Choice:
    grant = grant_for(terminal, choice.query.task)
    async with terminal.board as board:
        return await board.route(choice, grant=grant, **options)


def _announce(terminal: Terminal, choice: Choice) -> tuple[Agent, str]:
    """Print which agent is to run and why, and return it with that reason."""
    terminal.tell(choice.diagnostics)
    try:
        agent, notes = choice.runnable()
    except NotFoundError as error:  # No match exits with 1; only an unknown name exits with 2.
        raise OperationError(error.message, fix=error.fix) from error
    for note in notes:
        terminal.say(f"note: {note}", "cyan")
    terminal.say(f"{agent.id}: {choice.why(agent)}", "green")
    suggest_workflows(terminal, choice)
    return agent, "; ".join([*notes, choice.why(agent)])
