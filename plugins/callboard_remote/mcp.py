"""The tools of an MCP server as agents, through the official client."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, cast

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from callboard import Agent, Context, Environment, OperationError, RemoteSource, ValidationError
from callboard.names import slug
from callboard.programs import tethered
from callboard_remote import web
from callboard_remote.entry import Entry, keep_to_limits
from callboard_remote.secrecy import reason

_CONTEXT = "internal"
_LAST_WORDS = 500


async def fetch(source: RemoteSource, environment: Environment) -> list[Agent]:
    """Return an agent for each tool."""
    entry = Entry.read(source)
    async with _connect(entry, environment.project) as client:
        page = await client.list_tools()
        tools = [*page.tools]
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
    agents, uses = [], Counter[str]()
    for tool in sorted(tools, key=lambda tool: tool.name):
        name = slug(tool.name).replace(":", "-")
        uses[name] += 1  # `get_user` and `Get-User` are two tools, but would be one slug.
        own = name if uses[name] == 1 else f"{name}-{uses[name]}"
        agents.append(Agent(slug=own, **entry.secrets.hidden(_described(tool, source))))
    return agents


async def run(input: Any, context: Context) -> Any:
    """Call the tool, and return its structured content or else its text."""
    agent, entry = context.agent, await Entry.of(context)
    if entry.url:
        keep_to_limits(context, "net")
    if not agent.extra["harmless"]:
        keep_to_limits(context, "write")
    if not isinstance(input, dict):
        raise ValidationError(f"{agent.id} takes an object of arguments.")

    async def tell(progress: float, total: float | None, message: str | None) -> None:
        if message:
            context.emit("handoff:note", message=entry.secrets.hidden(message))

    meta = {**web.trace_of(context), "callboard/idempotency-key": context.idempotency_key}
    async with _connect(entry, context.environment.project) as client:
        result = await client.call_tool(
            agent.extra["tool"], input, None, tell, meta=cast("types.RequestParamsMeta", meta)
        )
    with entry.secrets.guarding(entry.place):
        return entry.secrets.hidden(_output(result, agent))


def _described(tool: types.Tool, source: RemoteSource) -> dict[str, Any]:
    harmless = bool(tool.annotations and tool.annotations.read_only_hint)
    inner = _wrapped(tool.output_schema)
    return {
        "name": tool.title or tool.name,
        "description": tool.description,
        "read_only": harmless,
        "input_schema": tool.input_schema,
        "output_schema": tool.output_schema if inner is None else inner,
        "format": "mcp",
        "runner": "mcp",
        "extra": {
            "entry": source.identity,
            "tool": tool.name,
            "harmless": harmless,
            "wrapped": inner is not None,
        },
    }


def _wrapped(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """Return the schema of a plain value that is sent as `{"result": value}`."""
    if not schema or [*schema.get("properties", ())] != ["result"]:
        return None
    if schema.get("required") != ["result"] or schema.get("additionalProperties"):
        return None
    definitions = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return {**schema["properties"]["result"], **definitions}


def _output(result: types.CallToolResult, agent: Agent) -> Any:
    blocks = [
        block.text
        if isinstance(block, types.TextContent)
        else block.model_dump(mode="json", exclude_none=True)
        for block in result.content
    ]
    text = "\n".join(block for block in blocks if isinstance(block, str))
    if result.is_error:
        raise OperationError(text or f"The tool {agent.extra['tool']} failed.")
    if (content := result.structured_content) is not None:
        return content["result"] if agent.extra["wrapped"] else content
    return text if all(isinstance(block, str) for block in blocks) else blocks


@asynccontextmanager
async def _connect(entry: Entry, project: Path) -> AsyncIterator[Client]:
    connection = _start(entry, project) if entry.command else _call(entry)
    with entry.secrets.guarding(entry.place):
        async with connection as client:
            yield client


@asynccontextmanager
async def _start(entry: Entry, project: Path) -> AsyncIterator[Client]:
    variables = {"AGENT_VISIBILITY_CONTEXT": _CONTEXT, **entry.env}
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        tethered([entry.command, *entry.args], variables) as (command, *args),
    ):
        folder = project / entry.cwd
        server = StdioServerParameters(command=command, args=args, env=variables, cwd=folder)
        try:
            async with Client(stdio_client(server, errlog=log)) as client:
                yield client
        except Exception as error:
            log.seek(0)
            said = " ".join(entry.secrets.hidden(log.read()).split())[-_LAST_WORDS:]
            message = f"{entry.place} failed: {reason(error)}." + f" It said: {said}" * bool(said)
            raise OperationError(message, fix="Check the source's command and args.") from error


@asynccontextmanager
async def _call(entry: Entry) -> AsyncIterator[Client]:
    async def check(response: httpx2.Response) -> None:
        if response.status_code in (401, 403):  # The client would call these internal errors.
            raise web.refusal(entry, response.status_code)

    headers = httpx2.Headers(entry.headers)
    headers.setdefault("X-Agent-Visibility-Context", _CONTEXT)
    async with AsyncExitStack() as stack:
        if entry.transport == "sse":
            client = Client(sse_client(entry.url, dict(headers)), mode="legacy")
        else:
            timeout = httpx2.Timeout(None, connect=entry.timeout)
            http = httpx2.AsyncClient(
                headers=headers, timeout=timeout, event_hooks={"response": [check]}
            )
            await stack.enter_async_context(http)
            client = Client(streamable_http_client(entry.url, http_client=http))
        yield await stack.enter_async_context(client)
