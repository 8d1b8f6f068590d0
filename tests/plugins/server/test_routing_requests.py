"""Every protocol routes a request in words alike."""

import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

FIZZBUZZ, SCAN = "Python code for fizzbuzz", "Scan app.py for security problems"
PICK = {"agent": "team:chat-agent", "reason": "It is small talk."}


def test_http_and_a2a(serve, make_board, write, scripted_model):
    write("app.py", "eval(input())\n")
    server = serve(make_board())
    http = server.client()
    scripted_model.always("Done.")

    takes = {each["id"]: each["takes_message"] for each in http.get("/api/agents").json()}
    assert (takes["team:roslyn-agent"], takes["review:security-hardening"]) == (True, False)
    every = {each["id"]: each["unlisted"] for each in http.get("/api/agents?all=true").json()}
    assert (every["team:code-reviewer"], "team:code-reviewer" in takes) == (True, False)
    for task, agent in [(SCAN, "review:security-hardening"), (FIZZBUZZ, "team:coding-agent")]:
        assert http.post("/api/conversations", json={"message": task}).json()["agent"] == agent
        run = http.post("/api/runs?wait=60", json={"task": task}).json()
        assert (run["status"], run["steps"][0]["agent"]) == ("succeeded", agent)
        message = {"messageId": agent, "contextId": "c", "role": "ROLE_USER"}
        params = {"message": message | {"parts": [{"text": task}]}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
        sent = http.post("/a2a", json=body, headers={"A2A-Version": "1.0"}).json()["result"]
        assert http.get(f"/api/runs/{sent['task']['id']}").json()["steps"][0]["agent"] == agent

    scripted_model.reply(PICK, PICK, "Done.", PICK)
    choice = http.post("/api/select", json={"task": FIZZBUZZ, "judge": True}).json()
    assert (choice["judged"], choice["best"]["id"]) == (True, PICK["agent"])
    reply = http.post("/api/conversations", json={"message": FIZZBUZZ, "judge": True}).json()
    run = http.post("/api/runs?wait=60", json={"task": FIZZBUZZ, "judge": True}).json()
    assert reply["agent"] == run["steps"][0]["agent"] == PICK["agent"]

    reader, runner, manager = (server.client(server.token(r)) for r in ("read", "run", "manage"))
    assert reader.post("/api/select", json={"task": FIZZBUZZ, "judge": True}).status_code == 403
    route, example = "/api/agents/business-analyst/examples", {"task": FIZZBUZZ}
    assert runner.post(route, json=example).status_code == 403
    assert manager.post(route, json=example).json()["examples"][-1] == FIZZBUZZ
    assert reader.post("/api/select", json=example).json()["best"]["name"] == "business-analyst"


def test_a_selection_says_when_chat_would_pass_over_its_pick(serve, make_board, write):
    write("app.py", "eval(input())\n")
    server = serve(make_board())

    def notes(task, role):
        choice = server.client(server.token(role)).post("/api/select", json={"task": task}).json()
        assert choice["best"]["id"] == "review:security-hardening"
        return choice["notes"]

    absent = SCAN.replace("app.py", "absent.py")
    assert ["chat passes it over" in each for each in notes(absent, "run")] == [True]
    assert notes(SCAN, "run") == []
    assert notes(absent, "read") == []


async def test_mcp(serve, make_board, scripted_model):
    url = f"{serve(make_board()).url}/mcp"
    async with (
        httpx2.AsyncClient(trust_env=False, timeout=60, verify=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).content[0].text

        scripted_model.reply(PICK, "Written.", PICK, "Chatted.")
        found = json.loads(await call("find_agents", task=FIZZBUZZ, judge=True))
        assert (found["best"], found["judge_reason"]) == (PICK["agent"], PICK["reason"])
        assert "Written." in await call("start_agent_session", prompt=FIZZBUZZ)
        assert "Chatted." in await call("start_agent_session", prompt=FIZZBUZZ, judge=True)
        assert "security-hardening" not in scripted_model.requests[2].prompt
