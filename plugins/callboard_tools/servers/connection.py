"""One MCP server while it runs, through the official client."""

from __future__ import annotations

import asyncio
import json
import logging
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from callboard import OperationError, TimedOutError
from callboard.programs import tethered
from callboard_tools.servers.entry import Entry
from callboard_tools.servers.placeholders import CONTEXT, CONTEXT_HEADER, CONTEXT_VARIABLE

_LAST_WORDS = 500

# With no handler at all, Python prints the client's traceback for each stray line of a server.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    """Holds the client in a task of its own, so that a server's failure cannot cancel the agent."""

    def __init__(
        self, entry: Entry, project: Path, seconds: float, redact: Callable[[str], str]
    ) -> None:
        self._name = entry.name
        self._entry = entry
        self._project = project
        self._seconds = seconds
        self._redact = redact
        self._ready: asyncio.Future[tuple[Client, list[types.Tool]]] = asyncio.Future()
        self._leaving = asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    async def tools(self) -> list[types.Tool]:
        """Wait until the server is ready, and return its tools."""
        either: list[asyncio.Future[Any]] = [self._ready, self._task]
        await asyncio.wait(either, timeout=self._seconds, return_when=asyncio.FIRST_COMPLETED)
        if self._ready.done():
            return self._ready.result()[1]
        if not self._task.done():
            raise self._late()
        message = f"The MCP server '{self._name}' cannot be used: {self._task.result()}"
        raise OperationError(self._redact(message), fix="Check its entry in the agent's file.")

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """Call a tool, and return its answer as a text."""
        client, _ = self._ready.result()
        try:
            async with asyncio.timeout(self._seconds):
                result = await client.call_tool(tool, arguments)
        except TimeoutError as error:
            raise self._late() from error
        except (MCPError, RuntimeError, ValueError) as error:
            message = f"The MCP server '{self._name}' failed: {error}"
            raise OperationError(self._redact(message)) from error
        text = "\n".join(map(_text, result.content))
        if result.is_error:
            raise OperationError(self._redact(f"{tool} failed: {text[: 4 * _LAST_WORDS]}"))
        return text or json.dumps(result.structured_content, ensure_ascii=False)

    async def close(self) -> None:
        """Stop the server, and wait until it has gone."""
        self._leaving.set()
        if not self._ready.done():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _hold(self) -> str | None:
        """Keep the connection until it is closed, and return what went wrong."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    client = await stack.enter_async_context(await self._client(stack, log))
                    self._ready.set_result((client, await _list(client)))
                    await self._leaving.wait()
            except Exception as error:  # noqa: BLE001 - someone else's server, on any transport
                log.seek(0)
                said = " ".join(self._redact(log.read()).split())[-_LAST_WORDS:]
                return f"{_reason(error)}." + f" It said: {said}" * bool(said)
        return None

    async def _client(self, stack: AsyncExitStack, log: TextIO) -> Client:
        entry = self._entry
        if entry.command:
            variables, folder = {CONTEXT_VARIABLE: CONTEXT, **entry.env}, self._project / entry.cwd
            command, *args = stack.enter_context(tethered([entry.command, *entry.args], variables))
            server = StdioServerParameters(command=command, args=args, env=variables, cwd=folder)
            return Client(stdio_client(server, errlog=log))
        headers = httpx2.Headers(entry.headers)
        headers.setdefault(CONTEXT_HEADER, CONTEXT)
        if entry.transport == "sse":
            return Client(sse_client(entry.url, dict(headers)), mode="legacy")
        http = httpx2.AsyncClient(headers=headers, timeout=self._seconds)
        await stack.enter_async_context(http)
        return Client(streamable_http_client(entry.url, http_client=http))

    def _late(self) -> TimedOutError:
        message = f"The MCP server '{self._name}' did not answer within {self._seconds:g} s."
        return TimedOutError(message, fix="mcp_timeout under [tools] sets that limit.")


async def _list(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = [*page.tools]
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _text(block: types.ContentBlock) -> str:
    if isinstance(block, types.ResourceLink):
        return str(block.uri)
    content = block.resource if isinstance(block, types.EmbeddedResource) else block
    return getattr(content, "text", f"[The {block.type} is left out: only text is passed on.]")


def _reason(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _reason(error.exceptions[0])
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__
