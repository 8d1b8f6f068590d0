"""`callboard list`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from callboard.cli.options import completer, with_filters, with_terminal
from callboard.cli.terminal import Terminal
from callboard.errors import NotFoundError
from callboard.names import did_you_mean, slug
from callboard.rendering import Report

if TYPE_CHECKING:
    from callboard.catalog.agent import Agent
    from callboard.catalog.catalog import Catalog

_HIDING_CODES = ("untrusted", "unknown-key", "installed-twice", "source-down", "stale", "not-read")
"""Warnings and notes that may explain why an agent is missing or out of date."""
_MAX_SPELT_OUT = 3


@click.command("list")
@with_terminal("agents")
@click.argument("words", nargs=-1)
@click.option(
    "--can",
    multiple=True,
    metavar="RIGHT",
    help="Only agents that can read, write, exec or net. Repeatable.",
)
@click.option(
    "--from",
    "source",
    metavar="SOURCE",
    shell_complete=completer(lambda board: (agent.source for agent in board.catalog.agents)),
    help="Only the agents of this source.",
)
@with_filters
@click.option(
    "--all", is_flag=True, help="Add inactive, shadowed and unlisted agents, and every problem."
)
@click.option("--watch", is_flag=True, help="List them again whenever a file changes.")
def command(terminal: Terminal, *, watch: bool, **query: Any) -> None:
    """List the agents in the catalog, or those that mention all of WORDS."""
    if not watch:
        _print_agents(terminal, query)
        return
    import asyncio

    with suppress(KeyboardInterrupt):
        asyncio.run(_watch(terminal, query))


def _print_agents(terminal: Terminal, query: dict[str, Any]) -> None:
    from callboard.catalog.agent import Agent, summary_of

    board = terminal.board
    to_json = summary_of if terminal.format == "text" else Agent.to_json  # A table has no rights.
    try:
        agents = [*map(to_json, _matching(terminal, **query))]
    except NotFoundError:
        terminal.tell_errors()  # The source may be untrusted, or may have failed.
        raise
    data = {"agents": agents, "diagnostics": [each.to_json() for each in board.diagnostics]}
    terminal.show(Report("agents", data))
    _tell_problems(terminal, everything=query["all"])
    if not agents and board.catalog.agents and any(query.values()):
        terminal.say("No agents match. Drop a word or a filter.")
    elif not agents:
        terminal.say("No agents. Put files in agents/, or name a --source.")


def _matching(
    terminal: Terminal, words: Sequence[str], can: Sequence[str], source: str | None, **filters: Any
) -> list[Agent]:
    from callboard.agents.grants import parse_rights
    from callboard.cli.word_search import search

    board = terminal.board
    agents = board.agents(**filters)
    if words and not any(filters.values()) and not terminal.options.get("isolated"):
        agents += board.catalog.unlisted
    if source is not None:
        sources = sorted({slug(agent.source) for agent in board.catalog.entries})
        if slug(source) not in sources:
            fix = did_you_mean(source, sources, "A source is the first half of an agent's id.")
            raise NotFoundError(f"No agent has the source '{source}'.", fix=fix)
        agents = [agent for agent in agents if slug(agent.source) == slug(source)]
    if rights := parse_rights(can):
        agents = [agent for agent in agents if rights.issubset(agent.rights)]
    return search(agents, " ".join(words)) if words else agents


def _tell_problems(terminal: Terminal, *, everything: bool) -> None:
    """Count the problems in one line. If just a few keep agents out, spell those out."""
    leveled = terminal.board.environment.settings.check.leveled(terminal.board.diagnostics)
    problems = [each for each in leveled if each.level != "note" or each.code in _HIDING_CODES]
    hiding = [each for each in problems if each.level == "error" or each.code in _HIDING_CODES]
    told = problems if everything else hiding if len(hiding) <= _MAX_SPELT_OUT else []
    terminal.tell(told)
    if len(told) < len(problems):
        counts = sorted(Counter(each.level for each in problems).items())
        summary = ", ".join(f"{n:,} {level}{'s' * (n > 1)}" for level, n in counts)
        terminal.say(f"{summary}: see 'callboard check', or add --all.", "yellow")


async def _watch(terminal: Terminal, query: dict[str, Any]) -> None:
    before: Catalog | None = None
    async for catalog in terminal.board.watch():
        terminal.clear()
        _print_agents(terminal, query)
        terminal.say(_describe_changes(before, catalog) if before else "Watching. Ctrl-C stops.")
        before = catalog


def _describe_changes(before: Catalog, after: Catalog) -> str:
    old, new = ({agent.id: agent for agent in each.agents} for each in (before, after))
    both = (i for i in old.keys() & new.keys() if old[i] is not new[i])
    edited = {i for i in both if old[i].to_json(detail=True) != new[i].to_json(detail=True)}
    groups = {
        "added": new.keys() - old.keys(),
        "changed": edited,
        "removed": old.keys() - new.keys(),
    }
    parts = [f"{what} {', '.join(sorted(ids))}" for what, ids in groups.items() if ids]
    return f"Reloaded: {'; '.join(parts) or 'no agent changed'}."
