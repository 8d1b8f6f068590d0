"""Runs that take long or wait for a person, through the official client in both protocol eras."""

import asyncio
import json
import os
import sys
from typing import Literal

import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.extension import ClientExtension, ResultClaim
from pydantic import ConfigDict

from callboard import Middleware, hookimpl
from callboard.testing import ToolCall
from callboard_server import current_caller
from callboard_server.mcp import following
from plugins.server.test_mcp import call, connect, text

both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])
SHIP = {"action": "workflow", "workflow": "ship", "input": {"text": "go"}}


class Person:
    """Answers each dialog with the next of some actions, or with a form's content."""

    def __init__(self, *answers):
        self.answers, self.asked = [*answers], []

    async def __call__(self, context, params):
        self.asked.append(params)
        answer = self.answers.pop(0)
        answer = await answer() if callable(answer) else answer
        if isinstance(answer, str):
            return types.ElicitResult(action=answer)
        return types.ElicitResult(action="accept", content=answer)


async def workflow(client, name, **options):
    return await call(client, "agent-orchestrator", **SHIP | {"workflow": name}, **options)


@both_eras
async def test_progress_has_the_runs_id_while_it_runs_and_keeps_coming(
    server, gate, mode, monkeypatch
):
    monkeypatch.setattr(following, "HEARTBEAT_SECONDS", 0.01)
    heard = []

    async def listen(progress, total, message):
        heard.append((progress, message))
        if len(heard) == 4:
            gate.set()

    async with connect(server, mode=mode) as client:
        start = {"agent_name": "hold", "prompt": "Go."}
        result = await client.call_tool("start_agent_session", start, progress_callback=listen)

    run_id = json.loads(result.content[0].text)["run_id"]
    assert [progress for progress, _ in heard[:4]] == [0, 1, 2, 3]
    assert all(message.startswith(f"Run {run_id}: ") for _, message in heard)


async def test_a_call_waits_as_long_as_it_or_the_setting_says(
    write, coded, make_board, serve, gate
):
    write("callboard.toml", "[server]\nwait_seconds = 1\n")
    start = {"agent_name": "hold", "prompt": "Go."}
    async with connect(serve(make_board(*coded))) as client:
        by_setting = await call(client, "start_agent_session", **start)
        handoff = {"action": "handoff", "request": {"to": "hold"}, "wait_seconds": 0}
        by_call = await call(client, "agent-orchestrator", **handoff)
        gate.set()
        later = {"session_id": by_call["run_id"], "wait_seconds": 30}
        assert (await call(client, "get_agent_session_status", **later))["status"] == "finished"

    assert (by_setting["status"], by_call["status"]) == ("running", "running")
    assert "get_agent_session_status" in by_setting["next"]


async def test_sessions_are_listed_and_stopped_by_those_who_may(server):
    def bearer(role):
        return {"Authorization": f"Bearer {server.token(role, 'external')}"}

    async with connect(server, bearer("run")) as client, connect(server, bearer("run")) as other:
        await call(client, "start_agent_session", agent_name="shout", prompt="a", session_name="a")
        start = {"agent_name": "hold", "prompt": "Go.", "session_name": "b", "wait_seconds": 0}
        await call(client, "start_agent_session", **start)
        await call(client, "resume_agent_session", session_id="a", prompt="again")
        assert (await call(other, "list_agent_sessions"))["sessions"] == []
        assert "no session" in await text(other, "stop_agent_session", session_id="b", fails=True)
        stopped = [await call(client, "stop_agent_session", session_id=each) for each in "ab"]
        first = await call(client, "list_agent_sessions", limit=1)
        rest = await call(client, "list_agent_sessions", offset=first["next_offset"])

    assert [each["status"] for each in stopped] == ["finished", "stopped"]
    listed = [[*each.values()] for each in first["sessions"] + rest["sessions"]]
    assert [(each[0], *each[2:5]) for each in listed] == [
        ("a", "finished", "local:shout", "again"),
        ("b", "stopped", "local:hold", "Go."),
    ]
    assert (rest["total"], "next_offset" in rest) == (2, False)


@both_eras
async def test_the_user_approves_rejects_or_leaves_a_step_waiting(server, http, mode):
    async def too_late():
        http.post(f"/api/runs/{left['run_id']}/approve?wait=30")
        return "decline"

    person = Person({"comment": "Fine."}, "decline", "cancel", too_late)
    async with connect(server, mode=mode, elicitation_callback=person) as client:
        approved, rejected, left = [await workflow(client, "ship") for _ in range(3)]
        again = {"session_id": left["run_id"], "wait_seconds": 30}
        late = await call(client, "get_agent_session_status", **again)

    assert (approved["output"], rejected["status"], left["status"]) == (
        "GO",
        "cancelled",
        "waiting",
    )
    assert person.asked[0].message.startswith("Ship it?")
    assert approved["run_id"] in person.asked[0].message
    assert "that answer stands" in late["answer_refused"]
    assert http.get(f"/api/runs/{approved['run_id']}").json()["audit"][0]["comment"] == "Fine."
    assert len(http.get("/api/runs").json()["runs"]) == 3


@both_eras
async def test_only_a_token_that_may_approve_is_asked_and_it_is_the_caller(
    team, coded, make_board, serve, mode
):
    class Tenant:
        @hookimpl
        def callboard_middleware(self):
            def label(call):
                return call.replace(metadata={"by": current_caller().name})

            return [Middleware("tenant", start=label)]

    server = serve(make_board(*coded, plugins={"tenant": Tenant()}))
    tokens, person = [server.token("run"), server.token("read")], Person("cancel", "accept")
    runner, reader = (
        connect(server, {"Authorization": f"Bearer {each}"}, mode=mode, elicitation_callback=person)
        for each in tokens
    )
    async with runner as running, reader as reading:
        again = {"session_id": (await workflow(running, "ship"))["run_id"], "wait_seconds": 30}
        assert (await call(reading, "get_agent_session_status", **again))["status"] == "waiting"
        assert (await call(running, "get_agent_session_status", **again))["status"] == "finished"

    run = server.client(tokens[1]).get(f"/api/runs/{again['session_id']}").json()
    assert (run["audit"][0]["by"], run["metadata"]) == ("run-0", {"by": "run-0"})


@both_eras
async def test_data_is_asked_for_in_a_form_if_it_fits_one(server, write, mode):
    fields = {"sum": {"type": "integer", "multipleOf": 5}, "tier": {"enum": ["a"]}, "more": {}}
    for name, schema in {
        "flat": {"type": "object", "properties": fields, "required": ["sum"]},
        "word": {"type": "string"},
        "deep": {"type": "object", "properties": fields, "required": ["more"]},
    }.items():
        step = {"id": "w", "wait_for": "bid", "schema": schema}
        write(f"workflows/{name}.json", json.dumps({"steps": [step]}))

    person = Person({"sum": 10}, {"sum": 7}, "decline", {"value": "hi"})
    async with connect(server, mode=mode, elicitation_callback=person) as client:
        names = "flat", "flat", "flat", "word", "deep"
        sent, unfit, declined, word, deep = [await workflow(client, name) for name in names]

    assert person.asked[0].requested_schema["properties"] == {
        "sum": {"type": "integer"},
        "tier": {"type": "string", "enum": ["a"]},
    }
    assert (sent["output"], word["output"]) == ({"sum": 10}, "hi")
    assert "does not fit" in unfit["answer_refused"]
    assert {unfit["status"], declined["status"], deep["status"]} == {"waiting"}


async def test_a_tool_call_is_shown_before_it_is_approved(make_board, serve, write, scripted_model):
    write("agents/scribe.md", "---\nname: scribe\ndescription: Writes\ntools: Write\n---\nWrite.")
    scripted_model.reply(ToolCall("write_file", {"path": "a.txt", "content": "hello"}), "Done.")
    server, person = serve(make_board(approve=["write"])), Person("accept")

    async with connect(server, elicitation_callback=person) as client:
        answer = await call(client, "start_agent_session", agent_name="scribe", prompt="Go.")

    assert '"content":"hello"' in person.asked[0].message
    assert answer["result_text"] == "Done."
    assert (server.board.environment.project / "a.txt").read_text() == "hello"


async def test_a_call_asks_no_more_often_than_the_client_allows(server, write):
    steps = [{"id": f"s{number}", "approval": "Go?"} for number in range(11)]
    write("workflows/many.json", json.dumps({"steps": steps}))
    async with connect(server, elicitation_callback=Person(*["accept"] * 11)) as client:
        run = await workflow(client, "many")
        again = {"session_id": run["run_id"], "wait_seconds": 30}
        assert (await call(client, "get_agent_session_status", **again))["status"] == "finished"
    assert (run["status"], "asks the user" in run["next"]) == ("waiting", True)


async def test_an_older_clients_unanswered_dialog_ends_with_the_call(server, http):
    run = http.post("/api/runs?wait=60", json={"workflow": "ship", "input": "go"}).json()
    person = Person(asyncio.Event().wait)
    async with connect(server, mode="legacy", elicitation_callback=person) as client:
        again = {"session_id": run["run_id"], "wait_seconds": 1}
        assert (await call(client, "get_agent_session_status", **again))["status"] == "waiting"


def test_a_session_that_the_server_has_forgotten_is_still_answered(http):
    headers = {"Mcp-Session-Id": "gone", "Accept": "application/json, text/event-stream"}
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert "find_agents" in http.post("/mcp", json=listing, headers=headers).text


@both_eras
async def test_stdio_asks_the_user_and_tells_of_a_new_prompt(write, mode):
    write("workflows/sign.yaml", "steps: [{id: sign, approval: Sign.}]")
    write("agents/first.md", "---\nname: first\ndescription: Is first.\n---\nBe.")
    arguments = ["-m", "callboard", "mcp", "--wait-seconds", "50", "--engine", "memory"]
    program = StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ})
    changed = asyncio.Event()

    async def hear(message):
        if isinstance(message, types.PromptListChangedNotification):
            changed.set()

    options = {"mode": mode, "elicitation_callback": Person("accept"), "message_handler": hear}
    async with Client(program, **options) as client:
        assert (await workflow(client, "sign"))["status"] == "succeeded"
        assert client.server_capabilities.prompts.list_changed
        if mode == "legacy":  # A current client listens, in the same way as over HTTP.
            write("agents/poet.md", "---\nname: poet\ndescription: Rhymes.\n---\nRhyme.")
            await asyncio.wait_for(changed.wait(), 60)


class Handle(types.Result):
    model_config = ConfigDict(extra="allow")
    result_type: Literal["task"]


class Anything(types.Result):
    model_config = ConfigDict(extra="allow")


class TaskRequest(types.Request[dict, str]):
    name_param = "taskId"


class TakesTasks(ClientExtension):
    """Declares the extension, and gives a task's id as the result of the call."""

    identifier = "io.modelcontextprotocol/tasks"

    def claims(self):
        async def resolve(handle, context):
            return types.CallToolResult(content=[types.TextContent(text=handle.taskId)])

        return [ResultClaim(result_type="task", model=Handle, resolve=resolve)]


async def task(client, method, id, **params):
    request = TaskRequest(method=f"tasks/{method}", params={"taskId": id, **params})
    return (await client.session.send_request(request, Anything)).model_extra


async def settled(client, id):
    while (found := await task(client, "get", id))["status"] == "working":
        pass
    return found


async def test_a_client_that_takes_tasks_gets_one_that_outlives_the_server(
    team, coded, make_board, serve, gate
):
    options = {"extensions": [TakesTasks()], "elicitation_callback": Person()}
    start = {"agent_name": "hold", "prompt": "Go."}
    async with connect(first := serve(make_board(*coded, engine="sqlite")), **options) as client:
        held = await text(client, "start_agent_session", **start, session_name="s")
        stopped = await text(client, "start_agent_session", **start)
        shipped = await text(client, "agent-orchestrator", **SHIP)
        failed = await text(client, "start_agent_session", agent_name="peek", prompt="../x")
        assert (await task(client, "get", held))["status"] == "working"
        await task(client, "cancel", stopped)
    await asyncio.to_thread(first.stop)
    gate.set()

    async with connect(serve(make_board(*coded, engine="sqlite")), **options) as client:
        [(key, form)] = (await settled(client, shipped))["inputRequests"].items()
        await task(client, "update", shipped, inputResponses={key: {"action": "accept"}})
        ended = [await settled(client, each) for each in (held, shipped, failed, stopped)]
        with pytest.raises(MCPError, match="no run"):
            await task(client, "get", "none")

    answers = [json.loads(each["result"]["content"][0]["text"]) for each in ended[:2]]
    assert [each["status"] for each in ended] == [*["completed"] * 3, "cancelled"]
    assert (answers[0]["session_id"], answers[0]["result_text"]) == ("s", "open")
    assert (form["method"], answers[1]["output"]) == ("elicitation/create", "GO")
    assert [each["result"]["isError"] for each in ended[:3]] == [False, False, True]
