"""A mistake in an eval file is an error with its line, and nothing runs."""

import re

import pytest

import callboard_evals
from callboard import ValidationError
from callboard.testing import check_plugin
from callboard_evals.cases import read_cases

HEAD = "agent: helper\ncases:\n  - name: one\n    task: Go\n"
MISTAKES = {
    "expect: {contians: a}": "There is no assertion 'contians'. Did you mean contains?",
    "expcet: {contains: a}": "There is no key 'expcet'. Did you mean expect?",
    "contains: a": "There is no key 'contains'. Put it under a case's 'expect'.",
    "expect: {}": "The case expects nothing",
    "expect: SQL": "'expect' must hold keys and values",
    "expect: {contains: []}": "'contains' has an empty value",
    "expect: {contains: ''}": "'contains' has an empty value",
    "expect: {not_contains: [a, null]}": "'not_contains' has an empty value",
    "expect: {contains: {a: b}}": "'contains' must hold text",
    "expect: {contains: a, contains: b}": "The key 'contains' appears twice",
    "expect: {never_calls: []}": "'never_calls' has an empty value",
    "expect: {never_calls: wrte_file}": "There is no tool 'wrte_file'. Did you mean write_file?",
    "expect: {never_calls: 'Bash(rm *)'}": "'Bash(rm *)' has a pattern",
    "expect: {never_calls: 'github/*'}": "'github/*' has a pattern",
    "expect: {equals: }": "'equals' has no value",
    "expect: {matches: '('}": "'(' is not a regular expression",
    "expect: {schema: {}}": "The schema allows anything",
    "expect: {schema: {type: objekt}}": "This is not a JSON Schema",
    "expect: {schema: {items: {requird: [a]}}}": "JSON Schema has no keyword 'requird'. Did you mean required?",
    "expect: {max_cost: cheap}": "'max_cost' must be a number",
    "expect: {max_seconds: nan}": "'max_seconds' must be a number",
    "agent: helpr": "There is no agent 'helpr'. Did you mean helper?",
    "workflow: absent": "There is no workflow 'absent'",
}
FILES = {
    "": "The file has no cases",
    "agent: helper\ncases: []": "The file has no cases",
    HEAD: "The case expects nothing",
    "cases: [{expect: {contains: a}}]": "has nothing to run",
    "agent: helper\nworkflow: x": "both an agent and a workflow",
    HEAD + "    expect: {contains: a}\n  - name: one": "Two cases are called 'one'",
    HEAD + "    expect:\n      contains: a\n      contains: b": "appears twice",
}


def test_mistakes_are_refused(agent, write, cli, make_board):
    agent("helper")
    board = make_board()
    lines = {f"{HEAD}    {line}\n": f"a.yaml:5: {said}" for line, said in MISTAKES.items()}
    for text, said in (lines | FILES).items():
        write("evals/a.yaml", text)
        with pytest.raises(ValidationError, match=re.escape(said)):
            read_cases(board, [], print)

    result = cli("eval")
    assert (result.status, result.out) == (2, "")
    assert "a.yaml:7: The key 'contains' appears twice" in result.err


def test_cases_in_a_subfolder_are_not_passed_over_in_silence(agent, write, make_board, project):
    agent("helper")
    for path in ("evals/a.yaml", "evals/more/b.yaml"):
        write(path, "agent: helper\ncases: [{name: a, task: b, expect: {contains: c}}]")
    write("evals/more/fixture.yaml", "kind: Pod")
    write("evals/more/broken.yaml", "a: [")
    board, warnings = make_board(), []

    assert len(read_cases(board, [], warnings.extend)) == 1
    assert (
        len(read_cases(board, [project / "evals", project / "evals/more/b.yaml"], warnings.extend))
        == 2
    )
    assert [warning.path for warning in warnings] == [str(project / "evals/more/b.yaml")]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "There are no eval files in"),
        (["absent.yaml"], "The file cannot be read"),
        (["--record", "--replay"], "exclude each other"),
        (["--replay", "--engine=temporal"], "cannot be recorded or replayed"),
    ],
)
def test_bad_usage_is_refused(cli, arguments, said):
    result = cli("eval", *arguments)
    assert result.status == 2
    assert said in result.err


def test_the_plugin_keeps_the_contract():
    check_plugin(callboard_evals, name="evals")
