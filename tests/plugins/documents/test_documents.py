import pytest
from markdown_it import MarkdownIt

import callboard_documents
from callboard import Agent, Loop, Step, Workflow
from callboard.testing import check_plugin


async def echo(input, context):
    if input == "fail":
        raise RuntimeError("the disk is full")
    return input


@pytest.fixture
def board(make_board):
    return make_board(Agent(name="echo", runner=echo))


@pytest.fixture
def render(board):
    """Render a run whose steps give these outputs."""

    def render(name, *outputs, **keys):
        steps = [Step(id=f"s{n}", agent="echo", input=each) for n, each in enumerate(outputs)]
        workflow = Workflow(id="storage", steps=steps, **keys)
        return board.render(board.run_workflow_sync(workflow, "Pick a database"), name)

    return render


def headings(document):
    return [line for line in document.splitlines() if line.startswith("#")]


def test_the_plugin_keeps_the_contracts():
    check_plugin(callboard_documents, name="documents")


def test_an_adr_draws_its_sections_from_the_output_and_then_the_steps(render):
    earlier = {"Alternatives": ["Postgres"], "decision": "Undecided"}
    last = {"title": "Use SQLite", "decision": "SQLite.", "tradeOffs": ["One writer"], "cost": 0}
    document = render("adr", earlier, last)
    assert document.startswith("# ADR: Use SQLite\n\n- **Status**: Proposed\n")
    assert document.partition("## ")[2].startswith(
        "Context\n\nPick a database\n\n## Decision\n\nSQLite.\n\n## Alternatives\n\n- Postgres\n\n"
        "## Consequences\n\n- One writer\n\n## Details\n\n- **Cost**: 0\n\n## How it was reached"
    )


def test_a_plain_answer_is_the_decision_and_no_section_is_invented(render):
    document = render("adr", "# Verdict\n\nTake **SQLite**:\n\n- it is `List<T>` simple")
    assert headings(document)[1:] == [
        "## Context",
        "## Decision",
        "### Verdict",
        "## How it was reached",
    ]
    assert "Take **SQLite**:\n\n- it is `List<T>` simple" in document


async def test_only_an_approval_makes_a_decision_accepted(board):
    workflow = Workflow(id="storage", steps=[Step(id="ask", approval="SQLite?")])
    run = await board.run_workflow(workflow, "SQLite")
    assert "Incomplete, as the run is waiting" in board.render(run, "adr")
    assert "**Status**: Accepted" in board.render(await board.runs.approve(run.id), "adr")


@pytest.mark.parametrize("name", ["adr", "spec", "issues"])
def test_a_failed_run_says_so(render, name):
    assert "the disk is full" in render(name, "fail")


def test_a_spec_orders_and_numbers_its_sections_and_loses_nothing(render):
    output = {"owner": "Ada", "requirements": ["Fast", "Safe"], "goals": ["Ship"], "risks": []}
    document = render("spec", output)
    assert headings(document)[1:] == ["## Overview", "## Goals", "## Requirements", "## Details"]
    assert "- **R1**: Fast\n- **R2**: Safe" in document
    assert "- **Owner**: Ada" in document


@pytest.mark.parametrize("name", ["adr", "spec"])
@pytest.mark.parametrize(
    "output", [42, [42], [[42], {}], [{"a": 42}], [{"a": {"b": 42}}], {"a": {"b": ["x\n42"]}}]
)
def test_an_output_of_any_shape_is_shown(render, name, output):
    assert "42" in render(name, output).partition("Pick a database")[2]


def test_issues_gather_lists_checkboxes_and_failures_once_each(render):
    finding = {"file": "db.py", "line": 3, "message": "SQL from a string"}
    outputs = [{"findings": [finding]}, "fail", "- [x] Done\n- [ ] Add an index"]
    assert render("issues", *outputs, error_handling="continue").splitlines()[2:] == [
        "- [ ] Step s1 failed: RuntimeError: the disk is full",
        "- [ ] SQL from a string",
        "  - File: db.py",
        "  - Line: 3",
        "- [ ] Add an index",
    ]


def test_issues_of_a_loops_earlier_rounds_are_left_out(board):
    review = Step(id="review", agent="echo", input={"issues": ["From round {{ round }}"]})
    workflow = Workflow(id="polish", steps=[Step(id="again", loop=Loop(max=2), steps=[review])])
    document = board.render(board.run_workflow_sync(workflow), "issues")
    assert document.strip() == "## Issues\n\n- [ ] From round 2"


def test_a_clean_run_has_no_issues(render):
    assert "nothing to follow up" in render("issues", {"findings": []})


def test_a_workflows_output_joins_the_parts(render):
    output = {"approach": "adr", "crossCutting": ["diagram", "issues"]}
    found = headings(render("markdown", "SQLite", output=output))
    assert found[0] == "# ADR: storage"
    assert found.index("## Decision") < found.index("## Diagram") < found.index("## Issues")


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x> [a](http://localhost) ![b](c) <http://localhost>",
        "[a]\n\n[a]: http://localhost",
        "\\`<img src=x>` and ``<img src=x>`",
        "a | b\n-|-\n`a|b` `<img src=x>`",
        "~~~ a`b\n```\n~~~\n<img src=x>",
        "```\nnever closed <img src=x>",
        "- item\n  ~~~\n<img src=x>\n```\n<img src=x>",
        "Title\n===\n# Title",
    ],
)
@pytest.mark.parametrize("name", ["adr", "spec", "issues"])
def test_text_adds_no_link_image_html_or_title(render, name, text):
    output = {"title": text, "decision": text, "issues": [{text: text}], "options": [text]}
    html = MarkdownIt().enable("table").render(f"{render(name, output)}\n\n## End")
    assert "<img" not in html
    assert "<a " not in html
    assert html.count("<h1>") <= 1
    assert html.endswith("<h2>End</h2>\n")
