"""The rights of an agent that a model runs: those of the tools that it would be offered.

An agent's delegates get no more than the rights of its own tools, so they add none. The exception
is a coordinator with no tools of its own: see `Rules.for_delegates`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from callboard import Agent, Environment
from callboard_tools.known_tools import BUILT_IN, has_other_tools, known_tools
from callboard_tools.restrictions.rules import Rules


def of_model_agent(agent: Agent, environment: Environment) -> set[str]:
    """Return the rights that the agent's tools and MCP servers use."""
    tools = None if agent.tools is None else tuple(agent.tools)
    rules = _built_in_rules(tools, tuple(agent.denied_tools), agent.dialect)
    if has_other_tools(environment) and _plugins_may_add(rules):
        rules = Rules(agent, known_tools(environment))
    rights: set[str] = {tool.right for tool in rules.for_delegates.usable if tool.right}
    return rights.union(_of_servers(agent, rules, environment)) if agent.mcp_servers else rights


@lru_cache(maxsize=2048)
def _built_in_rules(
    tools: tuple[str, ...] | None, denied: tuple[str, ...], dialect: str | None
) -> Rules:
    return Rules(Agent(name="any", tools=tools, denied_tools=denied, dialect=dialect), BUILT_IN)


def _plugins_may_add(rules: Rules) -> bool:
    """Say whether a right is lacking, and a name or a glob could mean a plugin's tool."""
    lacking = {"read", "write", "exec", "net"} - {tool.right for tool in rules.usable}
    return bool(lacking) and any(not r.tools or {*"*?["} & {*r.name} for r in rules.allowed)


def _of_servers(agent: Agent, rules: Rules, environment: Environment) -> Iterator[str]:
    from callboard import CallboardError
    from callboard_tools.mcp.config import servers_of

    try:
        servers = servers_of(agent, environment.project)
    except CallboardError:  # Once `.mcp.json` is mended, they could be of any kind.
        yield from ("write", "exec", "net")
        return
    for server in servers:
        if server.defined and not rules.denies_server(server.name) and rules.may_name(server.name):
            # Only a running server can say that its tools are read-only.
            yield from ("write", "exec" if server.command else "net")
