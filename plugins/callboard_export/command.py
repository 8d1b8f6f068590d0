"""`callboard export`."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict

import click

from callboard import AgentWriter, CallboardError, NotFoundError, Report, ValidationError
from callboard.commands import Terminal, with_terminal
from callboard.names import did_you_mean, printable
from callboard_export.exporter import Entry, Exporter, Outcome
from callboard_export.origins import Origins
from callboard_export.translation import LEFT_OUT

_LABELS = {"unsafe": "UNSAFE ", "narrowed": "narrowed ", "dropped": ""}


@click.command("export")
@with_terminal("export")
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option(
    "--to",
    multiple=True,
    metavar="TOOL[,TOOL]",
    help="claude, copilot, opencode, gemini, codex, cursor, kiro, skills or a plugin's.",
)
@click.option("--from", "source", metavar="SOURCE", help="Only the agents of this source.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if a copy is stale.")
@click.option("--allow-loss", is_flag=True, help="Write an agent even if it loses restrictions.")
def command(
    terminal: Terminal,
    agents: Sequence[str],
    to: Sequence[str],
    source: str | None,
    *,
    check: bool,
    allow_loss: bool,
) -> None:
    """Write agents in other tools' formats, without widening their rights.

    With no AGENT, it exports the project's own agents. With no --to, it brings the copies that
    exist up to date.
    """
    origins = _origins(terminal, agents, source, check=check)
    exporter = Exporter(terminal.board, origins, check=check, allow_loss=allow_loss)
    for writer in _writers(terminal, to):
        exporter.export(writer, only_existing=not to)
    outcome = exporter.outcome
    if not (to or check or any(asdict(outcome).values())):
        raise ValidationError(
            "There are no copies to update.", fix="Say which tool to write for, as in --to claude."
        )
    terminal.tell_errors()
    if terminal.format == "text":
        click.echo(printable("\n".join(_lines(outcome, check=check))), terminal.stdout)
    else:
        terminal.show(Report("export", asdict(outcome)))
    if not to and (tools := _tools_with_orphans(outcome)):
        again = f"callboard export NAME --to {','.join(tools)}"
        terminal.say(f"note: If an agent was renamed or moved, run\n  {again}", "cyan")
    if outcome.refused or outcome.diff or not origins.are_complete:
        sys.exit(1)


def _origins(
    terminal: Terminal, names: Sequence[str], source: str | None, *, check: bool
) -> Origins:
    """Leave the user's home out if possible, so that every member of a team gets the same bytes."""
    options = dict(terminal.options)

    def find(*, user: bool) -> Origins:
        terminal.close()
        terminal.options["user"] = user
        terminal.board.environment.locked = check
        given, isolated = bool(options.get("sources")), bool(options.get("isolated"))
        return Origins(terminal.board, names, source, has_given_sources=given, isolated=isolated)

    try:
        with suppress(NotFoundError):
            return find(user=False)
        return find(user=options.get("user", True))
    except CallboardError:
        terminal.tell_errors()
        raise


def _writers(terminal: Terminal, to: Sequence[str]) -> list[AgentWriter]:
    added = terminal.board.environment.collect("callboard_agent_writers", AgentWriter)
    names = [name.strip() for each in to for name in each.split(",")]
    for name in (each for each in names if each not in added):
        fix = did_you_mean(name, added, f"Use {', '.join(added)}.")
        raise ValidationError(f"There is no writer for the tool '{name}'.", fix=fix)
    return [added[name].record for name in dict.fromkeys(names or added)]


def _tools_with_orphans(outcome: Outcome) -> list[str]:
    """Return the tools that lose a copy whose origin was not found."""
    found = {each["agent"] for each in (*outcome.refused, *outcome.skipped, *outcome.written)}
    return [*dict.fromkeys(each["tool"] for each in outcome.removed if each["agent"] not in found)]


def _lines(outcome: Outcome, *, check: bool) -> Iterator[str]:
    changed = [each for each in outcome.written if each["changed"]]
    if outcome.diff:
        yield outcome.diff
    for entry in () if check else changed:
        yield f"wrote {entry['path']}"
        yield from map(_indented, _losses(entry["losses"]))
    for entry in () if check else outcome.removed:
        yield f"removed {entry['path']}"
    for word, entries in (("skipped", outcome.skipped), ("refused", outcome.refused)):
        yield from _by_reason(word, entries)
    counts = {
        "stale" if check else "written": len(changed),
        "up to date": len(outcome.written) - len(changed),
        "to remove" if check else "removed": len(outcome.removed),
        "skipped": len(outcome.skipped),
        "refused": len(outcome.refused),
    }
    summary = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    yield f"{summary or 'Nothing to export'}."
    if outcome.diff:
        yield "Run the same command without --check."


def _losses(losses: Sequence[Entry]) -> Iterator[str]:
    """Yield a line for each loss, and one for all those that only say that a key is left out."""
    plain = [each["key"] for each in losses if each["message"] == LEFT_OUT]
    for each in losses:
        if each["key"] not in plain:
            yield f"{_LABELS[each['kind']]}{each['key']}: {each['message']}"
    if plain:
        yield f"left out: {', '.join(plain)}"


def _by_reason(word: str, entries: Sequence[Entry]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        groups.setdefault((entry["tool"], entry["reason"]), []).append(entry["agent"])
    for (tool, reason), agents in groups.items():
        yield _indented(f"{word} for {tool}: {', '.join(agents)}").lstrip()
        yield _indented(reason)


def _indented(text: str) -> str:
    width = shutil.get_terminal_size().columns
    return textwrap.fill(
        text,
        width,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
