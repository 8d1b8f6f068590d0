"""`--record` and `--replay`."""

import shutil

import pytest

from callboard import Limits
from callboard.testing import HttpError, ToolCall
from callboard_evals.recordings import (
    Call,
    Message,
    Prompt,
    RecordedRun,
    Reply,
    read_recording,
    write_recording,
)

KEY = "correct-horse-battery-staple"
TOKEN = "ghp_" + "Ab1" * 12
EXPECT = "contains: SQL, calls: Read, rubric: Names it., max_cost: 1"


@pytest.fixture
def recording(agent, write, cases, failures, project, scripted_model, monkeypatch):
    """Record a case that reads a file by its full path, is judged, and has a price."""

    def reply(asked):
        if "grade" in asked.instructions:
            return {"reason": "It does.", "passed": True}
        read = ToolCall("read_file", {"path": str(project / "login.py")})
        return "SQL injection" if asked.tool_results else read

    scripted_model.always(reply)
    monkeypatch.setenv("ACME_API_KEY", KEY)
    write(
        "callboard.toml", '[models]\nprices = {"ollama:scripted:latest" = {input = 9, output = 9}}'
    )
    write("login.py", f"query = 1\nfirst = '{KEY}'\nsecond = '{TOKEN}'\n")
    agent("helper", "Review the code.\nBe brief.")
    cases({"finds it": f"task: Review login.py, expect: {{{EXPECT}}}"})
    assert failures("--record") == {"finds it": ""}
    return project / "evals/recordings/a/finds-it.yaml"


def test_a_recording_is_stable_and_replays_in_a_clone_with_no_model(
    recording, cli, project, tmp_path, scripted_model, monkeypatch
):
    text = recording.read_text()
    recorded = cli("eval", "--record", "--format=json").json
    assert recording.read_text() == text
    assert "version: 1" in text
    assert "instructions: |-\n        Review the code.\n        Be brief.\n" in text
    assert not any(each in text for each in (KEY, TOKEN, str(tmp_path)))

    clone = shutil.move(project, tmp_path / "elsewhere")
    monkeypatch.chdir(clone)
    for file in (*clone.rglob("*.yaml"), *clone.rglob("*.md"), clone / "login.py"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))  # As git does on Windows.
    monkeypatch.setenv("CALLBOARD_HOME", str(tmp_path / "fresh"))
    scripted_model.models.clear()
    scripted_model.requests.clear()
    replayed = cli("eval", "--replay", "--format=json").json

    assert (replayed["passed"], scripted_model.requests) == (1, [])
    assert replayed["cost"] == recorded["cost"] > recorded["cases"][0]["cost"] > 0
    assert not any(row["cost"] for row in cli("usage", "--format=json").json["rows"])


def test_a_replay_says_what_has_changed(recording, project, failures):
    helper, evals = ".claude/agents/helper.md", "evals/a.yaml"
    for path, old, new, said in [
        (helper, "brief", "thorough", "Changed instructions:\n- Be brief.\n+ Be thorough."),
        (helper, "Read", "Read, Grep", "--allow:\n+ search_files"),
        (helper, "Read", "Read\nmodel: opus", "Changed model:"),
        (evals, "Review", "Audit", "Changed task or input:\n- Review login.py\n+ Audit login.py"),
        (evals, "Names it", "Fixes it", "The prompt of rubric-judge has changed"),
        (evals, "max_cost: 1", "max_cost: 0", "max_cost: It cost $"),
        (evals, "max_cost: 1", "max_seconds: 999", "The recording has no time"),
        (evals, "finds it", "renamed", "The case has no recording"),
        ("login.py", "query = 1", "query = 2", "Changed tool's result:"),
    ]:
        text = (file := project / path).read_text()
        file.write_text(text.replace(old, new))
        (found,) = failures("--replay").values()
        assert said in found
        file.write_text(text)


def test_a_failed_run_keeps_the_recording_and_a_bad_one_is_refused(recording, cli, scripted_model):
    text = recording.read_text()
    scripted_model.always(HttpError(400))
    assert "was not recorded" in cli("eval", "--record").err
    assert recording.read_text() == text

    for old, new, said in [("version: 1", "version: 2", "Upgrade"), ("reply:", "re:", "damaged")]:
        recording.write_text(text.replace(old, new))
        result = cli("eval", "--replay")
        assert result.status == 2
        assert said in result.err


def test_a_replay_hides_no_failure(agent, write, cases, failures, scripted_model):
    scripted_model.always(lambda asked: f"Use {TOKEN}" if "Leak" in asked.prompt else "Hello.")
    agent("helper")
    write("workflows/on.yaml", "error_handling: continue\nsteps: [{id: one, agent: helper}]")
    cases(
        {
            "leaks": "task: Leak, expect: {not_contains: ghp_}",
            "goes on": "workflow: on, expect: {never_calls: Bash}",
            "slow": "task: Go, expect: {max_seconds: 0}",
        }
    )
    recorded = failures("--record")
    assert recorded["goes on"] == ""
    replayed = failures("--replay")
    assert "no recording" in replayed["leaks"]
    assert replayed["slow"] == recorded["slow"] != ""

    agent("helper", "Something else.")
    assert "has changed" in failures("--replay")["goes on"]


def test_any_text_is_read_back_as_it_was_written(project):
    texts = ["1e3", "tRue", "no", "~", "<<", " a \n\tb \n\n", "a\r\nb", "\x85\u2028\n", "\0\x1b", "é😀\n", "```\n---\n", "\ufeff", "09"]  # fmt: skip
    said = [Message(role="user", content=text) for text in texts]
    calls = [
        Call(step="s", prompt=Prompt(agent="a"), messages=said[: n + 1], reply=Reply(text=text, cost=1e-7))
        for n, text in enumerate(texts)
    ]  # fmt: skip
    runs = [RecordedRun(calls=calls)]

    write_recording(project / "r.yaml", "case", runs, Limits())

    assert read_recording(project / "r.yaml", Limits()) == runs
    assert (project / "r.yaml").read_text().count("role: user") == len(texts)
