import jsonschema
import pytest
import yaml

from callboard import Context, LocalAgent, Loop, Step, ValidationError, Workflow, agent

pytestmark = pytest.mark.contract


async def test_a_step_with_no_input_gets_the_output_before_it_less_unknown_keys(play):
    run = await play("steps: [{id: a, agent: measure}, {id: b, agent: double}]", "abc")

    assert (run.status, run.output) == ("succeeded", 6)
    assert [(s.key, s.agent, s.attempts) for s in run.steps] == [
        ("a", "local:measure", 1),
        ("b", "local:double", 1),
    ]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("$input.n", 3),
        ("$input.list[1]", "b"),
        ("$steps.first.items.0", "x"),
        ("$$input.n", "$input.n"),
        ("$5 for $input.n", "$5 for $input.n"),
        ("{{ input.n + 1 }} of {{ steps.first.items }}", '4 of ["x", "y"]'),
        ("{{ steps.first.nothing.deeper | default('-') }}", "-"),
        ("${#x} {% raw %}{{ y }}{% endraw %}", "${#x} {{ y }}"),
        ("$input.trap", "{{ 7 * 7 }} $input.n"),
        ("<{{ input.trap }}>", "<{{ 7 * 7 }} $input.n>"),
        ({"deep": ["$input.n"], "gone": "$input.absent"}, {"deep": [3]}),
    ],
)
async def test_references_keep_their_type_and_nothing_is_rendered_twice(board, written, value):
    steps = [
        Step(id="first", agent="measure", input="x y"),
        Step(id="second", agent="echo", input={"value": written}),
    ]
    input = {"n": 3, "list": ["a", "b"], "trap": "{{ 7 * 7 }} $input.n"}

    assert (await board.run_workflow(Workflow(id="w", steps=steps), input)).output == value


@pytest.mark.parametrize(
    ("template", "code"),
    [
        ("{{ steps.a.missing }}", "VALIDATION_ERROR"),
        ("$steps.a.missing", "VALIDATION_ERROR"),
        ("{{ 1 / 0 }}", "VALIDATION_ERROR"),
        ("{{ ''.__class__.__mro__ }}", "VALIDATION_ERROR"),
        ("{{ steps.a['items'].append(1) }}", "VALIDATION_ERROR"),
        ("{{ 'x' * 10**10 }}", "LIMIT_EXCEEDED"),
        ("{{ 9 ** (9 ** 9) }}", "LIMIT_EXCEEDED"),
        ("{{ 'x'.ljust(10**10) }}", "LIMIT_EXCEEDED"),
        ("{{ 'x' | center(10**10) }}", "LIMIT_EXCEEDED"),
        ("{{ '%9999999999d' % 1 }}", "LIMIT_EXCEEDED"),
        ("{{ '{:9999999999}'.format(1) }}", "LIMIT_EXCEEDED"),
        ("{{ ('x' * 99999) | replace('x', 'y' * 99999) }}", "LIMIT_EXCEEDED"),
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "LIMIT_EXCEEDED",
        ),
    ],
)
async def test_a_template_that_goes_wrong_fails_its_step(make_board, kit, write, template, code):
    write("callboard.toml", "[limits]\ntemplate_work = 20000")
    steps = [Step(id="a", agent="measure"), Step(id="b", agent="echo", task=template)]

    run = await make_board(*kit.agents()).run_workflow(Workflow(id="w", steps=steps), "text")

    assert (run.status, run.error.code, run.error.step) == ("failed", code, "b")


async def test_a_skipped_step_passes_its_input_on(play, statuses):
    run = await play(
        """
        steps:
          - {id: a, agent: double}
          - {id: b, agent: double, when: steps.a > 100}
          - {id: c, agent: double, when: "{{ steps.b == 2 }}"}
        """,
        1,
    )

    assert (run.output, statuses(run)["b"], run.steps[1].attempts) == (4, "skipped", 0)


async def test_parallel_gives_an_output_for_each_branch(play):
    run = await play(
        """
        steps:
          - id: both
            parallel:
              - {id: one, agent: double}
              - id: two
                steps: [{id: x, agent: double}, {id: y, agent: double}]
        result: {both: $steps.both, x: $steps.x}
        """,
        1,
    )

    assert run.output == {"both": {"one": 2, "two": 4}, "x": 2}
    assert "both/two/y" in [step.key for step in run.steps]


@pytest.mark.parametrize(("setting", "most"), [("", 1), ("concurrency: 3", 3)])
async def test_for_each_keeps_order_within_its_concurrency(play, kit, setting, most):
    text = (
        f"steps:\n- id: all\n  for_each: $input\n  steps: [{{id: one, agent: crowd}}]\n  {setting}"
    )

    kit.quorum = most

    run = await play(text, list(range(10)))

    assert (run.output, kit.most_busy) == (list(range(10)), most)
    assert (await play(text, [])).output == []


async def test_nested_for_each_sees_outer_items_by_name(play):
    run = await play(
        """
        steps:
          - id: rows
            for_each: [a, b]
            as: row
            steps:
              - id: cells
                for_each: range(2)
                steps: [{id: cell, agent: echo, task: "{{ row }}{{ item }}"}]
        """
    )

    assert run.output == [["a0", "a1"], ["b0", "b1"]]


@pytest.mark.parametrize(("most", "output"), [(9, (3, True, 8)), (2, (2, False, 4))])
async def test_a_loop_feeds_each_round_to_the_next(play, most, output):
    run = await play(
        f"steps: [{{id: l, loop: {{until: steps.d >= 8, max: {most}}}, steps: [{{id: d, agent: double}}]}}]",
        1,
    )

    assert run.output == dict(zip(("rounds", "met", "result"), output, strict=True))


async def test_a_round_can_look_at_the_round_before(play):
    run = await play(
        """
        steps:
          - id: l
            loop: {max: 2}
            steps:
              - {id: draft, agent: echo, task: "{{ round }} after {{ steps.judge | default('none') }}"}
              - {id: judge, agent: echo}
        """
    )

    assert run.output["result"] == "2 after 1 after none"


async def test_a_select_step_records_its_choice_and_sees_only_internal_agents(play, board):
    board.register(
        agent(name="desk", capabilities=["echoing"], priority=1, tags=["external"])(lambda: 0)
    )

    run = await play(
        "steps: [{id: s, select: {capability: echoing}, task: 'Say {{ input }}'}]", "hi"
    )

    assert (run.output, run.steps[0].agent) == ("Say hi", "local:echo")
    assert "has the capability echoing" in run.to_json()["steps"][0]["reason"]


async def test_a_select_step_that_matches_nothing_fails(play):
    run = await play("steps: [{id: s, select: {capability: echoin, fallback: false}}]")

    assert (run.error.code, "Did you mean echoing" in run.error.message) == ("NOT_FOUND", True)


async def test_a_sub_workflow_runs_under_its_steps_key(play, write):
    write(
        "workflows/quadruple.yaml",
        """
        input_schema: {type: object, required: [n], properties: {n: {type: integer}}}
        steps: [{id: a, agent: double}, {id: b, agent: double}]
        """,
    )

    run = await play("steps: [{id: a, workflow: quadruple}, {id: b, workflow: quadruple.yaml}]", 1)

    assert (run.output, [s.key for s in run.steps]) == (16, ["a", "a/a", "a/b", "b", "b/a", "b/b"])


async def test_a_declared_input_schema_gives_defaults_and_refuses_the_rest(play, kit):
    text = """
        input_schema:
          type: object
          properties: {n: {type: integer, default: 4}}
          additionalProperties: false
        steps: [{id: a, agent: double}]
    """

    assert (await play(text)).output == 8
    with pytest.raises(ValidationError, match="'m' was unexpected"):
        await play(text, {"m": 1})
    assert kit.calls["double"] == 1


async def test_an_agent_expands_into_steps_that_see_its_scope(play, board):
    @agent
    async def planner(n: int) -> Workflow:
        steps = [Step(id=f"s{number}", agent="twice") for number in range(n)]
        return Workflow(id="path", steps=steps).with_input(1)

    board.register(planner)

    run = await play("agents: [{id: twice, uses: double}]\nsteps: [{id: p, agent: planner}]", 3)

    assert (run.output, run.steps[0].output) == (8, 8)
    assert [step.key for step in run.steps] == ["p", "p/s0", "p/s1", "p/s2"]


async def test_an_expansion_is_checked_before_it_runs(play, board, kit):
    bad = Workflow(id="bad", steps=[Step(id="a", agent="double"), Step(id="b", agent="ghost")])
    board.register(bad)

    run = await play("steps: [{id: p, agent: bad}]", 1)

    assert (run.status, "no agent 'ghost'" in run.error.message, kit.calls) == ("failed", True, {})


async def test_a_workflow_serves_as_an_agent_even_in_a_handoff(board):
    @agent
    async def boss(context: Context) -> int:
        return await context.handoff("quadruple", 2)

    board.register(Workflow(id="quadruple", steps=[Step(id=i, agent="double") for i in "ab"]))
    board.register(boss)

    run = await board.runs.run_agent("boss")

    assert (await board.handoff("quadruple", 1), run.output) == (4, 8)
    assert len(run.to_json()["steps"][0]["handoffs"][0]["handoffs"]) == 2


async def test_a_workflow_that_expands_into_itself_is_stopped(board):
    board.register(Workflow(id="again", steps=[Step(id="a", agent="again")]))

    assert (await board.runs.run_agent("again")).error.code == "LIMIT_EXCEEDED"


async def test_a_scoped_agent_runs_only_when_called_and_can_be_selected(board, kit):
    inner = LocalAgent(id="helper", uses="echo", capabilities=["helping"])
    loop = Step(id="l", loop=Loop(max=1), agents=[inner], steps=[Step(id="a", select="helping")])
    outer = [LocalAgent(id="helper", uses="double"), LocalAgent(id="idle", uses="flaky")]
    after = Step(id="b", agent="helper", input="$steps.a")

    run = await board.run_workflow(Workflow(id="w", agents=outer, steps=[loop, after]), 5)

    assert (run.output, kit.calls) == (10, {"helper": 2})
    assert [step.agent for step in run.steps] == [None, "local:echo", "local:double"]


SPEC_STYLE = """
    ID: chain
    name: Chain
    errorHandling: {Policy: Retry, maxRetries: 1, backoff: 1ms, ignoreCodes: "timeout, not_found"}
    output: {approach: markdown, crossCutting: [diagram]}
    Steps:
      - {id: a, agent: Flaky, task: Try, from: user}
"""


async def test_camel_case_other_letter_case_and_comma_lists_are_read(play):
    assert (await play(SPEC_STYLE)).output == "steady"


def test_python_and_files_describe_the_same_workflow(board, write):
    file = write(
        "w.json",
        '{"steps": [{"id": "l", "loop": {"max": 2}, "steps": [{"id": "a", "agent": "x"}]}]}',
    )
    built = Workflow(
        id="w", steps=[Step(id="l", loop=Loop(max=2), steps=[Step(id="a", agent="x")])]
    )

    assert board.workflow(file).to_json() == built.to_json()
    with pytest.raises(ValidationError, match="cannot have both 'agent' and 'approval'"):
        Step(id="a", agent="x", approval="Really?")


def test_the_json_schema_accepts_workflows_and_refuses_unknown_keys(cli):
    validator = jsonschema.Draft202012Validator(cli("workflow", "schema").json)
    good = "errorHandling: retry\nsteps: [{id: a, for_each: $input, timeout: 5s, steps: [{id: b, select: x}]}]"

    validator.check_schema(validator.schema)
    assert validator.is_valid(yaml.safe_load(good))
    assert not validator.is_valid({"steps": [{"id": "a", "agnet": "x"}]})
