"""`callboard chat`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import click

from callboard import NotFoundError, Report, ValidationError
from callboard.commands import Terminal, with_ask, with_metadata, with_terminal
from callboard.names import printable
from callboard.services import CONVERSATIONS, Conversations

_LATEST = "latest"
_MESSAGES_SHOWN_ON_RESUME = 4


@click.command("chat")
@with_terminal("reply")
@click.argument("message", required=False)
@click.option("--agent", metavar="AGENT", help="Have this very agent answer.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only agents with this tag.")
@click.option(
    "--context",
    "-c",
    type=click.Choice(["external", "internal"], case_sensitive=False),
    default="external",
    show_default=True,
    help="Only agents that this audience sees.",
)
@click.option(
    "--resume",
    is_flag=False,
    flag_value=_LATEST,
    metavar="[ID]",
    help="Go on with a conversation, by default the latest.",
)
@with_ask
@click.option(
    "--judge/--no-judge", default=None, help="Have a model pick among the best candidates."
)
@with_metadata
@click.option("--list", "listing", is_flag=True, help="List this project's conversations.")
@click.option("--limit", default=50, type=click.IntRange(1, 10**9), help="How many to list.")
@click.option("--show", metavar="ID", help="Print a conversation.")
@click.option("--delete", metavar="ID", multiple=True, help="Delete a conversation. Repeatable.")
def command(
    terminal: Terminal,
    *,
    message: str | None,
    agent: str | None,
    tags: Sequence[str],
    context: str,
    judge: bool | None,
    resume: str | None,
    listing: bool,
    limit: int,
    show: str | None,
    delete: Sequence[str],
) -> None:
    """Talk to your agents. The best one answers each message, and a follow-up stays with it.

    With MESSAGE, it answers that and ends. From a pipe, each line is a message.
    """
    if sum(map(bool, [listing, show, delete, message or agent or resume])) > 1:
        raise ValidationError(
            "--list, --show and --delete each go alone.", fix="Use one at a time."
        )
    if terminal.options.get("metadata") and (listing or show or delete):
        fix = "'callboard runs list --meta KEY=VALUE' finds their runs."
        raise ValidationError("--meta labels new messages, and filters nothing.", fix=fix)
    if resume and message is None and " " in resume:  # As in `chat --resume "and then?"`.
        resume, message = _LATEST, resume
    with terminal.board as board:
        conversations = board.service(CONVERSATIONS)
        if listing:
            return _list(terminal, conversations.list(limit=limit))
        if delete:
            for each in delete:
                conversations.delete(each)
            return terminal.show(Report("deleted", {"deleted": [*delete]}))
        id = _resolve_id(conversations, given) if (given := show or resume) else None

    from callboard_chat.repl import Repl, read

    earlier = read(board, id) if id else {}
    if show:
        return _show(terminal, earlier)
    terminal.tell_errors()
    named = board.agent(agent).reference if agent else earlier.get("chosen_agent")
    repl = Repl(terminal, id, named, context, tags, judge)
    if message is not None:
        return repl.send(message)
    if earlier and terminal.interactive:
        terminal.say(_transcript(earlier["messages"][-_MESSAGES_SHOWN_ON_RESUME:]))
    try:
        return repl.run()
    finally:
        if repl.conversation:
            terminal.say(f"'callboard chat --resume {repl.conversation}' goes on.")


def _resolve_id(conversations: Conversations, id: str) -> str:
    if id != _LATEST:
        return id
    for latest in conversations.list(limit=1):
        return str(latest["id"])
    raise NotFoundError("This project has no conversation yet.", fix="'callboard chat' starts one.")


def _list(terminal: Terminal, summaries: list[dict[str, Any]]) -> None:
    if terminal.format != "json":
        summaries = [
            {"id": each["id"], "updated": _format_time(each["updated"])}
            | {key: each[key] for key in ("turns", "agent", "title")}
            for each in summaries
        ]
    if summaries or terminal.format == "json":
        terminal.show(Report("conversations", {"conversations": summaries}))
    else:
        terminal.say("No conversations.")


def _show(terminal: Terminal, conversation: dict[str, Any]) -> None:
    if terminal.format == "text":
        click.echo(printable(_transcript(conversation["messages"])), file=terminal.stdout)
    else:
        terminal.show(Report("conversation", conversation))


def _transcript(messages: Sequence[dict[str, Any]]) -> str:
    return "\n\n".join(map(_format_message, messages))


def _format_message(message: dict[str, Any]) -> str:
    status, run_id = message.get("status"), message.get("run_id")
    remarks = {
        "stopped": "(stopped)",
        "failed": f"(failed: {message.get('error')})",
        "running": "(still being written)",
        "waiting": f"(waiting: 'callboard runs show {run_id}' says for what)",
        "interrupted": f"(interrupted: 'callboard runs resume {run_id}' goes on)",
    }
    lines = f"[{message.get('agent', 'you')}]", message["content"], remarks.get(status or "")
    return "\n".join(filter(None, lines))


def _format_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
