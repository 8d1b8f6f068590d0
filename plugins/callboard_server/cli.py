"""`callboard serve`, `callboard mcp` and `callboard tokens`."""

from __future__ import annotations

import logging
import socket
from collections.abc import Coroutine, Sequence
from contextlib import closing, redirect_stdout, suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import Any

import click

from callboard import Callboard, OperationError, Report, ValidationError
from callboard.commands import (
    Terminal,
    interruptible,
    with_ask,
    with_engine,
    with_metadata,
    with_terminal,
)
from callboard.names import install_advice, mask_secrets, printable
from callboard_server.auth.caller import ROLES, AgentFilter, Role
from callboard_server.auth.tokens import TokenStore
from callboard_server.options import Options

_EXTRA_MODULES = ("fastapi", "uvicorn", "a2a", "ruamel", "tomlkit")
_GRACE_SECONDS = 3
_STOPPED = "Stopped. Stored runs that were under way go on at the next start."


@click.command()
@with_terminal(None)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    default=9500,
    type=click.IntRange(0, 65535),
    show_default=True,
    help="The port to listen on; 0 takes a free one.",
)
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="Answer to this too.")
@click.option(
    "--allow-origin", "origins", multiple=True, metavar="URL", help="Let this site's pages call."
)
@with_ask
@with_engine
@click.option("--access-log", is_flag=True, help="Print a line for each request.")
def serve(
    terminal: Terminal,
    *,
    host: str,
    port: int,
    hosts: Sequence[str],
    origins: Sequence[str],
    access_log: bool,
) -> None:
    """Serve the catalog and its runs over HTTP, MCP and A2A."""
    if not all(map(find_spec, _EXTRA_MODULES)):
        raise OperationError("Serving needs the 'server' extra.", fix=install_advice("server"))
    import uvicorn

    from callboard_server.app import create_app
    from callboard_server.auth.middleware import is_loopback

    board = _non_interactive_board(terminal)
    with closing(TokenStore(board.environment)) as store:
        has_tokens = store.exist()
    if not has_tokens and not is_loopback(host):
        fix = "Make one first: callboard tokens create NAME --role read|run|manage"
        raise ValidationError(f"Listening on {host or 'every address'} needs a token.", fix=fix)
    app = create_app(board, hosts=[host, *hosts], origins=origins, require_token=has_tokens or None)
    terminal.tell_errors()  # Now with those of the plugins' routes.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=access_log,
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_not_cancellation)
    if access_log:
        logging.getLogger("uvicorn.access").setLevel(logging.INFO)
        logging.getLogger("uvicorn.access").addFilter(_mask_secrets)
    server = uvicorn.Server(config)
    stopping = interruptible(
        lambda _: setattr(server, "should_exit", True), lambda: _STOPPED, 2 * _GRACE_SECONDS
    )
    with _listen(host, port) as listener, stopping:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        access = "token needed" if has_tokens else "this machine only, no token needed"
        terminal.say(f"Serving {len(board.agents())} agents on {url} ({access})")
        terminal.say(f"  Web   {url}/")
        terminal.say(f"  HTTP  {url}/api/agents, described by /openapi.json")
        terminal.say(f"  MCP   {url}/mcp")
        terminal.say(f"  A2A   {url}/.well-known/agent-card.json")
        _run(server.serve([listener]))


@click.command()
@with_terminal(None)
@with_engine
@with_metadata
@click.option(
    "--wait-seconds",
    type=click.IntRange(1),
    metavar="N",
    help="How long a tool waits for its run before it answers (600).",
)
def mcp(terminal: Terminal, wait_seconds: int | None) -> None:
    """Serve the catalog to an MCP client over stdio.

    AGENT_VISIBILITY_CONTEXT (external by default) and AGENT_TAGS say which agents it lists.
    """
    from callboard_server.facade.board import BoardFacade
    from callboard_server.mcp import stdio

    board = _non_interactive_board(terminal)
    options = Options.read(board.environment)
    options = replace(options, wait_seconds=wait_seconds or options.wait_seconds)
    # The SDK takes the real stream for itself, and sends what others print to stderr.
    with redirect_stdout(terminal.stdout):
        _run(stdio.serve(BoardFacade(board, options)))


@click.group()
def tokens() -> None:
    """Create, list and revoke the tokens of this project's server."""


@tokens.command()
@with_terminal(None)
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(ROLES, case_sensitive=False),
    default="read",
    show_default=True,
    help="read lists, run also starts and steers runs, manage also edits agents.",
)
@click.option(
    "--context",
    type=click.Choice(["external", "internal"], case_sensitive=False),
    help="Bind it to the agents that this audience sees.",
)
@click.option("--tag", "tags", multiple=True, help="Bind it to agents with this tag. Repeatable.")
def create(
    terminal: Terminal, name: str, role: Role, context: str | None, tags: Sequence[str]
) -> None:
    """Create a token, and print it."""
    with closing(TokenStore(terminal.board.environment)) as store:
        secret = store.create(name, role, AgentFilter.of(context, tags))
    if terminal.format == "json":
        terminal.show(Report("token", {"name": name, "token": secret}))
    else:
        click.echo(secret, terminal.stdout)
    terminal.say("It is shown only now. Every request to this project's server needs a token.")


@tokens.command("list")
@with_terminal(None)
def list_(terminal: Terminal) -> None:
    """List the tokens, without their secrets."""
    with closing(TokenStore(terminal.board.environment)) as store:
        found = store.list()
    if terminal.format != "text":
        terminal.show(Report("tokens", {"tokens": [each.to_json() for each in found]}))
        return
    width = max((len(each.name) for each in found), default=0)
    for each in found:
        day = datetime.fromtimestamp(each.created, UTC).date()
        binding = [each.binding.context, *(f"tag {tag}" for tag in each.binding.tags)]
        sees = ", ".join(filter(None, binding)) or "every agent"
        click.echo(printable(f"{each.name:{width}}  {each.role:6}  {day}  {sees}"), terminal.stdout)
    if not found:
        terminal.say("No tokens. 'callboard tokens create NAME' makes one.")


@tokens.command()
@with_terminal(None)
@click.argument("name")
def revoke(terminal: Terminal, name: str) -> None:
    """Revoke a token. A running server refuses it from the next request."""
    with closing(TokenStore(terminal.board.environment)) as store:
        store.revoke(name)


def _non_interactive_board(terminal: Terminal) -> Callboard:
    """Return a board that never prompts, so that no request gains rights from the terminal."""
    terminal.options["ask"] = None
    logging.basicConfig(format="%(message)s")
    logging.getLogger("callboard.server").setLevel(logging.INFO)
    terminal.tell_errors()
    return terminal.board


def _run(serving: Coroutine[Any, Any, None]) -> None:
    """Run a coroutine like `asyncio.run`, but survive a `sys.exit` in an agent's task."""
    import asyncio

    with asyncio.Runner() as runner:
        task = runner.get_loop().create_task(serving)
        while not task.done():
            with suppress(SystemExit):  # It only stops the loop; the agent gets it too.
                runner.get_loop().run_until_complete(task)
        task.result()


def _mask_secrets(record: logging.LogRecord) -> bool:
    record.args = mask_secrets(record.args)
    return True


def _is_not_cancellation(record: logging.LogRecord) -> bool:
    """Filter out the tracebacks of requests that were cancelled at shutdown."""
    from asyncio import CancelledError

    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0]
        fix = "Choose another --port or --host."
        raise OperationError(f"Cannot listen on {host}:{port}: {reason}.", fix=fix) from error
    # Connections inherit it. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
