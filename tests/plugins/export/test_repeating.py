"""Exporting again: what is rewritten, removed, left alone, and seen in the catalog."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from callboard import AgentWriter

ALL = "claude,copilot,opencode,gemini,codex,cursor,kiro,skills"
ROOT = Path(__file__).parents[3]


def agents(entries):
    return [each["agent"] for each in entries]


@pytest.fixture
def listed(cli):
    def listed():
        everyone = cli("list", "--all", "--format", "json").json["agents"]
        return sorted(
            each["id"]
            for each in everyone
            if each["path"] and Path.cwd() in Path(each["path"]).parents
        )

    return listed


def test_copies_are_stable_and_are_no_agents_or_findings(origin, export, cli, listed, project):
    origin()
    before = cli("check", "--pedantic", "--format", "json").json
    paths = [project / each["path"] for each in export("--to", ALL)["written"]]
    for path in paths[::2]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    again = export("--to", ALL)

    assert [each["changed"] for each in again["written"]] == [False] * 8
    assert listed() == ["project:a"]
    assert cli("check", "--pedantic", "--format", "json").json == before
    origin(body="Anew.")
    assert [each["changed"] for each in export()["written"]] == [True] * 8


def test_check_writes_nothing_and_shows_the_diff(origin, export, cli, project):
    origin()
    origin(name="gone")
    export("--to", "claude")
    origin(body="Rest.")
    (project / "agents/gone.md").unlink()
    [hook] = [
        h
        for h in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
        if h["id"] == "callboard-export"
    ]

    result = cli(*hook["entry"].split()[1:])

    assert result.status == 1
    assert "-Work.\n+Rest." in result.out
    assert "--- a/.claude/agents/gone.md\n+++ /dev/null" in result.out
    assert "Work." in (project / ".claude/agents/a.md").read_text()
    assert (project / ".claude/agents/gone.md").exists()


def test_an_edited_copy_is_kept_and_is_an_agent_of_its_own(origin, export, listed, cli, project):
    source = origin()
    export("--to", "claude")
    file = project / ".claude/agents/a.md"
    file.write_text(edited := file.read_text() + "Mine.\n")

    assert "was edited" in export("--to", "claude", "--allow-loss")["refused"][0]["reason"]
    assert listed() == ["claude:a", "project:a"]
    assert cli("show", "a", "--format", "json").json["id"] == "project:a"
    assert agents(export("--to", "gemini")["written"]) == ["project:a"]
    source.unlink()
    assert export("--to", "claude")["status"] == 1
    assert file.read_text() == edited


@pytest.mark.parametrize("taken", ["a.md", "A.md", "team/other.md"])
def test_a_file_that_we_did_not_write_keeps_its_name(origin, export, project, taken):
    origin()
    mine = origin(body="Mine.", path=f".claude/agents/{taken}")

    outcome = export("--to", "claude")

    assert (agents(outcome["refused"]), agents(outcome["skipped"])) == (["project:a"], ["claude:a"])
    assert [*(project / ".claude").rglob("*.md")] == [mine]
    assert "Mine." in mine.read_text()


def test_a_file_that_is_no_agent_is_not_overwritten(origin, export, write):
    origin()
    notes = write(".gemini/agents/a.md", "Notes.")
    write(".claude/agents/A.md", "Notes.")

    reasons = [each["reason"] for each in export("--to", "gemini,claude")["refused"]]

    assert "not written by" in reasons[0]
    assert "letter case" in reasons[1]
    assert notes.read_text() == "Notes."


def test_of_two_agents_with_one_name_the_first_copy_stays(origin, export):
    origin(name="a.b")
    export("--to", "gemini")
    origin(name="A-B")

    outcome = export("--to", "gemini")

    assert (agents(outcome["written"]), agents(outcome["refused"])) == (
        ["project:a.b"],
        ["project:a-b"],
    )


def test_a_second_file_with_the_same_id_does_not_take_over_the_copy(origin, export, project):
    origin("tools: Read", path="agents/old.md")
    export("--to", "claude")
    origin(path="agents/new.md")

    [refused] = export("a", "--to", "claude")["refused"]

    assert "agents/old.md" in refused["reason"]
    assert "tools: Read" in (project / ".claude/agents/a.md").read_text()


def test_a_renamed_agent_does_not_leave_its_tools_unremarked(origin, export, cli):
    file = origin()
    export("--to", "claude,gemini")
    origin(name="b", path=file)

    assert "callboard export NAME --to claude,gemini" in cli("export").err


def test_a_link_to_another_tools_folder_holds_no_copies_of_its_own(origin, export, project):
    origin(path="skills/a/SKILL.md")
    export("--to", "skills")
    (project / ".claude").mkdir()
    (project / ".claude/skills").symlink_to("../.agents/skills")

    outcome = export("--check")

    assert (outcome["status"], [each["tool"] for each in outcome["written"]]) == (0, ["skills"])


def test_a_skill_takes_neither_its_own_copies_nor_local_files(origin, export, write, project):
    origin(path="SKILL.md")
    for name in (".env.local", ".env.example", ".pytest_cache/README.md"):
        write(name, "A=1")
    arguments = ("--source", project, "--to", "claude,skills")

    export(*arguments)

    assert export(*arguments, "--check")["status"] == 0
    copied = {*os.listdir(project / ".agents/skills/a")}
    assert copied == {"SKILL.md", ".env.example", ".callboard-export.json"}


def test_no_name_leaves_the_folder(origin, export):
    for number, name in enumerate(["../../up", "CON", "Café", "審査", "x" * 300]):
        origin(name=name, path=f"agents/{number}.md")

    paths = [Path(each["path"]) for each in export("--to", "claude")["written"]]

    assert {each.parent for each in paths} == {Path(".claude/agents")}
    assert {"up", "con-agent", "cafe"} < {each.stem for each in paths}
    assert len(paths) == 5
    assert export("--to", "claude", "--check")["status"] == 0
    with pytest.raises(ValueError, match="in a folder of the project"):
        AgentWriter("up", "../{name}.md", str)


@pytest.mark.parametrize("link", [".gemini", ".gemini/agents/a.md"])
def test_no_link_is_written_through(origin, export, project, tmp_path, link):
    origin()
    (outside := tmp_path / "outside").mkdir()
    (project / link).parent.mkdir(parents=True, exist_ok=True)
    (project / link).symlink_to(outside / "a.md" if link.endswith(".md") else outside)

    assert "symbolic link" in export("--to", "gemini")["refused"][0]["reason"]
    assert [*outside.iterdir()] == []


def test_a_failed_write_leaves_the_old_copy_whole(origin, export, project, monkeypatch):
    origin()
    export("--to", "claude")
    origin(body="Anew.")

    def full(path, target):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)

    assert "No space" in export("--to", "claude")["refused"][0]["reason"]
    assert os.listdir(project / ".claude/agents") == ["a.md"]
    assert "Work." in (project / ".claude/agents/a.md").read_text()


def test_a_copy_goes_only_in_an_export_that_covers_it(origin, export, write):
    gone = origin(name="gone")
    origin()
    origin(name="b", path="team/b.md")
    write("callboard.toml", '[[sources]]\nid = "team"\npath = "team"')
    export("--to", "gemini")
    gone.unlink()

    assert export("a", "--to", "gemini")["removed"] == []
    team = export("--from", "team", "--to", "gemini")  # A built-in plugin has that name too.
    assert (agents(team["written"]), team["removed"]) == (["team:b"], [])
    assert export("--to", "claude")["removed"] == []
    assert agents(export("--to", "gemini")["removed"]) == ["project:gone"]


@pytest.mark.parametrize("text", ["---\nname: a\ntools: [Read\n", ""])
def test_a_broken_origin_keeps_its_copy(origin, export, listed, project, text):
    file = origin()
    export("--to", "gemini")
    file.write_text(text)

    outcome = export("--to", "gemini")

    assert (outcome["removed"], outcome["status"]) == ([], int(bool(text)))
    assert (project / ".gemini/agents/a.md").exists()
    assert listed() == []
    assert export("--check")["status"] == 1


def test_a_source_outside_leaves_no_path_and_may_be_out_of_reach(
    origin, export, write, project, tmp_path, monkeypatch
):
    monkeypatch.setenv("CALLBOARD_TRUST", "1")
    origin(path=tmp_path / "cache/a.md")
    gone = origin(name="gone", path=tmp_path / "cache/gone.md")
    write("callboard.toml", '[[sources]]\nid = "vetted"\npath = "../cache"')
    export("--from", "vetted", "--to", "gemini")
    assert "from vetted:a. Do not edit." in (project / ".gemini/agents/a.md").read_text()

    (tmp_path / "cache").rename(tmp_path / "away")
    unreachable = export("--to", "gemini")
    (tmp_path / "away").rename(tmp_path / "cache")
    gone.unlink()

    assert (unreachable["removed"], unreachable["status"]) == ([], 1)
    assert agents(export("--from", "vetted", "--to", "gemini")["removed"]) == ["vetted:gone"]


def test_a_copy_goes_when_its_origin_is_off_or_loses_a_right_that_it_cannot(
    origin, export, project
):
    origin()
    export("--to", "codex,claude")
    origin("readonly: true")
    assert agents(export("--to", "codex")["removed"]) == ["project:a"]

    export("--to", "codex", "--allow-loss")
    assert export("--to", "codex")["removed"] == []

    origin("status: inactive")
    assert len(export()["removed"]) == 2


def test_the_users_own_agents_and_settings_stay_at_home(
    origin, export, write, callboard_home, project
):
    origin(name="mine", path=callboard_home / ".claude/agents/mine.md")
    write(callboard_home / ".claude/settings.json", '{"permissions": {"deny": ["WebFetch"]}}')
    origin(path=".claude/agents/a.md")

    assert agents(export("--to", "gemini")["written"]) == ["claude:a"]
    assert "tools" not in (project / ".gemini/agents/a.md").read_text()
    assert agents(export("mine", "--to", "gemini")["written"]) == ["claude:mine"]
    assert str(callboard_home) not in (project / ".gemini/agents/mine.md").read_text()
    assert export("--to", "gemini")["removed"] == []
    assert export("--from", "claude", "--to", "gemini")["removed"] == []


def test_copies_from_a_given_source_go_only_when_it_is_given_again(origin, export, tmp_path):
    origin(path=tmp_path / "team/a.md")
    gone = origin(name="gone", path=tmp_path / "team/gone.md")
    export("--source", gone.parent, "--to", "gemini")
    gone.unlink()

    assert export("--to", "gemini")["removed"] == []
    assert agents(export("--source", gone.parent, "--to", "gemini")["removed"]) == ["team:gone"]


def test_only_a_prompt_can_be_copied(export, write):
    write("workflows/flow.yaml", "steps: [{id: one, agent: graph}]")
    write("langgraph.json", '{"graphs": {"graph": "app.py:graph"}}')

    named, everything = export("graph", "flow", "--to", "claude"), export("--to", "claude")

    assert ["callboard mcp" in each["reason"] for each in named["refused"]] == [True, True]
    assert (named["status"], everything["status"]) == (1, 0)
    assert "callboard mcp" in everything["skipped"][0]["reason"]


def test_a_skills_files_come_along_and_go(origin, export, write, listed, project, tmp_path):
    skill = origin(path=".claude/skills/a/SKILL.md").parent
    write(skill / "scripts/run.sh", "echo").chmod(0o755)
    origin(name="inner", path=skill / "references/inner.md")
    (skill / "key").symlink_to(write(tmp_path / "key", "secret"))
    copy = project / ".agents/skills/a"

    [entry] = export("--to", "skills")["written"]
    assert os.access(copy / "scripts/run.sh", os.X_OK)
    assert ([each["key"] for each in entry["losses"]], (copy / "key").exists()) == (
        ["files"],
        False,
    )
    assert listed() == ["skills:a"]

    write(copy / "scripts/run.sh", "edited")
    assert "run.sh was edited" in export("--to", "skills")["refused"][0]["reason"]

    write(copy / "scripts/run.sh", "echo")
    write(copy / "mine.txt")
    shutil.rmtree(skill)
    export("--to", "skills")
    assert os.listdir(copy) == ["mine.txt"]


def test_an_agents_skill_comes_along_to_each_tools_folder_of_skills(
    origin, export, write, listed, cli, project
):
    origin("skills: pdf")
    skill = origin("disable-model-invocation: true", name="pdf", path=".claude/skills/pdf/SKILL.md")
    write(skill.with_name("form.txt"), "Form.")
    before = listed(), cli("check", "--pedantic", "--format", "json").json

    outcome = export("a", "--to", ALL)

    assert agents(outcome["skipped"]) == ["skills:pdf"]
    assert len([*project.glob(".*/skills/pdf/form.txt")]) == 8
    assert "disable-model-invocation" in (project / ".github/skills/pdf/SKILL.md").read_text()
    assert (listed(), cli("check", "--pedantic", "--format", "json").json) == before
    shutil.rmtree(skill.parent)
    assert len(export()["removed"]) == 7


def test_a_manifest_cannot_name_a_file_outside_its_folder(origin, export, write):
    origin()
    export("--to", "skills")
    write(
        ".agents/skills/a/.callboard-export.json",
        '{"version": 1, "files": {"../../../agents/a.md": ""}}',
    )

    assert "damaged" in export("--to", "skills")["refused"][0]["reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "cluade"], "Did you mean claude?"),
        ([], "Say which tool"),
        (["--from", "projet", "--to", "kiro"], "Did you mean project?"),
        (["nobody", "--to", "kiro"], "no agent 'nobody'"),
    ],
)
def test_a_mistake_is_explained(origin, cli, arguments, message):
    origin()

    result = cli("export", *arguments)

    assert result.status != 0
    assert message in result.err
