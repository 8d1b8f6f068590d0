"""Levels, `may_exec`, the baseline, SARIF and the pre-commit hook."""

import re
from pathlib import Path

import pytest

from callboard import FileProvider
from callboard.reading import read_data


def levels(result):
    return [(each["code"], each["level"]) for each in result.json["diagnostics"]]


@pytest.mark.parametrize(
    ("level", "flags", "expected", "status"),
    [
        (None, ["--strict"], "note", 0),
        (None, ["--pedantic"], "warning", 1),
        ("error", [], "error", 1),
        ("note", ["--pedantic"], "note", 0),
        ("off", ["--pedantic"], None, 0),
    ],
)
def test_a_note_fails_only_once_it_is_raised(
    agent_file, write, cli, level, flags, expected, status
):
    agent_file("agents/a.md", tools="Raed")
    write("callboard.toml", f'[check]\nlevels = {{ unknown-tool = "{level}" }}' if level else "")

    result = cli("check", *flags, "--format", "json")

    assert levels(result) == [("unknown-tool", expected)] * bool(expected)
    assert result.status == status


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ('levels = { unknown-tool = "eror" }', "error"),
        ('levels = { unknown-tools = "error" }', "unknown-tool"),
        ("may_exce = []", "may_exec"),
    ],
)
def test_a_slip_in_the_table_is_reported(write, cli, line, meant):
    write("callboard.toml", f"[check]\n{line}")

    result = cli("check", "--strict")

    assert result.status != 0
    assert "callboard.toml:2" in result.out + result.err
    assert f"Did you mean {meant}?" in result.out + result.err


def test_a_right_is_kept_for_the_agents_that_are_named(agent_file, write, cli):
    agent_file(".claude/agents/deploy-web.md", tools="Bash")
    agent_file("agents/deploy-too.md", tools="runCommands")
    agent_file("agents/free.md")
    agent_file("agents/off.md", status="inactive")
    agent_file("agents/reader.md", tools="Read, Write")
    write("callboard.toml", '[check]\nmay_exec = ["claude:deploy-*"]\nmay_net = []')

    result = cli("check", "--format", "json")

    assert (result.status, {*levels(result)}) == (1, {("too-powerful", "error")})
    assert [each["message"].partition(",")[0] for each in result.json["diagnostics"]] == [
        "project:deploy-too has the right exec",
        "project:free has the right exec",
        "project:free has the right net",
    ]


def test_a_baseline_outlasts_moves_and_hides_nothing_new(write, cli, project, monkeypatch):
    crew = "a b: {role: R, goal: G, backstory: B}\na-b: {role: S, goal: G, backstory: B}\n"
    write("config/agents.yaml", crew)
    write("agents/a.md", "---\nname: a\ntools: Raed\n---\nGo.")
    assert cli("check").status == 1
    assert cli("check", "--write-baseline", "known.json").status == 0

    write("config/agents.yaml", f"# Ours\n{crew}")
    write("agents/a.md", "---\nname: a\ncolor: red\ntools: Raed\n---\nGo.")
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    again = cli("check", "--pedantic", "--baseline", "known.json")
    assert (again.status, again.out) == (0, "")

    Path("agents/a.md").write_text("---\nname: a\ntools: Raed, Wrte\n---\nGo.")
    later = cli("check", "--pedantic", "--baseline", "known.json")
    assert (later.status, "Wrte" in later.out, "Raed" in later.out) == (1, True, False)


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"version": 1, "findings": [1]}', '{"version": 9}']
)
@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
def test_another_file_is_neither_read_nor_overwritten_as_a_baseline(write, cli, flag, content):
    file = write("other.json", content)

    result = cli("check", flag, file)

    assert result.status != 0
    assert "is not a baseline" in result.err
    assert file.read_text() == content


def test_sarif_places_and_describes_everything(agent_file, install, cli, project, monkeypatch):
    agent_file("agents/a.md", model="sonet", description="Use when: red")
    install("broken", "1 / 0")
    monkeypatch.chdir(project / "agents")

    [run] = cli("check", "--format", "sarif").json["runs"]

    assert {
        each["ruleId"]: each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        for each in run["results"]
    } == {
        "plugin-import": "callboard.toml",
        "repaired": "agents/a.md",
        "unknown-model": "agents/a.md",
    }
    rules = {
        each["id"]: each["shortDescription"]["text"] for each in run["tool"]["driver"]["rules"]
    }
    assert rules.keys() == {each["ruleId"] for each in run["results"]}
    assert "misspelt" in rules["unknown-model"]
    assert "not quite as written" in rules["repaired"]


def test_the_pre_commit_hook_sees_every_type_of_file_that_is_read(make_board):
    hooks = read_data(Path(__file__).parents[3] / ".pre-commit-hooks.yaml").data
    [hook] = [each for each in hooks if each["id"] == "callboard-check"]
    records = [r for plugin in make_board().plugins() for rs in plugin.records.values() for r in rs]
    endings = {ending for r in records if isinstance(r, FileProvider) for ending in r.endings}
    names = [f"a/b{ending}" for ending in endings] + [
        ".roomodes",
        "callboardfile.py",
        "a/.disabled",
    ]

    assert [name for name in names if not re.search(hook["files"], name)] == []
    assert not re.search(hook["files"], "src/main.py")
