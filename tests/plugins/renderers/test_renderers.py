import re

import pytest

import callboard_renderers
from callboard import Agent, OperationError, OutputRenderer, Report, Step, Workflow, hookimpl
from callboard.testing import check_plugin

NASTY = '\x1b]0;x\x07[bold red]<img src=x> "]; click n1 | ```'


async def echo(input, context):
    return input


@pytest.fixture
def board(make_board):
    return make_board(Agent(name="echo", description=NASTY, runner=echo), isolated=True)


def run_of(board, input, *steps, **workflow):
    steps = steps or [Step(id="a", agent="echo")]
    return board.run_workflow_sync(Workflow(id="w", steps=steps, **workflow), input)


def test_the_contract_holds():
    assert "output_renderers:mermaid" in check_plugin(callboard_renderers, name="renderers")


def test_an_output_is_laid_out_by_its_shape(board):
    output = {"score": 91, "empty": [], "findings": [{"file": "a.py", "line": 3}], "notes": "x\ny"}

    assert board.render(run_of(board, output)).split("\n\n") == [
        "score  91\nempty  []",
        "findings\n--------",
        "FILE  LINE\na.py  3",
        "notes\n-----",
        "x\ny",
    ]
    assert "| file | line |\n| --- | --- |\n| a.py | 3 |" in board.render(
        run_of(board, output), "markdown"
    )


def test_a_workflows_run_shows_its_graph_as_a_tree(board):
    each = Step(id="each", for_each="range(30)", steps=[Step(id="b", agent="echo")])
    run = run_of(board, 1, Step(id="a", agent="echo", when=False), each)

    text = board.render(run)

    assert "user\n├─ a  skipped\n└─ each (for_each)  succeeded" in text
    assert "   │  └─ b (local:echo)  succeeded" in text
    assert text.endswith("└─ 10 more items that succeeded")


def test_mermaid_draws_branches_as_subgraphs_whatever_the_steps_are_called(board):
    run = run_of(board, 1, Step(id="graph", parallel=[Step(id="end", agent="echo")]))

    assert board.render(run, "mermaid").split("\n")[:6] == [
        "flowchart LR",
        '  n0(["user"])',
        '  subgraph n1 ["graph"]',
        '    n2["end<br>local:echo"]',
        "  end",
        "  n0 --> n1",
    ]


def test_text_stays_text_in_mermaid(board):
    review = board.check_workflow(Workflow(id="w", steps=[Step(id="a", approval=NASTY)]))

    label = board.render(Report("graph", review.graph.to_json()), "mermaid").split("\n")[2]

    assert re.fullmatch(r'  n1\{\{"a<br>[^"<>\[\]|`\x1b]*"\}\}', label)


@pytest.mark.parametrize("kind", ["agents", "of-a-plugin"])
def test_text_stays_text_in_a_terminal(board, kind):
    agents = [{**board.agent("echo").to_json(), "path": None}]

    painted = board.render(Report(kind, {"agents": agents}), width=400)

    assert "\x1b[" in painted
    assert "\\x1b]0;x\\x07[bold red]" in painted


def test_text_stays_text_in_markdown(board):
    listed = board.render(Report("agents", {"agents": [board.agent("echo").to_json()]}), "markdown")
    fenced = board.render(run_of(board, f"{NASTY}\n# More"), "markdown")

    assert r'\<img src=x\> "\]; click n1 \| \`\`\`' in listed
    assert (fenced[:5], fenced[-5:]) == ("````\n", "\n````")


def test_a_workflows_output_makes_a_document(board):
    run = run_of(board, {"title": "Done"}, output={"cross_cutting": ["diagram"]})

    assert board.render(run, "markdown").startswith("- **title**: Done\n\n## Diagram\n\n```mermaid")
    assert "Diagram" in board.render(run, width=80)


def test_every_renderer_of_runs_works_on_a_stored_one(cli, write):
    write("w.yaml", "steps: [{id: ok, approval: Ship it}]")
    cli("workflow", "run", "w.yaml", "--run-id", "r")

    for format in ("text", "json", "markdown", "mermaid"):
        result = cli("runs", "show", "r", "--format", format)
        assert (result.status, "waiting" in result.out) == (0, True)


def test_show_and_select_are_readable(cli, write):
    write(
        "team/a.md",
        "---\nname: a\ndescription: Writes.\ntools: []\ncapabilities: x\n---\nBe brief.",
    )
    write("team/b.md", "---\nname: b\ndescription: Idles.\n---\nWait.")
    options = ("--isolated", "--source", "team")

    shown = cli("show", "a", *options).out
    explained = cli("select", "--capability", "x", "--explain", *options).out

    assert re.search(r"tools +none\n.*Instructions\n-+\n\nBe brief.", shown, re.DOTALL)
    assert "1. team:a  0.50\n   has the capability x" in explained
    assert "capability-priority: lacks the capability x\n   team:b" in explained


def test_a_failing_renderer_is_a_clear_error(make_board):
    class Mine:
        @hookimpl
        def callboard_output_renderers(self):
            return [OutputRenderer("mine", lambda report: None)]

    with pytest.raises(OperationError, match="returned NoneType"):
        make_board(plugins=[Mine()]).render(Report("agents", {}), "mine")
