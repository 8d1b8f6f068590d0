import json

import pytest

from callboard import Agent, Context, agent
from callboard.testing import ToolCall


@agent
def scribe(text: str, context: Context) -> str:
    """Write a text to a file."""
    context.path("out.txt", write=True).write_text(text)
    return "written"


async def test_delegation_is_recorded_as_a_handoff(session, project):
    board = session(scribe, allow=["write"]).board
    calls = [("delegate", {"agent": "Scribe", "task": "hello"})]
    run = await board.runs.run_agent("worker", {"calls": calls})
    assert run.output["said"] == ["written"]
    (handoff,) = run.to_json()["steps"][0]["handoffs"]
    assert (handoff["from"], handoff["agent"]) == ("local:worker", "local:scribe")
    assert (project / "out.txt").read_text() == "hello"


@pytest.mark.parametrize(
    "limits",
    [
        {"tools": ["Read", "Agent"]},
        {"denied_tools": ["Write", "Edit"]},
        {"read_only": True},
        {"tools": ["Write(docs/**)", "Agent"]},
    ],
)
async def test_an_agent_cannot_write_through_another(session, project, limits):
    tools = session(scribe, allow=["write"], ask=lambda question: True, **limits)
    assert "may not write" in await tools.call("delegate", agent="scribe", task="hello")
    assert not (project / "out.txt").exists()


async def test_a_delegate_is_offered_only_what_its_caller_has(session, player):
    tools = session(player("helper"), allow=["write", "exec", "net"], tools=["Read", "Task"])
    offered = json.loads(await tools.call("delegate", agent="helper", task="look"))["tools"]
    assert "search_files" in offered
    assert not {"write_file", "run_command", "fetch_url"} & {*offered}


async def test_a_callers_patterns_bind_a_prompt_agent(scripted_model, session, project):
    scripted_model.reply(
        ToolCall("write_file", {"path": "a.env", "content": ""}),
        ToolCall("write_file", {"path": "a.txt", "content": ""}),
        "done",
    )
    coder = Agent(name="coder", instructions="Write.")
    tools = session(coder, allow=["write"], denied_tools=["edit(*.env)"])
    assert await tools.call("delegate", agent="coder", task="write") == "done"
    assert "local:worker denies '*.env'" in scripted_model.requests[1].tool_results[0]
    assert [file.name for file in project.glob("a.*")] == ["a.txt"]


@pytest.mark.parametrize(
    ("limits", "helper"),
    [
        ({}, {"tags": ["external"]}),
        ({}, {"status": "inactive"}),
        ({"delegates": ["scr*"]}, {}),
        ({"tools": ["Agent(scribe, other)"]}, {}),
        ({"denied_tools": ["task(help*)"]}, {}),
    ],
)
async def test_an_agent_out_of_sight_is_neither_named_nor_run(session, player, limits, helper):
    tools = session(scribe, player("helper", **helper), **limits)
    result = await tools.play(("delegate", {"agent": "helper", "task": "x"}))
    assert result["said"][0].startswith("NOT_FOUND")
    assert "local:scribe" in result["tools"]["delegate"]
    assert "local:helper" not in result["tools"]["delegate"]


async def test_the_agents_of_a_claude_plugin_name_each_other(session):
    tools = session(scribe, allow=["write"], tools=["Write", "Agent(my-plugin:scribe)"])
    assert await tools.call("delegate", agent="scribe", task="hello") == "written"


@pytest.mark.parametrize(("format", "offered"), [("adk", {"delegate"}), ("claude", set())])
async def test_some_formats_delegate_without_listing_a_tool(session, format, offered):
    assert await session(scribe, format=format, tools=[], delegates=["scribe"]).offered() == offered


@pytest.mark.parametrize(
    ("own", "searches"), [(None, True), (["google_search"], True), ([], False)]
)
async def test_a_coordinator_hands_on_what_its_own_list_leaves_it(session, player, own, searches):
    finder = player("finder", tools=["google_search"])
    tools = session(finder, allow=["net"], format="adk", tools=own)
    offered = json.loads(await tools.call("delegate", agent="finder", task="look"))["tools"]
    assert ("search_web" in offered) == searches
    assert ("no more rights than local:worker" in str(tools.notes)) != searches


async def test_with_nobody_to_delegate_to_there_is_no_tool(session):
    assert "delegate" not in await session(scribe, delegates=[]).offered()


async def test_a_thousand_agents_are_described_briefly_and_all_in_reach(session, player):
    crowd = [player(f"agent-{n}", description=f"Handles case {n}. " * 40) for n in range(1000)]
    tools = session(*crowd, player("zoologist", description="Identifies penguins and walruses."))
    result = await tools.play(
        ("delegate", {"agent": "agent-999", "task": "x"}),
        ("delegate", {"task": "identify these penguins"}),
    )
    assert len(result["tools"]["delegate"]) < 2500
    assert "said" in json.loads(result["said"][0])
    assert result["said"][1].startswith("local:zoologist answered:")
