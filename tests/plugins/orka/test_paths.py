import pytest

from callboard.testing import HttpError

WORKERS = """
  - {id: search, type: duckduckgo}
  - id: analyse
    type: local_llm
    capabilities: [reasoning]
    prompt: "Analyse {{ previous_outputs.search.result }}"
  - id: respond
    type: local_llm
    capabilities: [answer_emit]
    prompt: "Respond to {{ input }} with {{ safe_get_response('analyse', 'nothing') }}"
"""
VALIDATED = """
  - id: plan
    type: loop
    score_threshold: 0.8
    internal_workflow:
      orchestrator: {agents: [propose, judge]}
      agents:
        - {id: propose, type: graph-scout, params: {max_depth: 3, llm_evaluation_enabled: false}}
        - {id: judge, type: plan_validator}
  - {id: execute, type: path_executor, path_source: %s}
  - id: report
    type: local_llm
    prompt: "{{ previous_outputs.execute.status }} {{ previous_outputs.execute.executed_path }}"
"""
WRITTEN = """
  - {id: planner, type: local_llm}
  - {id: execute, type: path_executor, path_source: planner%s}
"""


def verdict(passed):
    return lambda request: dict.fromkeys(request.body["format"]["required"], passed)


def echo(request):
    return request.prompt


@pytest.mark.parametrize("source", ["plan", "plan.response.result.propose.target"])
def test_the_validated_pattern_runs_each_agent_as_a_step(run, orka, check, model, searches, source):
    file = orka("plan execute report", VALIDATED % source + WORKERS)
    assert check(file)[0] == []
    model.reply(verdict(True)).always(echo)
    done = run(file, "Pluto")
    assert done.output == 'success ["search", "analyse", "respond"]'
    outputs = {step.key: step.output for step in done.steps}
    assert outputs["execute/path/respond"]["response"] == (
        'Respond to Pluto with Analyse ["A dwarf."]'
    )


def test_a_loop_with_no_orchestrator_runs_its_agents_as_defined(run, orka, model, searches):
    bare = VALIDATED.replace("      orchestrator: {agents: [propose, judge]}\n", "")
    model.reply(verdict(True)).always(echo)
    done = run(orka("plan execute report", bare % "plan" + WORKERS), "Pluto")
    assert done.output == 'success ["search", "analyse", "respond"]'


def test_a_rejected_path_is_not_proposed_again(run, orka, model, searches):
    model.reply(verdict(False), verdict(True)).always(echo)
    done = run(orka("plan execute", VALIDATED % "plan" + WORKERS))
    first, second = (s.output for s in done.steps if s.id == "propose")
    assert first["target"] != second["target"]
    judged = [s.output["overall_assessment"] for s in done.steps if s.id == "judge"]
    assert judged == ["REJECTED", "APPROVED"]
    assert done.output.startswith("Respond to")


def test_a_scout_with_no_executor_runs_its_path(run, orka, model, searches):
    scout = "\n  - {id: go, type: graph-scout, params: {llm_evaluation_enabled: false}}"
    model.always(echo)
    assert run(orka("go", scout + WORKERS), "Pluto").output == "Respond to Pluto with nothing"
    assert searches == ["Pluto"]


def test_a_scouts_model_gets_its_prompt_at_its_own_address(run, orka, model, searches):
    scout = f"""
  - id: go
    type: graph-scout
    prompt: "Be thrifty about {{{{ input }}}}."
    params: {{evaluation_model_name: tiny, model_url: "{model.url}"}}
  - {{id: respond, type: local_llm, model_url: "{model.url}", prompt: "First"}}
  - {{id: reply, type: local_llm, model_url: "{model.url}", prompt: "Second"}}
"""
    model.reply({"path_1": 0, "path_2": 1}, "Done.")
    assert run(orka("go", scout), "Pluto", model=None).output == "Done."
    assert model.requests[0].model == "tiny"
    assert "Be thrifty about Pluto." in model.requests[0].prompt


@pytest.mark.parametrize(
    "reply", ['{"path": ["analyse", "respond"]}', "analyse -> respond", '["analyse", "respond"]']
)
def test_a_model_may_write_the_path(run, orka, model, reply):
    model.reply(reply, "An insight.").always(echo)
    done = run(orka("planner execute", WRITTEN % "" + WORKERS), "Pluto")
    assert done.output == "Respond to Pluto with An insight."


@pytest.mark.parametrize(
    ("reply", "words"),
    [("I would rather not.", "leads to no path"), ("team:coding-agent", "no agent for a path")],
)
def test_a_path_of_no_agents_of_the_file_is_refused(run, orka, model, reply, words):
    model.reply(reply)
    assert words in run(orka("planner execute", WRITTEN % "" + WORKERS)).error.message


def test_a_failed_agent_is_passed_over_or_aborts_the_run(run, orka, model):
    model.reply(*["analyse, respond", HttpError(400), echo], *["analyse, respond", HttpError(400)])
    done = run(orka("planner execute", WRITTEN % "" + WORKERS), "Pluto")
    summary = next(step.output for step in done.steps if step.id == "execute")
    assert (summary["status"], list(summary["results"])) == ("partial", ["respond"])
    assert done.output == "Respond to Pluto with nothing"
    aborted = run(orka("planner execute", WRITTEN % ", on_agent_failure: abort" + WORKERS))
    assert aborted.error.step == "execute/path/analyse"


def test_a_path_on_which_all_fail_gives_no_answer(run, orka, model):
    model.reply("respond").always(HttpError(400))
    assert run(orka("planner execute", WRITTEN % "" + WORKERS)).status == "failed"


def test_an_agent_inside_the_loop_is_out_of_the_executors_reach(check, orka):
    inner = "plan_validator}\n        - {id: search, type: duckduckgo}"
    found, text = check(
        orka("plan execute", (VALIDATED % "plan").replace("plan_validator}", inner))
    )
    assert found == [("error", "inner-scope-agent", 11)]
    assert "'search' is defined only inside 'plan'" in text
    assert "top-level 'agents'" in text


def test_an_inner_agent_with_a_namesake_at_the_top_is_within_reach(check, orka):
    inner = "plan_validator}\n        - {id: search, type: duckduckgo}"
    agents = (VALIDATED % "plan").replace("plan_validator}", inner) + WORKERS
    assert check(orka("plan execute", agents))[0] == []


def test_a_scout_with_nothing_to_propose_is_blind(check, orka):
    found, _ = check(orka("plan execute report", VALIDATED % "plan"))
    assert found == [("error", "blind-scout", 9)]


def test_an_agent_in_the_sequence_and_on_the_path_is_a_warning(check, orka):
    found, text = check(orka("plan execute search report", VALIDATED % "plan" + WORKERS))
    assert found == [("warning", "runs-twice", 1)]
    assert "'search' may run twice" in text


def test_a_misspelt_agent_in_a_dotted_path_source_fails_the_check(orka, check):
    source = "plan.response.result.porpose.target"
    found, text = check(orka("plan execute", VALIDATED % source + WORKERS))
    assert [(level, code) for level, code, _ in found] == [("error", "unknown-step")]
    assert "Did you mean propose?" in text
