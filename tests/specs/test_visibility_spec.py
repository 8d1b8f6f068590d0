import json
import re

import pytest

from callboard_server.auth.caller import AgentFilter, Caller
from callboard_server.mcp.tools import with_environment_filter

VISIBILITIES = {"front": "public", "worker": "internal", "helper": "all"}
BLUEPRINTS = ".agent-orchestrator/agents"


@pytest.fixture(autouse=True)
def blueprints(write):
    for name, visibility in VISIBILITIES.items():
        keys = {"name": name, "description": f"The {name}.", "visibility": visibility}
        write(f"{BLUEPRINTS}/{name}/agent.json", json.dumps(keys))


def ours(agents):
    return {each["name"] for each in agents} & {*VISIBILITIES}


def listed_over_mcp(client, headers):
    params = {"name": "list_agent_blueprints", "arguments": {}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    accept = {"Accept": "application/json, text/event-stream"}
    text = client.post("/mcp", json=body, headers=headers | accept).text
    return {name for name in VISIBILITIES if f"**{name}**" in text}


def test_each_context_sees_its_agents(cli, api):
    seen = {"external": {"front", "helper"}, "internal": {"worker", "helper"}}
    with api() as client:
        assert ours(client.get("/agents").json()) == {*VISIBILITIES}
        for context, names in seen.items():
            assert ours(cli("list", "-c", context, "--format", "json").json["agents"]) == names
            assert ours(client.get(f"/agents?context={context}").json()) == names


def test_a_placeholder_that_was_not_expanded_is_no_value(api, monkeypatch):
    headers = {"X-Agent-Visibility-Context": "${WHO}", "X-Agent-Tags": "${env:TAGS}"}
    with api() as client:
        assert listed_over_mcp(client, headers) == {"front", "helper"}
        assert ours(client.get("/agents", headers=headers).json()) == {*VISIBILITIES}
        assert client.get(
            "/agents", headers={"X-Agent-Visibility-Context": "inner"}
        ).is_client_error
    monkeypatch.setenv("AGENT_VISIBILITY_CONTEXT", "${WHO}")
    monkeypatch.setenv("AGENT_TAGS", "${TAGS}")
    assert with_environment_filter(Caller("run")).requested == AgentFilter("external")


def test_the_configurations_work_as_written(api, example, write):
    internal = example("visibility", '"X-Agent-Visibility-Context": "internal"')
    external = example("visibility", '"X-Agent-Visibility-Context": "external"')
    template = example("visibility", "'agent-orchestrator-http'")
    write(f"{BLUEPRINTS}/jira/agent.json", example("visibility", '"jira-researcher"'))
    write(f"{BLUEPRINTS}/jira/agent.mcp.json", internal)
    with api() as client:
        jira = client.get("/agents/jira-researcher").json()
        assert (jira["visibility"], [*jira["mcp_servers"]]) == ("internal", ["agent-orchestrator"])
        for text, own in ((internal, "worker"), (external, "front"), (template, "front")):
            headers = dict(re.findall(r"(X-Agent[\w-]+)['\"]: ['\"](.+)['\"]", text))
            assert len(headers) == 2
            assert listed_over_mcp(client, headers) == {own, "helper"}


def test_the_templates_are_the_servers_that_an_agent_can_name(api, write):
    write(".mcp.json", '{"mcpServers": {"wiki": {"command": "wiki", "env": {"KEY": "hush"}}}}')
    write(
        ".agent-orchestrator/mcp-servers/tickets/mcp-server.json", '{"url": "http://127.0.0.1:1"}'
    )
    with api() as client:
        assert client.get("/api/mcp-servers").json() == ["wiki"]
        assert client.get("/api/mcp-servers?agent=worker").json() == ["tickets"]
        edited = client.patch("/agents/worker", json={"mcp_servers": {"tickets": {}}}).json()
        assert edited["mcp_servers"]["tickets"]["url"] == "http://127.0.0.1:1"
        write(".mcp.json", "[1")
        assert ".mcp.json" in client.get("/api/mcp-servers").json()["detail"]
