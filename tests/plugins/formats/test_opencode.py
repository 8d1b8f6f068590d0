import json

import pytest


@pytest.fixture
def config(write):
    return lambda path="opencode.json", **data: write(path, json.dumps(data, indent=1))


@pytest.mark.parametrize(
    ("section", "entry", "tags", "status"),
    [
        ("agent", {}, (), "active"),
        ("agent", {"mode": "primary"}, ("external",), "active"),
        ("agent", {"mode": "subagent", "hidden": True}, ("internal",), "active"),
        ("agent", {"disable": True}, (), "inactive"),
        ("agents", {}, ("external",), "active"),
        ("agents", {"mode": "all", "disabled": True}, (), "inactive"),
        ("agents", {"mode": "subagent", "hidden": True}, ("internal",), "inactive"),
    ],
)
def test_each_schema_has_its_own_defaults(section, entry, tags, status, config, catalog):
    config(**{section: {"a": entry}})
    found = catalog().require("opencode:a")
    assert (found.tags, found.status) == (tags, status)


def test_the_id_is_the_path_unless_a_name_replaces_it(write, ids):
    write(".opencode/agents/team/reviewer.md", "Review.")
    write(".opencode/agents/team/other.md", "---\nname: Fixer\n---\nFix.")
    assert ids() == ["opencode:fixer", "opencode:team/reviewer"]


def test_layers_merge_field_by_field(config, write, catalog, callboard_home):
    home = callboard_home / ".config/opencode"
    write(home / "prompt.txt", "Review.\n")
    lowest = {"prompt": "{file:./prompt.txt}", "permission": {"bash": "deny"}, "temperature": 1}
    config(home / "opencode.json", agent={"a": lowest | {"description": "Mine."}})
    config(agent={"a": {"model": "ollama/qwen#fast", "permission": {"edit": "deny"}}})
    write(".opencode/agents/a.md", "---\ntemperature: 0.1\n---\n")

    found = catalog()
    top = found.require("opencode:a")
    assert (top.description, top.instructions, top.temperature) == ("Mine.", "Review.", 0.1)
    assert (top.provider, top.model, top.extra["variant"]) == ("ollama", "qwen", "fast")
    assert top.denied_tools == ("bash", "edit")
    (shadowed,) = [each for each in found.entries if each.shadowed_by]
    assert (shadowed.tier, shadowed.model) == ("user", None)
    assert [each.level for each in found.diagnostics] == ["note"]


def test_under_a_source_a_file_and_its_entry_are_one_agent(config, write, catalog):
    config(agent={"a": {"disable": True}})
    write(".opencode/agent/a.md", "Work.")
    assert [(a.status, a.instructions) for a in catalog(".").entries] == [("inactive", "Work.")]


def test_rules_are_appended_and_the_last_match_wins(config, catalog, callboard_home):
    def rules(*rows):
        keys = ("action", "resource", "effect")
        return {"a": {"permissions": [dict(zip(keys, row, strict=True)) for row in rows]}}

    lower = rules(("edit", "*", "deny"), ("shell", "*", "deny"), ("subagent", "*", "deny"))
    config(callboard_home / ".config/opencode/opencode.json", agents=lower)
    config(
        agents=rules(("shell", "*", "allow"), ("shell", "rm *", "deny"), ("subagent", "b", "allow"))
    )
    found = catalog().require("opencode:a")
    assert (found.denied_tools, found.delegates) == (("edit", "shell(rm *)"), ("b",))


def test_a_bad_entry_loses_only_itself(config, ids, problems):
    config(agent={"bad": "text", "lost": {"prompt": "{file:no\0.txt}"}, "good": {}, "build": {}})
    assert ids() == ["opencode:good"]
    assert problems() == [
        ("error", "unreadable", 3),
        ("error", "unreadable", 5),
        ("note", "not-an-agent", 8),
    ]


def test_a_prompt_outside_the_project_takes_trust(config, write, catalog):
    write("../secret.txt", "Secret.")
    config(agent={"a": {"prompt": "{file:../secret.txt}"}})
    assert catalog().get("opencode:a") is None
    assert [each.code for each in catalog().diagnostics] == ["untrusted"]
    assert catalog(trust=True).require("opencode:a").instructions == "Secret."
