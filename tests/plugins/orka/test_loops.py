import pytest

LOOP = """
  - id: polish
    type: loop
    max_loops: %(rounds)s
    %(keys)s
    internal_workflow:
      orchestrator: {agents: [%(sequence)s]}
      agents:
        - {id: write, type: local_llm, prompt: "%(prompt)s"}
        - {id: judge, type: loop_validator, scoring_context: validation, evaluation_target: write}
        - {id: pick, type: router, decision_key: write, routing_map: {more: [extra]}}
  - {id: extra, type: local_llm, prompt: extra}
  - {id: after, type: local_llm, prompt: "%(after)s"}
"""
STRATEGY = "score_extraction_config: {strategies: [%s]}"


@pytest.fixture
def loop(orka):
    def loop(keys="", rounds=1, sequence="write", prompt="write", after=None):
        return orka("polish after" if after else "polish", LOOP % locals())

    return loop


def scores(run):
    return [step.output["final_score"] for step in run.steps if step.id == "polish.score"]


@pytest.mark.parametrize(
    ("keys", "reply", "score"),
    [
        ("", "SCORE: 0.85", 0.85),
        ("", "Score: 8", 0.8),
        ("", "**Rating**: 85", 0.85),
        ("", "Score: 1/10", 0.1),
        ("", "Score: 4 out of 5", 0.8),
        ("", "I give it 7/10.", 0.7),
        ("", "About 5% done.", 0.05),
        ("", "Python 3.12 is out.", 0.0),
        ("", '{"response": "A draft.", "confidence": 0.99}', 0.0),
        ("", '{"response": "A draft.", "score": 0.4}', 0.4),
        ("score_extraction_key: mark", '{"response": "Score: 1", "mark": 6}', 0.6),
        ("score_extraction_pattern: 'MARK=([0-9]+)'", "Score: 1 MARK=30", 0.3),
        (STRATEGY % "{type: pattern, patterns: ['Q: ([0-9.]+)']}", "Score: 1, Q: 0.25.", 0.25),
        (STRATEGY % "{type: agent_key, agents: [write], key: response}", "0.7", 0.7),
        (STRATEGY % "{type: direct_key, key: mark}", '{"mark": "90%"}', 0.9),
        ("high_priority_agents: [write]\n    score_extraction_key: x", "Agreement: 0.6", 0.6),
        (
            "scoring: {preset: moderate, context: validation, custom_weights: {format.well_formed: 0.9}}",
            "matches_schema: false, correct_types: FALSE, well_formed: true. SCORE: 1",
            0.5,
        ),
    ],
)
def test_a_rounds_score_is_read_on_its_own_scale(run, loop, model, keys, reply, score):
    model.reply(reply)
    assert scores(run(loop(keys))) == [score]


def test_it_stops_at_the_threshold_and_each_round_learns_of_the_last(run, loop, model):
    file = loop(
        """past_loops_metadata: {round: "{{ get_loop_number() }}", todo: "{{ improvements }}"}
    cognitive_extraction: {extract_patterns: {improvements: ["needs (.+?)[.]"]}}""",
        rounds=5,
        prompt="{{ get_loop_number() }} {{ get_score_threshold() }}"
        "{% for each in get_past_loops() %} {{ each.round }}:{{ each.todo }}{% endfor %}",
        after="{{ get_loop_rounds() }} {{ previous_outputs.polish.response.final_score }} "
        "{{ get_loop_output('polish').result.write.response }}",
    )
    model.reply("It needs salt. Score: 2", "It needs heat. Score: 5", "Score: 9", "Done.")
    assert scores(run(file)) == [0.2, 0.5, 0.9]
    assert [each.prompt for each in model.requests] == [
        "1 0.8",
        "2 0.8 1:salt",
        "3 0.8 1:salt 2:heat",
        "3 0.9 Score: 9",
    ]


def test_a_round_does_not_see_the_outputs_of_the_last(run, loop, model):
    file = loop(rounds=2, sequence="write, pick", prompt="{{ has_context('extra') }}")
    model.reply("more", "Score: 0.1", "enough")
    done = run(file)
    assert model.requests[2].prompt == "false"
    assert (scores(done), done.output) == ([0.1, 0.0], "enough")


def test_a_loop_validator_scores_the_round_and_its_verdict_reaches_the_next(run, loop, model):
    file = loop(
        rounds=3, sequence="write, judge", prompt="Fix: {{ get_past_loop_data('mistakes') }}"
    )
    names = "matches_schema all_required_fields correct_types within_bounds valid_relationships"
    good = dict.fromkeys([*names.split(), "well_formed"], True)
    model.reply("Draft one.", good | {"matches_schema": False}, "Draft two.", good)
    done = run(file)
    assert (scores(done), done.output) == ([0.75, 1.0], "Draft two.")
    assert model.requests[2].prompt == "Fix: schema_compliance.matches_schema"
    assert "Draft one." in model.requests[3].prompt
    verdicts = [step.output["overall_assessment"] for step in done.steps if step.id == "judge"]
    assert verdicts == ["NEEDS_IMPROVEMENT", "APPROVED"]


def test_past_loops_can_outlive_the_run(run, loop, model):
    file = loop("persist_across_runs: true", prompt="{{ get_past_loops() | length }}")
    model.always("Score: 1")
    for _ in range(3):
        run(file)
    assert [each.prompt for each in model.requests] == ["0", "1", "2"]


def test_an_inner_loop_starts_afresh_in_each_outer_round(run, orka, model):
    file = orka(
        "outer",
        """
  - id: outer
    type: loop
    max_loops: 2
    internal_workflow:
      orchestrator: {agents: [inner]}
      agents:
        - id: inner
          type: loop
          max_loops: 2
          internal_workflow:
            orchestrator: {agents: [inner]}
            agents: [{id: inner, type: local_llm, prompt: "{{ get_past_loops() | length }}"}]
""",
    )
    model.always("Meh.")
    assert run(file).output == "Meh."
    assert [each.prompt for each in model.requests] == ["0", "1", "0", "1"]


def test_a_category_of_lessons_may_have_any_name(run, orka, model):
    agents = """
      - id: again
        type: loop
        cognitive_extraction: {enabled: true, extract_patterns: {source: ["from (.+)"]}}
        past_loops_metadata: {cited: "{{ source }}"}
        internal_workflow: {orchestrator: {agents: [ask]}, agents: [{id: ask, type: local_llm}]}
      - {id: end, type: local_llm, prompt: "{{ previous_outputs.again.past_loops[0].cited }}"}
    """
    model.reply("Score: 9, from NASA", "done")
    run(orka("again end", agents))
    assert model.requests[-1].prompt == "NASA"
