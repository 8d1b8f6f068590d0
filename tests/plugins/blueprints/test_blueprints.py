import pytest

import callboard_blueprints
from callboard.testing import check_plugin


@pytest.fixture
def read(make_board):
    def read():
        found = make_board().catalog
        return found.get("blueprints:a"), [(d.level, d.code, d.line) for d in found.diagnostics]

    return read


def test_the_plugin_keeps_the_contract():
    assert len(check_plugin(callboard_blueprints, name="blueprints")) == 3


@pytest.mark.parametrize(
    ("keys", "tags"),
    [
        ({}, ()),
        ({"visibility": "public"}, ("external",)),
        ({"visibility": "all", "tags": "ado, jira"}, ("ado", "jira", "external", "internal")),
        ({"Visibilty": "internal"}, ("internal",)),
        ({"visibility": "public", "tags": ["internal"]}, ("internal",)),
    ],
)
def test_visibility_migrates_to_tags(keys, tags, blueprint, read):
    blueprint(**keys)
    assert read()[0].tags == tags


def test_our_limits_hold_in_a_blueprint_too(blueprint, read):
    blueprint(tools="Read, Bash", deniedTools=["Bash"], readonly=True)
    agent, _ = read()
    assert (agent.tools, agent.denied_tools, agent.read_only) == (("Read", "Bash"), ("Bash",), True)


def test_a_disabled_file_turns_it_off_until_it_is_deleted(blueprint, put, make_board):
    blueprint(status="active")
    board = make_board()
    assert board.catalog.require("a").status == "active"
    marker = put("agents/a/.disabled")
    assert board.reload().require("a").status == "inactive"
    marker.unlink()
    assert board.reload().require("a").status == "active"


def test_capabilities_add_text_and_servers_but_no_labels(blueprint, put, read):
    blueprint(capabilities=["store"], hooks={"on_run_finish": {"agent_name": "b"}})
    put("agents/a/Agent.System-Prompt.md", "## System Prompt\nWork.\n")
    put("agents/a/agent.mcp.json", mcpServers={"own": {"command": "npx", "args": ["x"]}})
    put("capabilities/store/capability.json", name="store")
    put("capabilities/store/capability.text.md", "Store it.\n")
    put(
        "capabilities/store/capability.mcp.json", mcpServers={"s": {"ref": "s", "config": {"B": 2}}}
    )
    put("mcp-servers/s/mcp-server.json", url="${env.URL}", default_config={"A": "1", "B": "1"})

    agent, problems = read()
    assert agent.instructions == "## System Prompt\nWork.\n\n---\n\nStore it."
    assert agent.mcp_servers == {
        "own": {"command": "npx", "args": ["x"], "env": {}},
        "s": {"url": "${env.URL}", "headers": {"A": "1", "B": "2"}, "transport": "http"},
    }
    assert (agent.capabilities, agent.handoffs, problems) == ((), ("b",), [])


def test_companions_are_never_agents(blueprint, put, make_board):
    blueprint()
    put("agents/a/agent.system-prompt.md", "---\nname: b\ndescription: B.\n---\n")
    put("capabilities/c/capability.text.md", "## System Prompt\nWork.")
    put("capabilities/c/capability.json", name="c", description="C.")
    assert [a.slug for a in make_board(sources=["."], isolated=True).catalog.entries] == ["a"]


def test_a_missing_part_is_a_warning(blueprint, read):
    blueprint(capabilities=["absent"])
    agent, problems = read()
    assert (agent.name, problems) == ("a", [("warning", "missing-part", 4)])


@pytest.mark.parametrize(
    "keys",
    [{"capabilities": ["../../x"]}, {"type": "procedral"}, {"script": "x", "type": "procedural"}],
)
def test_what_cannot_be_followed_is_an_error_at_its_line(keys, blueprint, read):
    blueprint(**keys)
    assert read() == (None, [("error", "unreadable", 4)])


def test_the_orchestrators_variable_names_the_folder(write, read, monkeypatch):
    write("staff/a/agent.json", '{"name": "a", "description": "A.",}')
    monkeypatch.setenv("AGENT_ORCHESTRATOR_AGENTS_DIR", "staff")
    agent, problems = read()
    assert (agent.description, problems) == ("A.", [("warning", "repaired", 1)])
