import math

import pytest

from callboard import Agent, CallboardError


@pytest.fixture
def check(board_of, team, tmp_path):
    def run(text, name="cases.yaml", agents=team):
        (tmp_path / name).write_text(text, "utf-8")
        findings = board_of(agents).check(tmp_path / name)
        return findings.cases, [
            each for each in findings.diagnostics if each.path == str(tmp_path / name)
        ]

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "- {task: update the README, expected: documentation-agent}"),
        ("a.yaml", "cases:\n  - Task: update the README\n    Expected: [doc*, build-fixer]"),
        ("a.json", '[{"task": "update the README", "expected": ["*:Documentation_Agent"]}]'),
        ("a.jsonl", '\n{"task": "update the README", "expected": ["documentation-agent"]}\n'),
        (
            "a.yaml",
            "- {task: a parser, capability: coding, language: rust, expected: coding-agent}",
        ),
    ],
)
def test_cases_may_be_written_in_several_ways(check, name, text):
    summary, problems = check(text, name)
    assert (summary["passed"], summary["top_1"], problems) == (1, 1, [])


def test_a_misrouted_task_is_an_error_at_its_line_and_counts_in_the_figures(check):
    summary, (problem,) = check(
        "- {task: update the README, expected: documentation-agent}\n"
        "- {task: Write a C# service, expected: coding-agent}\n"
    )
    assert (problem.level, problem.code, problem.line) == ("error", "misrouted", 2)
    assert (summary["failed"], summary["top_1"], summary["recall_at_5"]) == (1, 0.5, 1)
    assert summary["ndcg_at_5"] == pytest.approx((1 + 1 / math.log2(3)) / 2, abs=1e-4)
    assert summary["confused"] == [
        {"expected": "coding-agent", "chosen": "local:roslyn-agent", "count": 1}
    ]


@pytest.mark.parametrize(
    ("task", "expected", "passed"),
    [
        ("good morning", "[]", 1),
        ("good morning", "chat-agent", 1),
        ("good morning", "build-fixer", 0),
        ("some general conversation", "[]", 1),
        ("update the README", "[]", 0),
    ],
)
def test_an_empty_expectation_means_that_nothing_fits(check, task, expected, passed):
    summary, _ = check(f"- task: {task}\n  expected: {expected}")
    assert summary["passed"] == passed


def test_a_copy_of_the_expected_agent_passes(check):
    copies = [Agent(name=name, description="Finds bugs.") for name in "ab"]
    summary, _ = check("- {task: find a bug, expected: b}", agents=copies)
    assert summary["passed"] == 1


def test_an_unknown_name_is_an_error_even_when_the_case_passes(check):
    _, (problem,) = check("- {task: update the README, expected: [doc*, biuld-fixer]}")
    assert (problem.level, problem.code) == ("error", "unknown-agent")
    assert "build-fixer" in problem.fix


def test_an_unknown_name_is_not_also_blamed_on_the_descriptions(check):
    summary, problems = check("- {task: fix the build, expected: biuld-fixer}")
    assert (summary["failed"], [each.code for each in problems]) == (1, ["unknown-agent"])


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.yaml", "", "holds no cases"),
        ("a.yaml", "- just a sentence", "a.yaml:1: This must hold keys and values"),
        ("a.yaml", "- expected: x", "a.yaml:1: A case needs a task"),
        ("a.yaml", "- task: x", "a.yaml:1: A case must say which agents"),
        ("a.yaml", "- {task: x, expected: [], context: outer}", "a.yaml:1: There is no context"),
        (
            "a.jsonl",
            '{"task": "x", "expected": []}\n{"task": ',
            "a.jsonl:2: This line is not valid",
        ),
    ],
)
def test_a_bad_file_says_where_and_why(check, name, text, complaint):
    with pytest.raises(CallboardError, match=complaint):
        check(text, name)
