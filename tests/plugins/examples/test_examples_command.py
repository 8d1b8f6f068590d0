import asyncio
import json
import shutil
from pathlib import Path

import pytest
import yaml

import callboard_examples
from callboard import Middleware, hookimpl
from callboard.testing import HttpError, check_plugin
from callboard_examples.generation import Generation

FILE = "callboard.examples.yaml"
SAMPLE = Path(__file__).parents[2] / "promises/samples/examples-1" / FILE


@pytest.fixture(autouse=True)
def team(write, scripted_model):
    write("agents/baker.md", "---\nname: baker\ndescription: Knows bread.\n---\nBake.")
    write("agents/dba.md", "---\nname: dba\ndescription: Tunes databases.\n---\nTune.")

    def examples(request):
        about = json.loads(request.prompt.splitlines()[0])["description"]
        return {"examples": [f"{about} {n}" for n in (1, 1, 2, 3, 4, 5)] + [" "]}

    scripted_model.always(examples)


def entries(project):
    return yaml.safe_load((project / FILE).read_text())["agents"]


def notes(cli, *arguments):
    found = cli("check", "--format=json", *arguments).json["diagnostics"]
    return [(each["code"], each["level"]) for each in found if "example" in each["code"]]


def test_it_keeps_the_contract_of_a_plugin():
    check_plugin(callboard_examples, name="examples")


def test_only_new_and_changed_agents_are_generated(cli, write, project, scripted_model):
    first = cli("examples", "generate")
    assert (first.status, len(scripted_model.requests)) == (0, 2)
    assert "[2/2]" in first.err
    assert "tokens, $" in first.out
    generated = entries(project)["project:dba"]["generated"]
    assert generated["examples"] == [f"Tunes databases. {n}" for n in (1, 2, 3, 4)]
    assert "scripted" in generated["model"]
    assert cli("show", "dba", "--format=json").json["examples"] == generated["examples"]
    assert notes(cli) == []

    write("agents/dba.md", "---\nname: dba\ndescription: Restores backups.\n---\nTune.")
    assert notes(cli) == [("stale-examples", "note")]
    second = cli("examples", "generate", "--count=1", "--format=json").json
    assert (second["written"], second["unchanged"]) == ({"project:dba": ["Restores backups. 1"]}, 1)


def test_what_people_wrote_survives_a_rewrite(cli, project, make_board):
    shutil.copy(SAMPLE, project)
    assert make_board().agent("dba").examples == (
        "vacuum is too slow",
        "why does this query scan the table?",
        "a reviewer reworded this one",
    )

    assert cli("examples", "generate", "--force", "--count=1").status == 0
    assert cli("examples", "add", "dba", "yes: #1\n'x'").status == 0

    text, dba = (project / FILE).read_text(), entries(project)["project:dba"]
    for line in SAMPLE.read_text().splitlines():
        assert line.partition("# ")[2] in text
    assert "  # The kitchen.\n  project:baker:" in text
    assert dba["examples"] == ["yes: #1 'x'", "a reviewer reworded this one", "vacuum is too slow"]
    assert dba["generated"]["examples"] == ["Tunes databases. 1"]


def test_a_failure_keeps_the_rest_and_the_next_run_finishes(cli, project, scripted_model):
    scripted_model.reply(HttpError(400, "No."))
    result = cli("examples", "generate")
    assert (result.status, len(entries(project))) == (1, 1)
    assert "left to do: 1" in result.out
    assert len(cli("examples", "generate", "--format=json").json["written"]) == 1


def test_a_budget_holds_for_all_the_agents_together(cli, write, project):
    spent = cli("examples", "generate", "dba", "--format=json").json["usage"]
    for number in range(5):
        write(f"agents/a{number}.md", f"---\ndescription: Tunes engine {number}.\n---\nTune.")
    budget = int(3.5 * sum(spent.values()))
    write("callboard.toml", f"[models]\ntoken_budget = {budget}")

    result = cli("examples", "generate", "--format=json")

    assert (result.status, len(result.json["written"]), result.json["left"]) == (1, 3, 3)
    assert sum(result.json["usage"].values()) <= budget
    assert "token_budget" in result.err


def test_a_persons_example_wins_over_the_same_one_by_a_model(cli):
    cli("examples", "generate")
    assert cli("examples", "add", "dba", "Knows bread. 1").err == ""
    assert cli("select", "Knows bread. 1", "--format=json").json["best"]["name"] == "dba"


def test_adding_an_example_corrects_a_pick(cli, write):
    task = "Knows bread"
    assert cli("select", task, "--format=json").json["best"]["name"] == "baker"
    assert cli("examples", "add", "dba", task).err == ""
    assert cli("select", f"{task.lower()}?", "--format=json").json["best"]["name"] == "dba"
    assert cli("examples", "add", "dba", task, "--format=json").json["added"] is False

    cases = write("cases.yaml", "- {task: 'knows bread!', expected: dba}")
    assert notes(cli, "--cases", cases) == [("example-is-case", "note")]
    write("agents/dba.md", "---\nname: other\ndescription: Tunes databases.\n---\nTune.")
    assert notes(cli) == [("stale-examples", "note")]


@pytest.mark.parametrize("text", ["agents: [1, 2]\n", "version: 2\n", "a: 1\n---\n{", "- a\n"])
def test_a_file_that_cannot_be_edited_is_left_alone(cli, write, text, scripted_model):
    file = write(FILE, text)
    for command in (["add", "dba", "a task"], ["generate"]):
        result = cli("examples", *command)
        assert (result.status, file.read_text()) == (2, text)
        assert FILE in result.err
    assert scripted_model.requests == []
    assert "dba" in cli("list").out


@pytest.mark.parametrize("task", [" ", "x" * 501])
def test_an_example_is_a_sentence(cli, project, task):
    assert cli("examples", "add", "dba", task).status == 2
    assert not (project / FILE).exists()


async def test_an_interruption_leaves_no_run_to_resume(make_board):
    asked = asyncio.Event()

    class Stall:
        @hookimpl
        def callboard_middleware(self):
            async def stall(call, proceed):
                asked.set()
                await asyncio.Event().wait()

            return [Middleware("stall", model=stall)]

    board = make_board(engine="sqlite", plugins=[Stall()])
    work = asyncio.create_task(Generation(board, None, 1, print).run([board.agent("dba")]))
    await asked.wait()
    work.cancel()
    await asyncio.wait([work])

    assert [run.status for run in await make_board(engine="sqlite").runs.list()] == ["cancelled"]
