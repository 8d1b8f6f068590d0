"""Starts an agent's MCP servers, and offers it the tools that its restrictions allow."""

from __future__ import annotations

import json
import re
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from callboard import Tool
from callboard_tools.mcp.config import ServerConfig, servers_of
from callboard_tools.mcp.trust import requirement
from callboard_tools.restrictions.rules import Rule
from callboard_tools.session import ToolSession

if TYPE_CHECKING:
    from callboard_tools.mcp.connection import Connection

_MAX_TOOL_NAME_CHARS = 64  # The strictest model provider's limit.


class Servers(AsyncExitStack):
    """The MCP servers of one running agent. They stop when this context manager exits."""

    def __init__(self, session: ToolSession) -> None:
        super().__init__()
        self._session = session
        self._context = session.context
        self._listed_tools: list[tuple[str, str]] = []
        tools, allows = session.rules.tools.values(), session.rules.allows
        self._used_names = {tool.name for tool in tools if tool.default or allows(tool)}

    async def tools(self) -> list[Tool]:
        """Start the servers concurrently, once all are trusted, and return their tools."""
        agent, project = self._context.agent, self._context.environment.project
        wanted = [server for server in servers_of(agent, project) if self._should_start(server)]
        for server in wanted if agent.tier == "project" else ():
            await self._context.trust(requirement(server, agent, project))
        connections = [(server, self._connect(server)) for server in wanted]
        return [tool for each in connections for tool in await self._allowed_tools(*each)]

    def supply(self, rule: Rule) -> bool:
        """Return whether a server has a tool that the rule names."""
        return not rule.pattern and any(rule.matches_mcp_tool(*each) for each in self._listed_tools)

    def _should_start(self, server: ServerConfig) -> bool:
        rules = self._session.rules
        if not server.defined:
            why = "it is named, but not defined"
        elif rules.denies_server(server.name):
            return False
        elif not rules.may_name(server.name):
            why = f"its tools leave it out. Add '{server.name}/*' to them"
        elif not server.command and "net" not in self._context.grant.ceiling:
            why = "its caller may not go online"
        else:
            return True
        self._session.note(
            f"{self._context.agent.id} runs without the MCP server '{server.name}': {why}."
        )
        return False

    def _connect(self, server: ServerConfig) -> Connection:
        # Imported here so that an agent without servers does not load the MCP client.
        from callboard_tools.mcp.connection import Connection

        if server.command and self._context.grant.sandbox:
            self._session.note(f"The MCP server '{server.name}' runs outside the sandbox.")
        connection = Connection(server, self._context, self._session.options.mcp_timeout)
        self.push_async_callback(connection.close)
        return connection

    async def _allowed_tools(self, server: ServerConfig, connection: Connection) -> list[Tool]:
        rules, offered, withheld = self._session.rules, [], []
        # What a tool does cannot be verified, so the server's read-only hint decides.
        may_write = "write" in self._context.grant.ceiling
        for tool in await connection.tools():
            self._listed_tools.append((server.name, tool.name))
            if not (server.offers(tool.name) and rules.allows_mcp_tool(server.name, tool.name)):
                continue
            read_only = bool(tool.annotations and tool.annotations.read_only_hint)
            if may_write or read_only:
                name = self._unique_name(server.name, tool.name)
                rights = ["write"] * (not read_only) + ["net"] * (not server.command)
                call = partial(
                    self._call, connection, f"{server.name}/{tool.name}", tool.name, rights
                )
                offered.append(Tool(name, tool.description or "", tool.input_schema, call))
            else:
                withheld.append(tool.name)
        if withheld:
            self._session.note(
                f"{self._context.agent.id} may not write, so it runs without the tools that "
                f"'{server.name}' does not mark as read-only: {', '.join(withheld)}."
            )
        return offered

    async def _call(
        self,
        connection: Connection,
        label: str,
        tool: str,
        rights: list[str],
        arguments: dict[str, Any],
    ) -> str:
        """Call a tool. It needs no `--allow`, but it waits if `--ask` names one of its rights."""
        context = self._context
        if right := next((each for each in rights if each in context.grant.ask), None):
            given = json.dumps(arguments, ensure_ascii=False)
            await context.permit(right, f"{context.agent.id} wants to call {label} with {given}.")
        return await connection.call(tool, arguments)

    def _unique_name(self, prefix: str, tool: str) -> str:
        options = (tool, f"{prefix}_{tool}", f"mcp{len(self._used_names)}_{tool}")
        names = (re.sub(r"[^A-Za-z0-9_-]", "_", each)[:_MAX_TOOL_NAME_CHARS] for each in options)
        name = next(each for each in names if each not in self._used_names)
        self._used_names.add(name)
        return name
