"""An agent's `rights` are those of the tools that it is really offered."""

import json
import random

import pytest

from callboard import Agent, RightsRule, ToolDefinition, hookimpl, tool
from callboard_support.tool_names import SPELLINGS
from callboard_tools.known_tools import BUILT_IN, KnownTool

EVERY = ("read", "write", "exec", "net")


@tool(right="exec")
def deploy() -> str:
    """Deploy."""


@tool(right="net", default=True)
def weather() -> str:
    """Tell the weather."""


class Kit:
    @hookimpl
    def callboard_tools(self):
        return [deploy, weather]


def definitions(board):
    added = board.environment.collect("callboard_tools", ToolDefinition)
    return {name: each.record for name, each in added.items()}


def test_what_is_known_of_the_built_in_tools_agrees_with_their_definitions(make_board):
    assert [*BUILT_IN.values()] == [*map(KnownTool.of, definitions(make_board()).values())]


@pytest.mark.parametrize("plugins", [[], [Kit()]], ids=["built-in", "with a plugin's"])
async def test_rights_agree_with_the_toolbox(make_board, player, plugins):
    names = [*SPELLINGS, *BUILT_IN, "*", "re*", "Bash(git *)", "Read(**/.env)", "deploy", "weather"]
    pick = random.Random(18)
    limits = [{"tools": [name]} for name in names] + [{"tools": []}, {}]
    limits += [
        {
            "tools": pick.choice([None, pick.sample(names, 5)]),
            "denied_tools": pick.sample(names, 4),
            "read_only": pick.random() < 0.3,
        }
        for _ in range(40)
    ]
    board = make_board(allow=EVERY, plugins=plugins, engine="memory")
    tools = definitions(board)

    for number, each in enumerate(limits):
        listed = board.register(Agent(name=f"listed-{number}", **each))
        offered = await board.handoff(board.register(player(f"run-{number}", **each)))

        assert {*listed.rights} == {tools[name].right for name in offered["tools"]} - {None}, each


COMMAND, URL = {"s": {"command": "serve"}}, {"s": {"url": "http://127.0.0.1:1/mcp"}}


@pytest.mark.parametrize(
    ("fields", "rights"),
    [
        ({}, "read write exec net"),
        ({"read_only": True}, "read net"),
        ({"tools": ["Agent"]}, ""),
        ({"tools": ["mcp__s__query"], "mcp_servers": URL}, "write net"),
        ({"tools": ["s/*"], "mcp_servers": COMMAND}, "write exec"),
        ({"tools": ["s/*"], "mcp_servers": URL, "read_only": True}, "net"),
        ({"tools": ["Read"], "mcp_servers": COMMAND}, "read"),
        ({"tools": ["s/*"], "denied_tools": ["mcp__s"], "mcp_servers": URL}, ""),
        ({"tools": ["s/*"], "mcp_servers": {"s": {}}}, ""),
        ({"tools": ["Read"], "runner": "some.module:function"}, "read write exec net"),
        ({"runner": "a2a"}, "net"),
    ],
)
def test_servers_delegation_and_other_runners(make_board, fields, rights):
    assert make_board().register(Agent(name="a", **fields)).rights == tuple(rights.split())


def test_a_named_server_has_the_rights_of_its_definition(write, cli):
    write("agents/a.md", "---\nname: a\ntools: mcp__s\nmcpServers: [s]\n---\nGo.")
    write(".mcp.json", json.dumps({"mcpServers": URL}))

    assert cli("show", "a", "--format", "json").json["rights"] == ["write", "net"]


def test_a_rule_that_fails_is_reported_and_hides_no_right(make_board):
    class Broken:
        @hookimpl
        def callboard_rights_rules(self):
            return [RightsRule("odd", lambda agent, environment: 1 / 0)]

    board = make_board(plugins=[Broken()])

    assert board.register(Agent(name="a", runner="odd")).rights == EVERY
    assert [each.code for each in board.diagnostics] == ["rule-failed"]
