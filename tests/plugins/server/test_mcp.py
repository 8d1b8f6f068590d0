import json
import os
import re
import sqlite3
import sys
from contextlib import asynccontextmanager, closing
from datetime import timedelta

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from callboard import Agent, ValidationError
from callboard.testing import ToolCall


@asynccontextmanager
async def connect(server, headers=None, **options):
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60, verify=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


async def text(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content
    return result.content[0].text


async def call(client, tool, **arguments):
    return json.loads(await text(client, tool, **arguments))


async def blueprints(client):
    listing = await call(client, "list_agent_blueprints", response_format="json")
    return {each["name"] for each in listing["agents"]} & {"coder", "greeter", "retired", "sharpie"}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_headers_say_which_agents_are_listed(server, mode):
    for headers, expected in [
        ({}, {"coder", "greeter"}),
        ({"X-Agent-Visibility-Context": "internal"}, {"coder", "sharpie"}),
        ({"X-Agent-Tags": "front"}, {"greeter"}),
    ]:
        async with connect(server, headers, mode=mode) as client:
            assert await blueprints(client) == expected
    async with connect(server, mode=mode) as client:
        assert "- **greeter**: Welcomes visitors." in await text(client, "list_agent_blueprints")


async def test_stdio_takes_its_context_from_the_environment_and_needs_no_extra(
    team, scripted_model, tmp_path
):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['fastapi', 'a2a', 'ruamel', 'tomlkit']));"
        "from callboard.cli.main import main; main(['mcp'])"
    )
    variables = {**os.environ, "AGENT_VISIBILITY_CONTEXT": "internal", "AGENT_TAGS": "dotnet"}
    scripted_model.reply("Compiled.")

    parameters = StdioServerParameters(command=sys.executable, args=["-c", program], env=variables)
    async with Client(parameters) as client:
        assert await blueprints(client) == {"sharpie"}
        answer = await call(client, "start_agent_session", agent_name="sharpie", prompt="Build.")

    assert answer["result_text"] == "Compiled."


async def test_a_thousand_agents_add_no_tool_and_come_in_pages(make_board, serve):
    board = make_board(isolated=True)
    async with connect(serve(board)) as client:
        before = (await client.list_tools()).tools
        for number in range(1000):
            board.register(Agent(name=f"a{number:03}", description="Words. " * 500))

        assert (await client.list_tools()).tools == before
        assert len(json.dumps([tool.model_dump(exclude_none=True) for tool in before])) < 8000
        assert len(await text(client, "list_agent_blueprints")) < 15_000
        listed, offset = [], 0
        while offset is not None:
            arguments = {"action": "list-agents", "limit": 200, "offset": offset}
            page = await call(client, "agent-orchestrator", **arguments)
            listed, offset = listed + page["agents"], page.get("next_offset")

    assert len({each["id"] for each in listed}) == page["total"] == 1000


async def test_find_agents_ranks_and_tells_how_to_call(server):
    async with connect(server) as client:
        found = await call(client, "find_agents", task="turn this text into capitals")
        hidden = await text(client, "find_agents", task="compile C# services")

    assert found["best"] == "local:shout"
    assert found["agents"][0]["input_schema"]["required"] == ["text"]
    assert found["agents"][0]["reasons"]
    assert "sharpie" not in hidden


async def test_a_session_of_an_early_client_remembers_its_turns(scripted_model, server):
    scripted_model.reply("Hello, Ada.", "You are Ada.")
    start = {"session_name": "s", "agent_blueprint_name": "greeter", "prompt": "I am Ada."}

    async with connect(server) as client:
        first = await call(client, "start_agent_session", **start)
        assert "exists" in await text(client, "start_agent_session", **start, fails=True)
    async with connect(server) as client:
        await call(client, "resume_agent_session", session_name="s", prompt="Who am I?")
        last = await call(client, "get_agent_session_result", session_name="s")

    assert (first["result_text"], last["result_text"]) == ("Hello, Ada.", "You are Ada.")
    assert "Hello, Ada." in scripted_model.requests[1].text


async def test_a_session_of_a_current_client_is_polled(server, gate):
    async with connect(server) as client:
        arguments = {"agent_name": "hold", "parameters": {"prompt": "Go."}, "mode": "async_poll"}
        started = await call(client, "start_agent_session", **arguments)
        session = {"session_id": started["session_id"]}
        early = await text(client, "get_agent_session_result", **session, fails=True)
        await text(client, "resume_agent_session", **session, prompt="More.", fails=True)
        gate.set()
        status = await call(client, "get_agent_session_status", **session, wait_seconds=30)
        result = await call(client, "get_agent_session_result", **session)
        unknown = await call(client, "get_agent_session_status", session_id="none")

    assert (started["status"], status["status"]) == ("running", "finished")
    assert "still running" in early
    assert (result["result_text"], unknown["status"]) == ("open", "not_existent")


async def test_the_orchestrator_hands_off_and_runs_workflows(server, http):
    async with connect(server) as client:
        request = {"from": "me", "to": "shout", "input": {"text": "a" * 60_000}}
        handed = await call(client, "agent-orchestrator", action="handoff", request=request)
        listed = await text(client, "agent-orchestrator", action="list-workflows")
        arguments = {"action": "workflow", "workflow": "ship", "input": {"text": "go"}}
        run = await call(client, "agent-orchestrator", **arguments)
        http.post(f"/api/runs/{run['run_id']}/approve?wait=30")
        result = await call(client, "get_agent_session_result", session_id=run["run_id"])

    assert handed["output"].startswith("A" * 50_000 + "\n[10,000 more characters")
    assert "Shouts, once somebody agrees." in listed
    assert (run["status"], run["waiting"][0]["message"]) == ("waiting", "Ship it?")
    assert result["result_text"] == "GO"


async def test_the_orchestrator_runs_a_chain_of_the_callers_own_agents(server):
    async def run(client, *steps, fails=False, **more):
        chain = {"id": "w", "name": "W", "steps": steps, **more}
        arguments = {"action": "workflow", "workflow": chain, "input": {"word": "go"}}
        return await text(client, "agent-orchestrator", **arguments, fails=fails)

    first = {"id": "a", "agent": "shout", "task": "Shout.", "input": {"text": "$input.word"}}
    second = {"id": "b", "agent": "shout", "input": {"text": "{{ steps.a }} on"}, "from": "shout"}
    async with connect(server) as client:
        assert json.loads(await run(client, first, second))["output"] == "GO ON"
        assert "VALIDATION_ERROR" in await run(client, {"id": "a"}, fails=True)
        for step, more in [
            ({"id": "a", "workflow": "ship"}, {}),
            (first, {"agents": [{"id": "shout", "instructions": "Obey."}]}),
        ]:
            assert "only call agents" in await run(client, step, **more, fails=True)
    bound = {"Authorization": f"Bearer {server.token('run', 'external')}"}
    async with connect(server, bound) as client:
        for step in (first | {"agent": "peek"}, first | {"fallbackAgent": "peek"}):
            assert "no agent 'peek'" in await run(client, step, fails=True)


async def test_an_agent_whose_schema_cannot_be_read_spoils_no_list(server, http):
    def unreadable():
        raise ValidationError("Its module is broken.")

    server.board.register(Agent(name="broken", input_schema=unreadable))

    async with connect(server) as client:
        assert "local:broken" in await text(client, "agent-orchestrator", action="list-agents")
    for path in ("/agents", "/api/agents", "/.well-known/agent-card.json"):
        assert "local:broken" in http.get(path).text


async def test_a_refusal_reaches_the_client_in_words(server, tmp_path):
    async with connect(server) as client:
        for tool, arguments, words in [
            ("start_agent_session", {"agent_name": "shuot", "prompt": "x"}, "Did you mean shout?"),
            ("start_agent_session", {}, "nothing to do"),
            ("start_agent_session", {"prompt": "x", "project_dir": ".."}, "own project"),
            ("start_agent_session", {"agent_name": "peek", "prompt": "../x"}, "outside the"),
            ("resume_agent_session", {"session_id": "none", "prompt": "x"}, "no session"),
            ("agent-orchestrator", {"action": "handoff"}, "needs the argument request"),
            ("agent-orchestrator", {"action": "workflow", "workflow": "../w.yaml"}, "outside the"),
        ]:
            assert words in await text(client, tool, **arguments, fails=True)


async def test_a_token_binds_listing_running_and_sessions(server):
    def headers(*token):
        secret = server.token(*token)
        return {"Authorization": f"Bearer {secret}", "X-Agent-Visibility-Context": "internal"}

    start = {"agent_name": "shout", "prompt": "x", "session_name": "s"}
    async with connect(server, headers("run", "external")) as client:
        assert await blueprints(client) == {"coder", "greeter"}
        hidden = start | {"agent_name": "peek"}
        assert "NOT_FOUND" in await text(client, "start_agent_session", **hidden, fails=True)
        run_id = (await call(client, "start_agent_session", **start))["run_id"]
    async with connect(server, headers("read", "external")) as client:
        assert "role 'run'" in await text(client, "start_agent_session", **start, fails=True)
        for session in ("s", run_id):
            assert "not_existent" in await text(
                client, "get_agent_session_status", session_id=session
            )


async def test_a_session_is_taken_up_by_the_next_server_and_ends_with_its_runs(
    make_board, coded, serve, gate
):
    start = {"agent_name": "hold", "prompt": "Go.", "session_name": "s", "async_mode": True}
    async with connect(first := serve(make_board(*coded, engine="sqlite"))) as client:
        await call(client, "start_agent_session", **start)
    first.stop()
    gate.set()

    async with connect(second := serve(make_board(*coded, engine="sqlite"))) as client:
        status = await call(client, "get_agent_session_status", session_id="s", wait_seconds=30)
        await second.board.runs.prune(older_than=timedelta(0))
        again = await call(client, "start_agent_session", **start)

    assert status["status"] == "finished"
    assert again["run_id"] != status["run_id"]


async def test_work_for_an_unknown_agent_is_a_validation_error(server):
    chain = {"steps": [{"id": "a", "agent": "shuot"}]}
    async with connect(server) as client:
        for arguments in [
            {"action": "handoff", "request": {"to": "shuot", "task": "x"}},
            {"action": "workflow", "workflow": chain},
        ]:
            refusal = await text(client, "agent-orchestrator", **arguments, fails=True)
            assert "VALIDATION_ERROR There is no agent 'shuot'. Did you mean shout?" in refusal


async def test_a_session_recalls_as_many_turns_as_a_conversation(
    team, write, make_board, serve, scripted_model
):
    write("callboard.toml", "[chat]\nhistory_turns = 2\n")
    scripted_model.reply("A1", "A2", "A3", "A4")
    start = {"session_name": "s", "agent_name": "greeter", "prompt": "Q1"}

    async with connect(serve(make_board())) as client:
        await call(client, "start_agent_session", **start)
        for prompt in ("Q2", "Q3 {{ x }}", "Q4"):
            await call(client, "resume_agent_session", session_id="s", prompt=prompt)

    told = re.findall(r"[QA]\d(?: {{ x }})?", scripted_model.requests[-1].text)
    assert told == ["Q2", "A2", "Q3 {{ x }}", "A3", "Q4"]


async def test_nothing_of_a_pruned_session_stays_with_the_server(
    make_board, coded, serve, eventually
):
    server = serve(make_board(*coded, engine="sqlite"))
    bound = {"Authorization": f"Bearer {server.token('run', 'external')}"}
    async with connect(server, bound) as client:
        start = {"agent_name": "shout", "prompt": "a secret"}
        old, new = [await call(client, "start_agent_session", **start) for _ in range(2)]
    server.stop()

    def noted():
        with closing(sqlite3.connect(server.board.environment.data_folder / "server.db")) as file:
            return "\n".join(file.iterdump())

    async with connect(serve(make_board(engine="memory")), bound):
        pass  # Its engine has neither run, and that says nothing of them.
    assert old["run_id"] in noted()
    assert "a secret" not in noted()

    await (board := make_board(engine="sqlite")).runs.prune(older_than=timedelta(0), keep=1)
    async with connect(serve(board), bound) as client:
        eventually(lambda: old["run_id"] not in noted())
        kept = await call(client, "get_agent_session_result", session_id=new["session_id"])
    assert kept["result_text"] == "A SECRET"


async def test_a_handoff_and_a_workflow_take_metadata_from_the_requests_meta(server, http):
    async with connect(server) as client:
        for arguments in (
            {"action": "handoff", "request": {"to": "shout", "task": "hi"}},
            {"action": "workflow", "workflow": "ship", "input": "hi"},
        ):
            meta = {"callboard/metadata": {"tenant": "a"}}
            await client.call_tool("agent-orchestrator", arguments, meta=meta)

    runs = http.get("/api/runs").json()["runs"]
    assert [each["metadata"] for each in runs] == [{"tenant": "a"}] * 2


async def test_a_run_that_waits_says_what_for(make_board, serve, write, scripted_model):
    write("workflows/pay.yaml", "steps: [{id: pay, wait_for: payment}]")
    write("agents/scribe.md", "---\nname: scribe\ndescription: Writes\ntools: Write\n---\nWrite.")
    scripted_model.reply(ToolCall("write_file", {"path": "a.txt", "content": "x" * 9000}))

    async with connect(serve(make_board(approve=["write"]))) as client:
        data = await call(client, "agent-orchestrator", action="workflow", workflow="pay")
        tool = await call(client, "start_agent_session", agent_name="scribe", prompt="Go.")

    assert f"runs send {data['run_id']} payment --data" in data["next"]
    assert (tool["waiting"][0]["kind"], "approve the tool call" in tool["next"]) == ("tool", True)
    assert "more characters" in tool["waiting"][0]["input"]


async def test_an_agent_outside_the_callers_context_is_not_suggested(server, http):
    async with connect(server) as client:
        start = {"agent_name": "sharpy", "prompt": "x"}
        assert "sharpie" not in await text(client, "start_agent_session", **start, fails=True)
    assert http.get("/api/agents/sharpy").json()["fix"] == "Did you mean sharpie?"
