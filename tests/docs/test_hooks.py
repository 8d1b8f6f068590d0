"""Every hook has an entry in the manual, whose example works."""

import re

import pytest

from callboard import Agent, Failure, Setback, ValidationError, hookspecs
from callboard.testing import ToolCall, check_plugin
from docs.manual import Page

HOOKS = [name for name in vars(hookspecs) if name.startswith("callboard_")]
SECTIONS = Page("docs/reference/hooks.md").sections


def test_the_entries_are_the_hooks():
    assert {each.strip("`") for each in SECTIONS if re.fullmatch(r"`\w+`", each)} == set(HOOKS)


def test_every_entry_has_an_example():
    assert [each for each in HOOKS if f"@hookimpl\ndef {each}(" not in SECTIONS[f"`{each}`"]] == []


@pytest.fixture
def board(make_board, textkit):
    return make_board(discover=True)


def test_each_adds_a_record_that_keeps_its_contract(textkit):
    added = {each.partition(":")[0] for each in check_plugin(textkit)}

    assert {f"callboard_{each}" for each in added} == {*HOOKS, "callboard_abbreviations"}


def test_the_agents_workflow_runner_and_service_work(board):
    board.register(Agent(name="greet", runner="template", instructions="Hello, $who."))

    assert board.handoff_sync("reading-time", {"text": "a " * 460}) == 2
    assert board.run_workflow_sync("measure", {"text": "a b"}).output == 2
    assert board.handoff_sync("greet", {"who": "you"}) == "Hello, you."
    assert board.service("tally") is board.service("tally")
    assert board.diagnostics == []  # The listener, too, has heard all this without failing.


def test_the_providers_strategy_renderer_and_command_shape_a_list(textkit, write, cli):
    write("agents/scribe.txt", "Agent: scribe\nWrite it down.")
    write("agents/sketch.md", "---\nname: sketch\ntags: [draft]\n---\nDraw.")

    listed = cli("list", "--format", "ids").out.split()

    assert {"project:scribe", "textkit:to-french"} <= set(listed)
    assert "project:sketch" not in listed
    assert "project:scribe" in cli("untagged", "--format", "ids").out


@pytest.mark.parametrize("tools", ["Read, count_lines", '["*", count_lines]'])
def test_an_agent_that_names_the_tool_can_call_it(write, board, scripted_model, tools):
    write("agents/counter.md", f"---\nname: counter\ntools: {tools}\n---\nCount.")
    write("poem.txt", "a\nb\nc\n")
    scripted_model.reply(ToolCall("count_lines", {"path": "poem.txt"}), "Three.")

    board.handoff_sync("counter", task="How long is the poem?")

    assert scripted_model.requests[1].tool_results == ["3"]


def test_the_model_provider_answers(textkit, cli):
    assert cli("run", "--agent", "poet", "--model", "canned:Hello", "Greet me").out == "Hello\n"


def test_the_middleware_refuses_a_long_task(board):
    with pytest.raises(ValidationError, match="too long"):
        board.handoff_sync("word-count", task="a" * 10_001)


def test_the_catalog_rule_applies(write, board):
    write("agents/sketch.md", "---\nname: sketch\ndescription: TODO\n---\nDraw.")

    assert [each.code for each in board.check().diagnostics] == ["todo"]


def test_the_plugins_own_hook_is_collected(textkit, board):
    assert textkit.meanings(board.environment) == {"PR": "pull request"}


def test_the_policy_waits_for_a_timeout_only(textkit):
    errors = Failure("TIMEOUT", "Slow."), Failure("NOT_FOUND", "Gone.")

    assert [textkit.patient(Setback(each)).action for each in errors] == ["retry", "stop"]


def test_the_format_and_the_rules_apply(write, board):
    write("agents/ping.md", "---\nname: ping\nwebhook: http://127.0.0.1/ping\n---\nPing.")

    review = board.check_workflow(write("verse.yaml", "chain: [poet]"))

    assert [each.code for each in review.diagnostics] == ["no-timeout"]
    assert [each.what for each in board.untrusted()] == ["the webhook http://127.0.0.1/ping"]
