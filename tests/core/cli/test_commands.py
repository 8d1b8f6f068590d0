import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest

KIT = '''
    from typing import Any
    from callboard import agent, hookimpl

    @agent(capabilities=["counting"])
    def word_count(text: str) -> int:
        """Count the words in a text."""
        return len(text.split())

    @agent
    def typed(text: str, n: int, on: bool = False, many: list[int] = (), free: Any = None) -> dict:
        """Give back its arguments."""
        return locals()

    @agent
    def broken() -> None:
        """Fail."""
        raise RuntimeError("boom")

    @hookimpl
    def callboard_agents():
        return [word_count, typed, broken]
'''
ASKS = "steps: [{id: a, agent: word-count, input: a b}, {id: ok, approval: Ship it}]"


@pytest.fixture(autouse=True)
def kit(install):
    install("kit", KIT)


def test_one_agents_output_stands_alone_on_stdout_with_progress_on_stderr(cli):
    result = cli("run", "a b c", "--capability", "counting")

    assert (result.status, result.out) == (0, "3\n")
    assert "kit:word-count: has the capability counting" in result.err
    assert cli("run", "a b", "--agent", "word-count", "--quiet").err == ""


def test_a_run_as_json_has_the_contracts_shape(cli):
    run = cli("run", "{{ a }} $b", "--agent", "word-count", "--format", "json").json

    assert {"run_id", "status", "output", "error", "waiting", "steps"} <= run.keys()
    assert (run["status"], run["output"], run["error"], run["waiting"]) == (
        "succeeded",
        4,
        None,
        [],
    )
    assert {"key", "id", "agent", "status", "attempts", "output", "error"} <= run["steps"][0].keys()


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ("text=007 n=7 on=yes", {"text": "007", "n": 7, "on": True}),
        ("text=a=b n=1 many=1,2", {"text": "a=b", "many": [1, 2]}),
        ("text=true n=1 many=1 many=2", {"text": "true", "many": [1, 2]}),
        ("text= n=1 many=[3] free=1.10", {"text": "", "many": [3], "free": "1.10"}),
        ('text=x n=1 free={"a":1}', {"free": {"a": 1}}),
    ],
)
@pytest.mark.parametrize("command", [("run", "--agent", "typed"), ("workflow", "run", "w.yaml")])
def test_input_values_are_coerced_by_the_schema(cli, write, command, pairs, expected):
    keys = ", ".join(f"{key}: $input.{key}" for key in ("text", "n", "on", "many", "free"))
    write("w.yaml", f"steps: [{{id: a, agent: typed, input: {{{keys}}}}}]")
    inputs = [word for pair in pairs.split() for word in ("--input", pair)]

    output = cli(*command, *inputs, "--format", "json", "--engine", "memory").json["output"]

    assert {key: output[key] for key in expected} == expected


def test_pairs_are_laid_over_an_input_file_or_stdin(cli, write):
    write("in.yaml", "text: filed\nn: 1")
    run = ("run", "--agent", "typed", "--format", "json", "--input-file")

    assert cli(*run, "in.yaml", "--input", "n=2").json["output"]["n"] == 2
    assert cli(*run, "-", input='{"text": "piped", "n": 1}').json["output"]["text"] == "piped"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("run --agent broken", 1, "RuntimeError: boom"),
        ("run --capability juggling --isolated", 1, "No agent matches"),
        ("select --capability countng --no-fallback", 1, "Did you mean counting?"),
        ("run", 2, "nothing to run"),
        ("run --agent word-cuont", 2, "Did you mean word-count?"),
        ("run --agent word-count", 2, "'text' is missing"),
        ("run --agent word-count --tag x", 2, "one or the other"),
        ("run --agent typed --input text=a --input n=many", 2, "valid integer"),
        ("run --agent typed --input oops", 2, "KEY=VALUE"),
        ("run --agent typed --input-file nowhere.json", 2, "cannot be read"),
        ("run x --agent word-count --format jsno", 2, "Did you mean json?"),
        ("run x --agent word-count --allow everything", 2, "no right"),
        ("list --format mermaid", 2, "cannot present"),
        ("list --project nowhere", 2, "not a folder"),
        ("lsit", 2, "Did you mean list?"),
        ("show ghost", 2, "no agent 'ghost'"),
        ("workflow run code-reveiw", 2, "Did you mean code-review?"),
        ("workflow graph nowhere.yaml", 2, "no workflow file"),
        ("runs show ghost", 2, "no run 'ghost'"),
    ],
)
def test_a_mistake_gets_its_exit_status_and_a_clear_line(cli, arguments, status, words):
    result = cli(*arguments.split())

    assert (result.status, words in result.err) == (status, True), result.err


def test_a_faulty_workflow_exits_2_and_leaves_no_run(cli, write):
    write("w.yaml", "steps:\n- {id: a, agent: word-count, input: x}\n- {id: b, agent: ghost}")

    checked, ran = cli("workflow", "check", "w.yaml"), cli("workflow", "run", "w.yaml")

    assert (checked.status, "w.yaml:3: unknown-agent" in checked.out) == (2, True)
    assert (ran.status, "w.yaml:3: unknown-agent" in ran.err) == (2, True)
    assert cli("runs", "list", "--format", "json").json == {"runs": []}


def test_workflows_are_listed_with_those_that_cannot_be_read(cli, write):
    write("workflows/Good.YML", f"description: Asks.\n{ASKS}")
    write("workflows/bad.yaml", "stpes: []")

    result = cli("workflow", "list", "--format", "json")

    assert {"good", "review:code-review"} <= {each["id"] for each in result.json["workflows"]}
    assert (result.status, "Did you mean steps?" in result.err) == (0, True)


def test_a_waiting_run_exits_3_and_is_approved_from_another_folder(
    cli, write, tmp_path, monkeypatch
):
    write("workflows/inner.yaml", "steps: [{id: ok, approval: Ship it}, {id: p, agent: prompted}]")
    write("team/prompted.md", "---\nname: prompted\ndescription: Is found\n---\nHi.")
    waiting = cli("workflow", "run", "inner", "--source", "team", "--run-id", "r")
    assert (waiting.status, "callboard runs approve r" in waiting.err) == (3, True)

    monkeypatch.chdir(tmp_path / "user")
    assert cli("runs", "list", "--format", "json").json["runs"] == []
    assert "waiting" in cli("runs", "list", "--everywhere").out
    run = cli("runs", "approve", "r", "-m", "fine", "--format", "json").json

    assert run["steps"][1]["agent"] == "team:prompted"
    assert run["error"]["code"] != "NOT_FOUND"
    assert "fine" in cli("runs", "show", "r").out


def test_reject_cancel_and_prune(cli, write):
    write("w.yaml", ASKS)
    for name in ("a", "b", "c"):
        cli("workflow", "run", "w.yaml", "--run-id", name)
    cli("runs", "approve", "c")

    statuses = [
        cli("runs", verb, name).status
        for verb, name in (("reject", "a"), ("cancel", "b"), ("cancel", "c"))
    ]

    assert statuses == [0, 0, 1]
    assert cli("runs", "prune").out == "Deleted 0 runs.\n"
    assert cli("runs", "prune", "--older-than", "0").out == "Deleted 3 runs.\n"


def test_events_go_to_a_file_as_json_lines(cli, project):
    cli("run", "a", "--agent", "word-count", "--events", "events.jsonl")

    events = [json.loads(line) for line in (project / "events.jsonl").read_text().splitlines()]

    assert {"handoff:start", "handoff:complete", "execution:graph"} < {e["event"] for e in events}


@pytest.mark.parametrize(("typed", "status"), [("approve", 0), ("reject", 1), ("", 3)])
def test_at_a_terminal_an_approval_is_asked_for(write, typed, status):
    write("w.yaml", ASKS)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "callboard", "workflow", "run", "w.yaml"]
    child = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, f"{typed}\n".encode())
    screen = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(ours, 4096):
            screen += chunk
    os.close(ours)

    assert child.wait() == status
    assert b"Ship it (approve, reject, later)" in screen
    assert b"\x1b[" in screen


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("callboard wor", "workflow"),
        ("callboard show kit:w", "kit:word-count"),
        ("callboard workflow run code", "code-review"),
        ("callboard list --capability cou", "counting"),
    ],
)
def test_the_shell_completes_commands_and_names(line, offered):
    words = {
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
        "_CALLBOARD_COMPLETE": "bash_complete",
    }

    done = subprocess.run(
        [sys.executable, "-m", "callboard"],
        env=os.environ | words,
        capture_output=True,
        text=True,
        check=True,
    )

    assert f"plain,{offered}" in done.stdout.split()


def test_a_closed_pipe_ends_the_command_in_silence():
    command = [sys.executable, "-m", "callboard", "list"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()

        assert (child.stderr.read(), child.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("word", "status"), [("no", "skipped"), ("False", "skipped"), ("yes", "succeeded")]
)
def test_an_input_that_is_a_whole_condition_is_a_flag(cli, write, word, status):
    write("w.yaml", "steps: [{id: a, agent: word-count, input: x, when: input.publish}]")

    result = cli(
        "workflow",
        "run",
        "w.yaml",
        "--input",
        f"publish={word}",
        "--format",
        "json",
        "--events",
        "-",
    )

    assert (result.json["steps"][0]["status"], '"run:end"' in result.err) == (status, True)
    assert "Did you mean publish?" in cli("workflow", "run", "w.yaml", "--input", "pubish=no").err


def test_text_that_is_not_utf_8_is_bad_usage(cli):
    assert cli("run", "caf\udce9", "--agent", "word-count").status == 2


def test_stdin_is_decoded_as_a_file_is(cli):
    piped = "run", "--agent", "word-count", "--input-file", "-"

    assert cli(*piped, input="two words".encode("utf-16")).out == "2\n"
    assert "read as Windows-1252" in cli(*piped, input=b"caf\xe9").err
