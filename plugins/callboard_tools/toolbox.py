"""The service `tools`: gives an agent its tools, and reports those that it cannot have."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from typing_extensions import override

from callboard import Context, Environment, Tool, Toolbox
from callboard_tools.builtin.delegation import Delegation, delegate
from callboard_tools.known_tools import KnownTool
from callboard_tools.mcp.servers import Servers
from callboard_tools.session import ToolSession


class ToolService(Toolbox):
    """Gives an agent the tools that its restrictions, the grant and its callers all allow."""

    def __init__(self, environment: Environment) -> None:
        """Keep nothing: each agent's context has the environment."""

    @override
    @asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[Sequence[Tool]]:
        session = ToolSession(context)
        async with Servers(session) as servers:
            tools = [*_plugin_tools(session), *await servers.tools()]
            _report_missing_tools(session, servers)
            yield [_in_session(session, tool) for tool in tools]


def _plugin_tools(session: ToolSession) -> Iterator[Tool]:
    for each in session.rules.usable:
        if not _has_right(session, each) or session.restricting_caller(each):
            continue
        definition = session.definitions[each.name]
        tool = definition.bind(session.context)
        if definition.function is not delegate:
            yield tool
        elif (delegation := Delegation(session)).agents:
            yield replace(tool, description=f"{tool.description}\n{delegation.describe_agents()}")


def _in_session(session: ToolSession, tool: Tool) -> Tool:
    """Have a tool run under the session's restrictions, and cut its output."""

    async def call(arguments: dict[str, Any]) -> str:
        with session.activated():
            return session.truncate(await tool.call(arguments))

    return replace(tool, call=call)


def _has_right(session: ToolSession, tool: KnownTool) -> bool:
    """Return whether the run has the tool's right, or could ask the user for it."""
    grant = session.context.grant
    rights = grant.ceiling if session.context.environment.ask else grant.rights | grant.ask
    return tool.right is None or tool.right in rights


def _report_missing_tools(session: ToolSession, servers: Servers) -> None:
    agent, rules, grant = session.context.agent, session.rules, session.context.grant
    if unknown := [r.text for r in rules.allowed if not r.tools and not servers.supply(r)]:
        session.note(f"{agent.id} runs without tools that Callboard lacks: {', '.join(unknown)}.")
    for rule in rules.denied:
        if rule.text in session.options.deny and rule.pattern and not rule.tools:
            session.note(f"'{rule.text}' under [tools] deny names no tool that takes a pattern.")
    withheld = []
    for tool in filter(rules.declares, rules.tools.values()):
        without = f"{agent.id} runs without {tool.name}"
        if rules.has_unenforceable_pattern(tool):
            session.note(f"{without}, which cannot be held to a pattern.")
        elif not rules.allows(tool):
            continue
        elif caller := session.restricting_caller(tool):
            session.note(f"{without}, which cannot be held to the patterns of {caller}.")
        elif not _has_right(session, tool):
            withheld.append(tool)
    if withheld:
        rights = dict.fromkeys(t.right for t in withheld if t.right and t.right in grant.ceiling)
        why = f"Give --allow {','.join(rights)}." if rights else _explain(session.context, withheld)
        session.note(f"{agent.id} runs without {', '.join(t.name for t in withheld)}. {why}")


def _explain(context: Context, withheld: Sequence[KnownTool]) -> str:
    """Explain whose restrictions rule out tools that no `--allow` would bring back."""
    if context.agent.read_only and all(tool.right in ("write", "exec") for tool in withheld):
        return "It is read-only."
    return f"It has no more rights than {context.chain[-1]}, whose tools must include them too."
