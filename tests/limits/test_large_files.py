"""Every reader refuses what is too large, at the default limits."""

import json
import os
from itertools import pairwise

import pytest

LAUGHS = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{last}'] * 9)}]\n" for last, name in pairwise("abcdefghijk")
)
LONG_KEY = f"a: &a\n  ? {'k' * 100_000}\n  : 1\nb: [{'*a, ' * 20_000}]\n"
DEEP_ALIASES = "a0: &a0 x\n" + "".join(
    f"a{n + 1}: &a{n + 1} {'[' * 50}*a{n}{']' * 50}\n" for n in range(100)
)
DEEP = "[" * 100_000
HUGE = None
BOMBS = {
    "laughs.yaml": (LAUGHS, "values_per_file = 1,000,000"),
    "key.yaml": (LONG_KEY, "values_per_file = 1,000,000"),
    "aliases.yaml": (DEEP_ALIASES, "nesting = 64"),
    "deep.yaml": (f"a: {DEEP}", "nesting = 64"),
    "deep.json": (DEEP, "nesting = 64"),
    "deep.toml": (f"a = {DEEP}", "nesting = 64"),
    "closed.toml": (f"a = {'[' * 70}{']' * 70}", "nesting = 64"),
    "dotted.toml": (f"a = {{{'a.' * 500_000}a = 1}}", "nesting = 64"),
    "huge.yaml": (HUGE, "file_bytes = 8,388,608"),
    "huge.json": (HUGE, "file_bytes = 8,388,608"),
    "huge.toml": (HUGE, "file_bytes = 8,388,608"),
}


@pytest.fixture
def plant(write):
    """Write a file, which for `HUGE` is a sparse one of 64 GB."""

    def plant(path, text):
        file = write(path, (text or "").encode())
        if text is HUGE:
            os.truncate(file, 2**36)
        return file

    return plant


@pytest.fixture
def ask(write):
    write("workflows/ask.yaml", "steps: [{id: a, approval: Sure}]")
    return "workflow", "run", "ask", "--engine", "memory", "--input-file"


def refusals(done):
    """Return what is said of each path under the project."""
    said = json.loads(done.out)["diagnostics"]
    return {os.path.relpath(each["path"]): each["message"] for each in said}


def unmet(limits, said):
    return {path: said.get(path) for path in limits if limits[path] not in said.get(path, "")}


def test_an_agent_in_any_syntax_is_refused_and_the_others_are_listed(capped, plant, project):
    names = {"yaml": "root_agent.yaml", "json": "opencode.json", "toml": ".codex/agents/a.toml"}
    limits = {"agents/pipe.md": "not a regular file"}
    for name, (text, limit) in BOMBS.items():
        files = {f"agents/{name}/{names[name.partition('.')[2]]}": text}
        if name.endswith(".yaml"):
            files[f"agents/{name}.md"] = text and f"---\nname: bomb\n{text}\n---\nHello."
        for path, content in files.items():
            plant(path, content)
            limits[path] = limit
    plant("agents/good.md", "---\nname: good\ndescription: Fine.\n---\nHello.")
    os.mkfifo(project / "agents/pipe.md")

    done = capped("list", "--format", "json")

    assert unmet(limits, refusals(done)) == {}
    assert "project:good" in [agent["id"] for agent in json.loads(done.out)["agents"]]


def test_a_workflow_of_ours_or_of_orkas_is_refused(capped, plant):
    bombs = {name: bomb for name, bomb in BOMBS.items() if not name.endswith(".toml")}
    bombs["orka.yml"] = f"orchestrator: {{agents: [a]}}\nagents: []\n{LAUGHS}", "values_per_file"
    for name, (text, _) in bombs.items():
        plant(f"workflows/{name}", text)

    said = refusals(capped("check", "--format", "json"))

    assert unmet({f"workflows/{name}": limit for name, (_, limit) in bombs.items()}, said) == {}


@pytest.mark.parametrize("name", ["laughs.yaml", "deep.json", "dotted.toml", "huge.json"])
def test_an_input_file_is_refused(capped, plant, ask, name):
    text, limit = BOMBS[name]

    done = capped(*ask, plant(name, text))

    assert (done.status, limit in done.err) == (2, True)


@pytest.mark.parametrize(("name", "start"), [("many.json", ""), ("many.toml", "a = ")])
def test_values_count_in_every_syntax(capped, plant, ask, name, start):
    plant("callboard.toml", "[limits]\nvalues_per_file = 1000")

    done = capped(*ask, plant(name, f"{start}[{'[],' * 2_000_000}1]"))

    assert "values_per_file = 1,000." in done.err


def test_an_endless_input_is_refused(capped, ask, project):
    os.mkfifo(project / "pipe")

    assert "file_bytes = 8,388,608" in capped(*ask, "-", stdin="/dev/zero").err
    assert "not a regular file" in capped(*ask, "/dev/zero").err
    assert "not a regular file" in capped(*ask, "pipe").err


def test_a_raised_limit_lets_the_input_in(capped, plant, ask):
    plant("callboard.toml", "[limits]\nnesting = 80")
    file = plant("deep.json", "[" * 70 + "]" * 70)

    assert capped(*ask, file).status == capped(*ask, "-", stdin=file).status == 3


@pytest.mark.parametrize("name", ["dotted.toml", "huge.toml"])
def test_settings_are_refused(capped, plant, name):
    text, limit = BOMBS[name]
    plant("callboard.toml", text)

    assert limit in capped("list").err


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("cases.yaml", LAUGHS, "values_per_file"),
        ("cases.jsonl", HUGE, "file_bytes"),
        ("cases.jsonl", f'{{"task": {DEEP}}}', "nesting"),
    ],
    ids=["aliases", "size", "nesting"],
)
def test_routing_cases_are_refused(capped, plant, name, text, limit):
    done = capped("check", "--cases", plant(name, text))

    assert f"passes the limit {limit}" in done.out + done.err


def test_a_source_of_too_many_files_is_refused(capped, plant):
    plant("callboard.toml", "[limits]\nfiles_per_source = 20")
    for number in range(21):
        plant(f"agents/{number}.txt", "")

    assert "files_per_source = 20" in refusals(capped("list", "--format", "json"))["agents"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "slips.yaml",
            f"a: {'x' * 3_000_000}\n" + "".join(f"b{n}:1\nc{n}: 1\n" for n in range(40)),
        ),
        (
            "slips.toml",
            f"a = '{'x' * 3_000_000}'\n" + "".join(f"b{n} = True\n" for n in range(150)),
        ),
        ("slips.json", f"['{'x' * 3_000_000}']"),
    ],
    ids=["yaml", "toml", "json"],
)
def test_a_long_file_is_not_read_again_for_each_slip(capped, plant, ask, name, text):
    assert "This is not valid" in capped(*ask, plant(name, text)).err


def test_a_workflow_full_of_errors_is_checked_only_so_far(capped, plant):
    steps = [{"id": f"s{n}", "approval": "Sure?", "input": f"$steps.x{n}"} for n in range(2000)]

    done = capped("workflow", "check", plant("wrong.json", json.dumps({"steps": steps})))

    assert "stopped after 50 errors" in done.out


def test_a_long_list_of_tools_is_read(capped, plant):
    tools = ",".join(f"t{n}" for n in range(80_000))
    plant(
        "agents/handy.md", f"---\nname: handy\ndescription: Has all.\ntools: {tools}\n---\nHello."
    )

    assert "handy" in capped("list").out
