"""The lint rule `unknown-tool`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from callboard import Agent, Catalog, Diagnostic, Dialect, Environment
from callboard_support.findings import note, own_agents, whole_word
from callboard_support.tool_names import SPELLINGS, normalize
from callboard_support.typos import intended_word
from callboard_tools.known_tools import known_tools
from callboard_tools.restrictions.rules import Rule, Rules

# Real tools of the coding assistants, for which Callboard has no counterpart.
_ELSEWHERE = """
    Artifact AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode EnterWorktree
    ExitPlanMode ExitWorktree KillBash KillShell ListMcpResources ListMcpResourcesTool LSP Monitor
    NotebookEdit PushNotification ReadMcpResource ReadMcpResourceTool RemoteTrigger ScheduleWakeup
    SendMessage Skill SlashCommand TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate
    TeamCreate TeamDelete TodoRead TodoWrite ToolSearch Workflow
    activePullRequest browser changes editNotebook extensions getTaskOutput getTerminalOutput
    githubRepo new openSimpleBrowser problems runNotebooks runTask runTasks runTest runTests
    searchResults terminalLastCommand terminalSelection testFailure think todo todos vscode
    vscodeAPI activate_skill ask_user get_internal_docs write_todos
    codesearch doom_loop external_directory question
"""
# In these formats an MCP server's tool has a prefix, so any other name must be a known one.
# In the rest, extensions, servers and code add tools under names of their own.
_CLOSED_FORMATS = ("claude", "gemini", "python")
_OF_A_SERVER = re.compile(r"^mcp_|^@|__|[/*?]", re.IGNORECASE)
_SERVER_SPELLING = "A tool of an MCP server is written mcp__SERVER__TOOL."


def unknown_tool(environment: Environment, catalog: Catalog) -> Iterator[Diagnostic]:
    """Find tools that an agent lists or an overlay denies, and that are misspelt or unknown."""
    tools = known_tools(environment)
    known = {normalize(name): name for name in (*tools, *_ELSEWHERE.split(), *SPELLINGS)}
    intended = cache(lambda name: known.get(intended_word(normalize(name), known) or ""))
    repaired = "".join(each.message for each in catalog.diagnostics if each.code == "repaired")
    for overlay in environment.settings.overlays:
        for text in overlay.denied_tools:
            rule = Rule.parse(text, Dialect(), tools, denies=True)
            is_known = rule.tools or normalize(rule.name) in known or f"'{rule.name}'" in repaired
            if not is_known and not _OF_A_SERVER.search(rule.name):
                meant = intended(rule.name)
                message = f"'{rule.name}' is no known tool, so the overlay may deny nothing."
                fix = f"Did you mean {meant}?" if meant else _SERVER_SPELLING
                yield overlay.origin.warning("unknown-tool", message, fix)
    for agent in own_agents(catalog):
        for rule in Rules(agent, tools).allowed if agent.tools else ():
            if rule.tools or normalize(rule.name) in known or _names_a_server(agent, rule):
                continue
            if meant := intended(rule.name):
                fix = f"Did you mean {meant}?"
            elif _is_closed(agent) and not _OF_A_SERVER.search(rule.name):
                fix = f"Remove it. {_SERVER_SPELLING}"
            else:
                continue
            message = f"{agent.id} lists '{rule.name}', which is no known tool."
            yield note(agent, "unknown-tool", message, fix, at=whole_word(rule.name))


def _names_a_server(agent: Agent, rule: Rule) -> bool:
    return any(rule.matches_mcp_tool(server, "*") for server in agent.mcp_servers)


def _is_closed(agent: Agent) -> bool:
    return agent.format in _CLOSED_FORMATS and not agent.mcp_servers
