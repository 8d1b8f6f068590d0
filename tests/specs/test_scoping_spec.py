import pytest
import yaml

OUTLINE = """
agents:
  - id: plan
    internal_workflow:
      agents: [{id: suggest}, {id: judge}%s]
  - {id: weather}
  - {id: walk, path_source: plan.response.result.suggest.target}
"""


@pytest.fixture
def findings(make_board, write):
    def findings(text):
        found = make_board().check_workflow(write("flow.yml", text)).diagnostics
        return [each for each in found if each.level == "error"] or found

    return findings


@pytest.fixture
def run(make_board, write, scripted_model):
    """Run a file with a model that approves of everything. Give the ids of the steps that ran."""

    def answer(request):
        schema = request.body.get("format")
        if not schema:
            return "Done."
        kinds = {key: each.get("type") for key, each in schema["properties"].items()}
        return {
            key: {"boolean": True, "array": []}.get(kind, "Fine.") for key, kind in kinds.items()
        }

    def run(text, input):
        scripted_model.always(answer)
        done = make_board().run_workflow_sync(write("flow.yml", text), {"input": input})
        assert done.result() == "Done."
        return [step.id for step in done.steps]

    return run


def test_the_correct_patterns_run_their_top_level_agents_once(run, example):
    for holding in ("DO NOT define execution agents", "ONLY validation workflow agents"):
        ran = run(example("scoping", holding), "search for Pluto")
        assert (ran.count("path_validator"), ran.count("search_agent")) == (1, 1)


def test_the_common_mistake_is_named(findings, example):
    (error,) = findings(example("scoping", "WRONG"))
    assert (error.code, error.line) == ("inner-scope-agent", 8)


def test_the_fragments_make_one_file(findings, example):
    """Each leaves out what another shows: the sequence, the loop's body, the agents' types."""
    agents = {"final_report": {"id": "final_report"}}
    for holding in ("ONLY validation workflow agents", "VALIDATION LOOP"):
        for entry in yaml.safe_load(example("scoping", holding))["agents"]:
            agents[entry["id"]] = agents.get(entry["id"], {}) | entry
    text = example("scoping", "strategy: sequential") + yaml.safe_dump(
        {"agents": [*agents.values()]}
    )
    assert {(each.level, each.code) for each in findings(text)} == {("warning", "missing-key")}


def test_an_outline_runs_and_each_assumed_type_is_reported(run, findings):
    assert [each.message.split()[-1] for each in findings(OUTLINE % "")] == [
        *("loop.", "graph-scout.", "plan_validator.", "local_llm.", "path_executor."),
    ]
    assert run(OUTLINE % "", "the weather in Oslo").count("weather") == 1


def test_an_outline_has_its_scope_checked(findings):
    assert [each.code for each in findings(OUTLINE % ", {id: tides}")] == ["inner-scope-agent"]


def test_a_misspelt_type_is_not_taken_for_a_prompt(findings):
    (error,) = findings("orchestrator: {agents: [a]}\nagents: [{id: a, tpye: memory}]")
    assert (error.level, error.message) == ("error", "An agent needs an 'id' and a 'type'.")
