"""`--changed` runs the cases that a change can affect, and no others."""

import subprocess

import pytest

from callboard_evals.cases import read_cases
from callboard_evals.changes import Changes

SKILL = "---\nname: style\ndescription: House style.\n---\nSee the guide."
TARGETS = {
    "helper": "agent: helper",
    "lead": "agent: lead",
    "loner": "agent: loner",
    "flow": "workflow: flow",
    "picks": "workflow: picks",
}


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture(autouse=True)
def repository(agent, write, cases):
    agent("helper", header="tools: Read\nskills: [style]")
    agent("lead", header="tools: Agent(helper)")
    agent("loner", "Work alone, or ask the spare.", header="tags: [solo]")
    agent("spare")
    write(".claude/skills/style/SKILL.md", SKILL)
    write(".claude/skills/style/docs/guide.md", "Be brief.")
    write("workflows/flow.yaml", "steps: [{id: a, parallel: [{id: b, workflow: inner.yaml}]}]")
    write("workflows/inner.yaml", "steps: [{id: c, agent: lead, fallback_agent: spare}]")
    write("workflows/picks.yaml", "steps: [{id: d, select: {tags: solo}}]")
    write("callboard.toml", "[agents.loner]\npriority = 10\n")
    cases({name: f"{target}, expect: {{contains: Done}}" for name, target in TARGETS.items()})
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Start")


def test_a_change_affects_the_cases_that_reach_it(project, make_board):
    board = make_board()
    users_of_helper, everything = "helper lead flow", " ".join(TARGETS)
    for path, added, expected in [
        ("README.md", "Hello.", ""),
        (".claude/agents/lead.md", " More.", "lead flow"),
        (".claude/agents/helper.md", " More.", users_of_helper),
        (".claude/agents/spare.md", " More.", "loner flow picks"),
        (".claude/skills/style/docs/guide.md", " More.", users_of_helper),
        (".claude/skills/style/néw file.txt", "Untracked.", users_of_helper),
        (".claude/skills/style/SKILL.md", None, users_of_helper),
        ("workflows/inner.yaml", "\n# A comment.", "flow"),
        ("workflows/inner.yaml", None, "flow"),
        ("callboard.toml", "# A comment.", ""),
        ("callboard.toml", '[agents."claude:he*"]\nread_only = true', users_of_helper),
        ("callboard.toml", None, "loner picks"),
        ("callboard.toml", "[models]\nmax_turns = 3", everything),
        ("callboard.lock", "version = 1", everything),
        (".claude/settings.json", '{"permissions": {"deny": ["Read"]}}', everything),
        ("evals/a.yaml", "\n# A comment.", everything),
    ]:
        before = file.read_text() if (file := project / path).exists() else None
        file.unlink() if added is None else file.write_text((before or "") + added)
        board.reload()
        affected = filter(Changes(board, "main").affect, read_cases(board, [], print))
        assert [case.name for case in affected] == expected.split(), (path, added)
        file.unlink() if before is None else file.write_text(before)


def test_only_the_affected_cases_run(agent, cli, failures, scripted_model):
    scripted_model.always("Done.")
    unchanged = cli("eval", "--changed=main")
    assert (unchanged.status, unchanged.out) == (
        0,
        "0 passed, 0 failed, 5 unchanged and not run.\n",
    )

    git("switch", "-c", "topic")
    agent("lead", "Lead well.", header="tools: Agent(helper)")
    git("commit", "-am", "Reword")
    assert failures("--changed=main") == {"lead": "", "flow": ""}


def test_a_bad_revision_is_refused(cli, project):
    for revision in ("mian", "--output=x", ""):
        result = cli("eval", f"--changed={revision}")
        assert result.status == 2
        assert f"git knows no revision '{revision}'" in result.err

    (project / ".git/HEAD").unlink()
    assert "--changed needs a git repository" in cli("eval", "--changed=main").err
