"""Real collections. What is expected comes from PyYAML and tomllib, not from our readers."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml

FORMATS = {
    "claude-wshobson": "claude",
    "claude-voltagent": "claude",
    "claude-official": "claude",
    "copilot-awesome": "copilot",
    "copilot-handoffs": "copilot",
    "opencode": "opencode",
    "gemini": "gemini",
    "codex": "codex",
    "skills": "skills",
    "a2a-cards": "a2a",
    "crewai": "crewai",
    "langgraph": "langgraph",
    "aura": "sectioned",
    "aura-early": "sectioned",
    "blueprints": "blueprints",
    "blueprints-early": "blueprints",
}


@pytest.fixture
def listed(cli, shared):
    def listed(folder):
        source = shared / "corpus" / folder
        return cli("list", "--isolated", "--all", "--source", source, "--format", "json").json

    return listed


def header_value(path, key):
    """Parse one key's lines alone, since the rest of the header may not be YAML."""
    header = re.split(r"(?m)^---\s*$", Path(path).read_text("utf-8-sig"))[1]
    lines = re.search(rf"(?m)^{key}:.*(?:\n(?![A-Za-z]).*)*", header)
    return lines and yaml.safe_load(lines[0].replace("\t", "  "))[key]


@pytest.mark.parametrize("folder", FORMATS)
def test_a_collection_yields_every_definition_and_nothing_else(folder, listed, shared):
    sources = (shared / "corpus" / "SOURCES.md").read_text()
    listing = listed(folder)
    assert len(listing["agents"]) == int(re.search(rf"`{folder}` .* (\d+) \|\n", sources)[1])
    assert {agent["format"] for agent in listing["agents"]} == {FORMATS[folder]}
    assert {d["code"] for d in listing["diagnostics"] if d["level"] == "error"} <= {"duplicate-id"}


def test_workflow_files_are_not_agents(listed):
    assert listed("orka") == {"agents": [], "diagnostics": []}


@pytest.mark.parametrize("folder", [f for f in FORMATS if f.startswith(("cl", "cop", "gem"))])
def test_every_list_of_tools_is_kept(folder, listed):
    for agent in listed(folder)["agents"]:
        written = header_value(agent["path"], "tools")
        if isinstance(written, str):
            written = [name.strip() for name in re.split(r",(?![^(]*\))", written)]
        expected = None if written is None or "*" in written else list(dict.fromkeys(written))
        assert agent["tools"] == expected, agent["path"]


def test_every_denial_of_opencode_is_kept(listed):
    with_rules = 0
    for agent in listed("opencode")["agents"]:
        switches = header_value(agent["path"], "tools") or {}
        expected = {tool for tool, on in switches.items() if on is False}
        permissions = header_value(agent["path"], "permissions") or {}
        with_rules += bool(permissions)
        for tool, rules in permissions.items():
            denied = {pattern for pattern, effect in rules.items() if effect == "deny"}
            if tool == "task" and "allow" in rules.values():
                denied.discard("*")  # It becomes the list of delegates.
            expected |= {tool if each in ("*", "**/*") else f"{tool}({each})" for each in denied}
        assert expected <= set(agent["denied_tools"]), agent["path"]
    assert with_rules == 15


def test_every_read_only_sandbox_of_codex_is_kept(listed):
    agents = listed("codex")["agents"]
    modes = [tomllib.loads(Path(each["path"]).read_text())["sandbox_mode"] for each in agents]
    assert [each["read_only"] for each in agents] == [mode == "read-only" for mode in modes]
    assert modes.count("read-only") == 98
