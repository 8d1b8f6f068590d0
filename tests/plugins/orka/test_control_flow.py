import pytest

from callboard.testing import HttpError

ROUTED = """
  - {id: ask, type: local_llm}
  - id: pick
    type: router
    params: {decision_key: ask, routing_map: {%s: [left, both], %s: [right, both]}}
  - {id: left, type: local_llm, prompt: left}
  - {id: right, type: local_llm, prompt: right}
  - {id: both, type: local_llm, prompt: "both {{ has_context('left') }}"}
"""
FAILOVER = """
  - id: try
    type: failover
    children:
      - {id: broken, type: failing}
      - {id: first, type: local_llm, prompt: first}
      - {id: second, type: local_llm, prompt: second}
  - {id: after, type: local_llm, prompt: "{{ previous_outputs.try.successful_child }}"}
"""


def echo(request):
    return request.prompt


def prompts(model):
    return [each.prompt for each in model.requests]


def test_a_fork_runs_branches_apart_and_its_join_merges_them(run, orka, model):
    file = orka(
        "split merge last",
        """
  - {id: split, type: fork, targets: [[a, b], c]}
  - {id: a, type: local_llm, prompt: A}
  - {id: b, type: local_llm, prompt: "B{{ get_agent_response('a') }}{{ get_agent_response('c') }}"}
  - {id: c, type: local_llm, prompt: C}
  - {id: merge, type: join, group: split}
  - id: last
    type: local_llm
    prompt: "{{ get_fork_responses('split') }} {{ joined_results() }} {{ previous_outputs.merge.c.response }}"
""",
    )
    model.always(echo)
    done = run(file)
    assert done.output == '{"a": "A", "b": "BA", "c": "C"} ["A", "BA", "C"] C'
    assert {"split/split.1/b", "split/c"} <= {step.key for step in done.steps}


@pytest.mark.parametrize(
    ("values", "reply", "taken"),
    [
        (("true", "false"), "Yes, certainly.", ["left", "both true"]),
        (("true", "false"), "That is not true", ["right", "both false"]),
        (("'yes'", "'no'"), '{"response": false}', ["right", "both false"]),
        (("tech", "art"), "ART", ["right", "both false"]),
        (("safe_path", "path"), 'Take "safe_path".', ["left", "both true"]),
        (("tech", "art"), "artichoke", []),
    ],
)
def test_a_router_takes_one_route_or_none(run, orka, model, values, reply, taken):
    model.reply(reply).always("Done.")
    assert run(orka("ask pick", ROUTED % values)).status == "succeeded"
    assert prompts(model)[1:] == taken


@pytest.mark.parametrize("dud", [HttpError(400), "NONE", "Error: no luck"])
def test_a_failover_goes_on_to_the_child_that_answers(run, orka, model, dud):
    model.reply(dud).always(echo)
    assert run(orka("try after", FAILOVER)).output == "second"


def test_a_failover_stops_at_the_first_answer(run, orka, model):
    model.always(echo)
    run(orka("try after", FAILOVER))
    assert prompts(model) == ["first", "first"]


def test_a_failover_with_no_answer_fails(run, orka, model):
    model.always("NONE")
    assert run(orka("try after", FAILOVER)).error.step == "try.children/second"


def test_depends_on_reorders_the_sequence(run, orka, model):
    agents = """
  - {id: a, type: local_llm, prompt: a, depends_on: [b, elsewhere]}
  - {id: b, type: local_llm, prompt: b}
"""
    model.always(echo)
    run(orka("a b", agents))
    assert prompts(model) == ["b", "a"]


def test_a_merged_answer_is_also_read_as_an_output(orka, run, model):
    agents = """
      - {id: split, type: fork, targets: [left]}
      - {id: left, type: local_llm}
      - {id: meet, type: join, group: split}
      - {id: end, type: local_llm, prompt: "Got {{ previous_outputs.meet.merged.left.response }}"}
    """
    model.reply("this", "done")
    run(orka("split meet end", agents))
    assert model.requests[-1].prompt == "Got this"
