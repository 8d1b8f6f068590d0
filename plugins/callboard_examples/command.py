"""`callboard examples`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import click

from callboard import Agent, Callboard, Report, ValidationError
from callboard.commands import (
    Terminal,
    run_interruptibly,
    with_engine,
    with_metadata,
    with_terminal,
)
from callboard_contracts.examples import EXAMPLES
from callboard_examples.staleness import (
    FILE_NAME,
    digest_of,
    generated_for,
    profile_of,
    read_entries,
)

_MAX_COUNT = 20


@click.group("examples")
def command() -> None:
    """Write the examples that steer tasks to agents, in callboard.examples.yaml."""


@command.command()
@with_terminal("examples")
@click.argument("agent")
@click.argument("task")
def add(terminal: Terminal, agent: str, task: str) -> None:
    """Say that TASK, and tasks like it, should go to AGENT."""
    board = terminal.board
    found = _routable(board, agent)
    added = board.service(EXAMPLES).add(found, task)
    summary = f"Added to {FILE_NAME} for {found.id}." if added else f"{found.id} has that example."
    _show(terminal, summary, {"agent": found.id, "added": added})
    board.reload()
    if (best := board.select(task, judge=False).best) and best.id != found.id:
        why = "'callboard select --explain' says why."
        terminal.say(f"note: that task still goes to {best.id}. {why}", "cyan")


@command.command()
@with_terminal("examples")
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option(
    "--count",
    default=4,
    type=click.IntRange(1, _MAX_COUNT),
    show_default=True,
    help="How many for each agent.",
)
@click.option("--force", is_flag=True, help="Also redo the agents that have not changed.")
@with_metadata
@with_engine
def generate(terminal: Terminal, agents: Sequence[str], count: int, *, force: bool) -> None:
    """Have a model write examples for the agents that are new or have changed.

    With no AGENT, that is every active agent but the built-in ones.
    """
    from callboard_examples.editing import ExamplesEditor
    from callboard_examples.generation import Generation

    board = terminal.board
    editor = ExamplesEditor(board.environment)
    editor.require_editable()
    terminal.tell_errors()
    named = [*dict.fromkeys(_routable(board, name) for name in agents)]
    wanted = named or [agent for agent in board.agents() if agent.tier != "built-in"]
    entries = read_entries(board.environment)
    due = [
        a for a in wanted if force or generated_for(entries.get(a.id)) != digest_of(profile_of(a))
    ]
    work = Generation(board, editor, count, terminal.say)

    def farewell() -> str:
        return f"Interrupted after {len(work.written)} of {len(due)}. Run it again for the rest."

    run_interruptibly(work.run(due), farewell)
    unchanged, left = len(wanted) - len(due), len(due) - len(work.written)
    summary = f"Agents written: {len(work.written)}, unchanged: {unchanged}, left to do: {left}."
    if work.runs:
        summary += f"\nSpent: {work.spending}."
    if work.written:
        summary += f"\nReview {FILE_NAME}, and commit it."
    data = {
        "written": {id: each.examples for id, each in work.written.items()},
        "unchanged": unchanged,
        "failed": work.failed,
        "left": left,
        "usage": {kind: work.tokens(kind) for kind in ("input_tokens", "output_tokens")},
        "cost": work.cost,
    }
    _show(terminal, summary if wanted else "The project has no agents of its own.", data)
    for error in dict.fromkeys(work.failed.values()):
        terminal.say(f"error: {error}", "red")
    if setting := work.exhausted_budget:
        terminal.say(f"error: The {setting} leaves no room for another agent.", "red")
        terminal.say("Run the command again for the rest, or raise it under [models].")
    if left:
        sys.exit(1)


def _routable(board: Callboard, name: str) -> Agent:
    agent = board.agent(name)
    if agent.machinery or agent.shadowed_by:
        fix = "'callboard list' shows those that are."
        raise ValidationError(f"{agent.reference} is never selected.", fix=fix)
    return agent


def _show(terminal: Terminal, summary: str, data: dict[str, Any]) -> None:
    if terminal.format == "text":
        click.echo(summary, file=terminal.stdout)
    else:
        terminal.show(Report("examples", data))
