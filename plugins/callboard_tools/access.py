"""The service `tool-access`: an agent's restrictions as data, for plugins that translate them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from callboard import Agent, Dialect, Environment
from callboard_contracts.tool_access import McpTool, Patterns, ToolAccess
from callboard_support.tool_names import resolve_tool_name
from callboard_tools.known_tools import BUILT_IN
from callboard_tools.mcp.config import ServerConfig, servers_of
from callboard_tools.mcp.placeholders import as_variable
from callboard_tools.options import Options
from callboard_tools.restrictions.rules import Rule, Rules

_MCP_TOOL = re.compile(
    r"mcp__([\w-]+?)(?:__([\w*-]+))?|mcp_([^\W_][a-zA-Z\d-]*)_([\w*-]+)|([\w-]+)/([\w*-]+)|([\w-]+)_(\*)"
)
# VS Code writes its own tools as it does a server's.
_TOOL_SETS = (
    "agent",
    "browser",
    "edit",
    "execute",
    "read",
    "runCommands",
    "runTasks",
    "search",
    "vscode",
    "web",
)


class AccessService:
    """Implements `ToolAccessService` with the rules that bind a run."""

    def __init__(self, environment: Environment) -> None:
        self._project = environment.project
        self._denied = Options.read(environment).deny

    def of(self, agent: Agent) -> ToolAccess:
        """Return what an agent may use."""
        rules = Rules(agent.replace(denied_tools=(*agent.denied_tools, *self._denied)), BUILT_IN)
        servers = {each.name: each for each in servers_of(agent, self._project)}
        is_open = any(rule.text == "*" for rule in rules.allowed)
        named = {r: _mcp_tool(r, servers) for r in rules.allowed if not r.tools}
        # A glob such as `*_*` denies built-in tools, and others besides.
        denied = {r: _denied(r, servers) for r in rules.denied if not r.tools or "*" in r.name}
        denied_tools = [*filter(None, denied.values())]
        denied_tools += [McpTool(s.name, t) for s in servers.values() for t in s.denied_tools]
        others = [rule.text for rule, tool in denied.items() if not tool]
        # A server that offers only some tools cannot be told as a denial.
        others += [f"the other tools of {s.name}" for s in servers.values() if "*" not in s.tools]

        def is_untouched(each: McpTool) -> bool:
            if "*" not in each.tool:
                return rules.allows_mcp_tool(*each) and McpTool(*each) not in denied_tools
            return all(denied.values()) and all(d.server != each.server for d in denied_tools)

        wanted = [tool for rule, tool in named.items() if tool and not rule.pattern]
        wanted += [McpTool(name, "*") for name in servers if is_open]
        offered = [] if agent.read_only else [t for each in wanted for t in _offered(each, servers)]
        kept = [*dict.fromkeys(filter(is_untouched, offered))]
        kept_servers = {each.server for each in kept}
        return ToolAccess(
            built_in=dict(_built_in(agent, rules)),
            is_open=is_open,
            mcp_tools=kept,
            denied_mcp_tools=denied_tools,
            other_tools=[r.text for r, t in named.items() if not t or t.server not in kept_servers],
            denied_other_tools=others,
            servers={name: _portable(each) for name, each in servers.items()},
        )

    def meaning(self, name: str) -> Sequence[str]:
        """Return the built-in tools that a name in a tool list would allow."""
        return resolve_tool_name(name, Dialect(), BUILT_IN, denies=False)


def _built_in(agent: Agent, rules: Rules) -> Iterator[tuple[str, Patterns]]:
    for tool in rules.usable:
        if agent.read_only and tool.right in ("write", "exec"):
            continue
        own = rules.filter_for(tool)
        allowed = own.allowed
        if tool.name == "delegate" and (allowed is not None or agent.delegates is not None):
            # `Agent(a, b)` is one pattern with two names.
            listed = [name.strip() for each in allowed or ["*"] for name in each.split(",")]
            short = [*listed, *(name.rpartition(":")[2] for name in listed)]
            names = listed if agent.delegates is None else agent.delegates
            allowed = [n for n in names if any(fnmatchcase(n.rpartition(":")[2], s) for s in short)]
        if allowed is None or allowed:
            yield tool.name, Patterns(allowed, own.denied)


def _mcp_tool(rule: Rule, servers: Collection[str]) -> McpTool | None:
    """Split a name in any format's spelling. The agent's own servers settle where to split."""
    for server in sorted(servers, key=len, reverse=True):
        own = rf"(?:mcp__?)?{re.escape(server)}(?:(?:__|_|/)([\w*-]+))?"
        if found := re.fullmatch(own, rule.name):
            return McpTool(server, found[1] or "*")
    if found := _MCP_TOOL.fullmatch(rule.name):
        server, tool, *_ = *filter(None, found.groups()), "*"
        return None if server in _TOOL_SETS else McpTool(server, tool)
    return None


def _denied(rule: Rule, servers: Collection[str]) -> McpTool | None:
    """Split a denial, unless it may reach past one server, as `mcp__*` and `delete_*` do."""
    tool = _mcp_tool(rule, servers)
    is_wider = tool and tool.server not in servers and rule.name == f"{tool.server}_*"
    return None if is_wider else tool


def _offered(wanted: McpTool, servers: dict[str, ServerConfig]) -> list[McpTool]:
    server = servers.get(wanted.server)
    if server is None or ("*" in wanted.tool and "*" in server.tools):
        return [wanted]
    names = server.tools if "*" in wanted.tool else [wanted.tool]
    return [
        McpTool(server.name, n) for n in names if fnmatchcase(n, wanted.tool) and server.offers(n)
    ]


def _portable(server: ServerConfig) -> dict[str, Any]:
    filled = vars(replace(server, tools=(), denied_tools=(), name="").filled(as_variable))
    return {key: value for key, value in filled.items() if value and server.defined}
