"""The manual's examples are run, and its links followed."""

import importlib
import inspect
import re
import shlex
from pathlib import Path

import pytest

from callboard import Agent, Callboard, Failure, Setback, agent, hookspecs
from callboard.testing import check_plugin

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HOOKS = [name for name in vars(hookspecs) if name.startswith("callboard_")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_leads_to_a_file(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)

    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readmes_plugin_counts_words(install, cli):
    install("textkit", blocks("README.md", "python")[0])

    assert cli("run", "one two", "--agent", "word-count").out == "2\n"


def test_the_embedding_example_runs(capsys):
    exec(blocks("docs/library.md", "python")[0], {})

    assert "\n2\nflowchart LR" in capsys.readouterr().out


@pytest.mark.parametrize("text", blocks("docs/workflows.md", "yaml"), ids=["first", "scopes"])
def test_the_example_workflows_pass_the_checker(write, text):
    board = Callboard()
    board.register(agent(name="word-count")(lambda text: 1))

    assert board.check_workflow(write("example.yaml", text)).diagnostics == []


@pytest.mark.parametrize("hook", HOOKS)
def test_every_hook_has_an_entry_with_an_example(hook):
    entry = re.search(rf"^### `{hook}`$(.*?)^##", (ROOT / "docs/hooks.md").read_text(), re.MULTILINE | re.DOTALL)

    assert entry, f"docs/hooks.md needs a heading for {hook}."
    assert f"@hookimpl\ndef {hook}(" in entry[1]


def test_every_entry_is_of_a_hook():
    entries = re.findall(r"^### `(\w+)`", (ROOT / "docs/hooks.md").read_text(), re.MULTILINE)

    assert set(entries) <= set(HOOKS)


class TestTheHookExamples:
    @pytest.fixture(autouse=True)
    def textkit(self, install):
        source = "\n".join(["from callboard import *", *blocks("docs/hooks.md", "python")])
        install("textkit", source, distribution="callboard-textkit")
        return importlib.import_module("callboard_textkit")

    @pytest.fixture
    def board(self, make_board):
        return make_board(discover=True)

    def test_each_adds_a_record_that_keeps_its_contract(self, textkit):
        added = {each.partition(":")[0] for each in check_plugin(textkit)}

        assert {f"callboard_{each}" for each in added} == set(HOOKS)

    def test_the_agents_workflow_runner_and_service_work(self, board):
        board.register(Agent(name="greet", runner="template", instructions="Hello, $who."))

        assert board.handoff_sync("reading-time", {"text": "a " * 460}) == 2
        assert board.run_workflow_sync("measure", {"text": "a b"}).output == 2
        assert board.handoff_sync("greet", {"who": "you"}) == "Hello, you."
        assert board.service("tally") is board.service("tally")
        assert board.diagnostics == []  # The listener, too, has heard all this without failing.

    def test_the_providers_strategy_renderer_and_command_shape_a_list(self, write, cli):
        write("agents/scribe.txt", "Agent: scribe\nWrite it down.")
        write("agents/sketch.md", "---\nname: sketch\ntags: [draft]\n---\nDraw.")

        listed = cli("list", "--format", "ids").out.split()

        assert {"project:scribe", "textkit:to-french"} <= set(listed)
        assert "project:sketch" not in listed
        assert "project:scribe" in cli("untagged", "--format", "ids").out

    def test_the_policy_waits_for_a_timeout_only(self, textkit):
        errors = Failure("TIMEOUT", "Slow."), Failure("NOT_FOUND", "Gone.")

        assert [textkit.patient(Setback(each)).action for each in errors] == ["retry", "stop"]

    def test_the_format_and_the_rules_apply(self, write, board):
        write("agents/ping.md", "---\nname: ping\nwebhook: http://127.0.0.1/ping\n---\nPing.")

        review = board.check_workflow(write("verse.yaml", "chain: [poet]"))

        assert [each.code for each in review.diagnostics] == ["no-timeout"]
        assert [each.what for each in board.untrusted()] == ["the webhook http://127.0.0.1/ping"]

    def test_the_tests_of_the_testing_page_pass(self, request):
        exec(blocks("docs/testing.md", "python")[0], page := {})
        tests = [page[name] for name in page if name.startswith("test_")]

        assert tests
        for test in tests:
            test(*map(request.getfixturevalue, inspect.signature(test).parameters))


def commands(text):
    return [shlex.split(line, comments=True) for line in text.splitlines()]


def test_the_guide_starts_with_the_commands_that_plugins_new_prints(cli):
    first, *rest = commands(blocks("docs/plugins.md", "sh")[0])

    printed = commands("\n".join(cli(*first[1:], "--format", "json").json["next"]))

    # They differ only in how they call Python and its installer.
    assert [each[-2:] for each in printed] == [each[-2:] for each in rest]
    assert printed[2] == rest[2]


def test_the_guides_one_file_plugin_runs(write, cli):
    write("callboardfile.py", blocks("docs/plugins.md", "python")[0])

    results = [cli(*each[1:]) for each in commands(blocks("docs/plugins.md", "sh")[1])]

    assert results[-1].out == "2\n"
