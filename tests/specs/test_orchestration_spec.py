import json
from contextlib import contextmanager

import pytest

from callboard import Agent, Context, OperationError, Workflow, agent
from callboard.testing import ToolCall
from callboard_server import create_app
from callboard_server.auth.caller import AgentFilter, Caller
from callboard_server.facade.documents import document_of

BUILDER = "security-hardening-prompt-builder"
DESIGN = {"title": "Tool library", "summary": "Lend tools.", "goals": ["Share"]}
DESIGN |= {"non_goals": [], "open_questions": []}
ARCHITECTURE = {
    "decision": "One service.",
    "components": [],
    "alternatives": [],
    "consequences": [],
}
REQUIREMENTS = {"requirements": ["A tool can be lent."], "acceptance_criteria": [], "tasks": []}


@pytest.fixture
def flaky():
    calls = []

    @agent
    def flaky_agent(data: str) -> dict:
        """Fail once, and then decide."""
        calls.append(data)
        if len(calls) == 1:
            raise OperationError("Not yet.")
        return {"decision": f"Keep {data}.", "tasks": ["Tell the team"]}

    return flaky_agent


@pytest.fixture
def orchestrator(api):
    """Open a server, and give a function that calls its MCP tool and returns the answer's text."""

    @contextmanager
    def orchestrator(*agents, **options):
        def call(*, fails=False, **arguments):
            params = {"name": "agent-orchestrator", "arguments": arguments}
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            accept = {"Accept": "application/json, text/event-stream"}
            text = client.post("/mcp", json=body, headers=accept).text
            result = json.loads(text[text.index("{") :])["result"]
            assert bool(result.get("isError")) == fails, result
            answer = result["content"][0]["text"]
            return answer if fails else json.loads(answer)

        with api(*agents, **options) as client:
            yield call

    return orchestrator


def chain(*names):
    return {"steps": [{"id": name, "agent": name} for name in names]}


def test_the_handoffs_and_workflows_run_as_written(orchestrator, literal, flaky):
    with orchestrator(flaky) as call:
        request = literal("orchestration", "const handoffRequest")
        assert "scoredCode" in call(action="handoff", request=request)["output"]

        request = literal("orchestration", "orchestrator.executeHandoff({")
        assert "score" in call(action="handoff", request=request)["output"]

        workflow = literal("orchestration", "const codeReviewWorkflow")
        done = call(
            action="workflow", workflow=workflow, input={"code": "eval(x)", "language": "python"}
        )
        assert [step["status"] for step in done["steps"]] == ["succeeded"] * 2
        assert "S307" in done["output"]

        workflow = literal("orchestration", "crossCutting: [") | literal(
            "orchestration", "maxRetries: 3"
        )
        done = call(action="workflow", workflow=workflow, input={"data": "SQLite"})
        assert done["document"].startswith("# ADR")
        assert "Keep SQLite." in done["document"]

        assert call(action="list-agents")["total"] > 5


def test_an_inline_workflow_retries_and_returns_its_document(orchestrator, flaky):
    workflow = {
        "errorHandling": {"policy": "retry", "maxRetries": 1, "backoff": 0},
        "output": {"approach": "adr", "crossCutting": ["diagram", "issues"]},
        "steps": [{"id": "weigh", "agent": "flaky-agent", "input": {"data": "the queue"}}],
    }
    with orchestrator(flaky) as call:
        document = call(action="workflow", workflow=workflow)["document"]
        for part in ("# ADR", "Keep the queue.", "```mermaid", "- [ ] Tell the team"):
            assert part in document

        typo = workflow | {"output": "adrr"}
        assert "Did you mean adr?" in call(action="workflow", workflow=typo, fails=True).replace(
            "'", ""
        )
        asks = {"steps": [{"id": "sign", "approval": "Go on?"}]}
        assert "'approval' in the step 'sign'" in call(action="workflow", workflow=asks, fails=True)


def test_the_prompt_holds_the_focus_the_code_and_what_the_scanner_found(make_board):
    board, code = make_board(), "# ```\neval(text)"
    given = {"codeContext": code, "securityFocus": "threat-modeling"}
    prompt = board.handoff_sync(BUILDER, given | {"language": "python"})
    assert "STRIDE" in prompt
    assert f"````\n{code}\n````" in prompt
    assert "- Line 2, high:" in prompt
    assert "its language was not given" in board.handoff_sync(BUILDER, given)


def test_the_prompt_builder_is_listed_by_capability_and_takes_no_task(make_board):
    board = make_board()
    found = board.agents(capabilities=["security"])
    assert [each.slug for each in found] == ["security-hardening", BUILDER]
    assert BUILDER not in {each.slug for each in board.agents()}
    assert board.select("security analysis prompt for my code").best.slug != BUILDER


def test_every_name_in_the_predefined_workflows_is_an_agent(make_board, example):
    board = make_board()
    for start in ("clean-code-scorer", "design-assistant", "iterative-coverage-enhancer"):
        names = example("orchestration", f"user \u2192 {start}").strip().split(" \u2192 ")[1:]
        agents = [board.agent(name).slug for name in names if " " not in name]
        assert agents == names[:3]


def test_a_reader_of_the_specification_finds_those_agents(cli):
    assert "team:tdd-workflow" in cli("list", "tdd").out
    assert "team:tdd-workflow" in cli("list", "--all").out
    assert "tdd-workflow" not in cli("list").out
    assert BUILDER not in cli("list", "--isolated", "--capability", "security").out
    assert "Did you mean tdd-workflow?" in cli("show", "tdd-workflw").err


def test_the_design_chain_gives_a_specification(orchestrator, scripted_model):
    scripted_model.reply(DESIGN, ARCHITECTURE, REQUIREMENTS)
    workflow = chain("design-assistant", "architecture-design", "domain-neutral-prompt")
    with orchestrator() as call:
        done = call(action="workflow", workflow=workflow | {"output": "spec"}, input="Lend tools")
    for part in ("Tool library", "One service.", "A tool can be lent."):
        assert part in done["document"]


def test_the_coverage_chain_measures_writes_and_reviews(
    make_board, scripted_model, write, project, monkeypatch
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write("halves.py", "def half(n):\n    return n / 2\n")
    write("test_import.py", "def test_import():\n    import halves\n")
    test = ToolCall("write_file", {"path": "test_half.py", "content": "import halves\n"})
    scripted_model.reply(test, "Wrote test_half.py.", "It asserts nothing.")
    workflow = chain("iterative-coverage-enhancer", "tdd-workflow", "code-reviewer")
    run = make_board(allow=["write", "exec"]).run_workflow_sync(Workflow(id="cover", **workflow))
    assert run.result() == "It asserts nothing."
    assert (project / "test_half.py").exists()
    assert "halves.py" in scripted_model.requests[0].prompt
    assert "Wrote test_half.py." in scripted_model.requests[-1].prompt


def test_an_unlisted_agent_gives_way_and_hides_no_missing_handoff(make_board, write):
    header = "description: Leads.\nhandoffs: [{label: Review, agent: code-reviewer}]"
    write(".github/agents/lead.agent.md", f"---\n{header}\n---\nLead.\n")
    assert "missing-handoff" in {each.code for each in make_board().check().diagnostics}
    board = make_board(Agent(name="code-reviewer", secondary=True))
    assert board.agent("code-reviewer").id == "local:code-reviewer"


def test_a_bound_token_finds_no_hidden_agents_work_in_a_document(make_board, scripted_model):
    @agent(tags=["external"])
    async def desk(context: Context) -> str:
        """Ask a colleague, and keep the answer."""
        await context.handoff("clerk", task="Look it up.")
        return "Noted."

    @agent(tags=["internal"])
    async def clerk(context: Context) -> str:
        """Think aloud, and report."""
        await context.ask("What is the code?")
        return "Found."

    scripted_model.reply("It is 4711.")
    board = make_board(desk, clerk)
    run = board.run_workflow_sync(Workflow(id="ask", output="json", **chain("desk")))
    runs = create_app(board).state.facade.runs
    bound = Caller("run", "guest", AgentFilter("external"))
    assert "It is 4711." in document_of(board, runs, Caller("run"), run)
    assert "It is 4711." not in document_of(board, runs, bound, run)
