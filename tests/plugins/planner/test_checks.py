import pytest


@pytest.fixture
def check(make_board, team, write):
    def check(text, **options):
        found = make_board(*team, **options).check_workflow(write("w.yaml", text)).diagnostics
        return [(each.level, each.code, each.line) for each in found], "\n".join(map(str, found))

    return check


IN_A_LOOP = """
    steps:
      - id: plan
        loop: {until: steps.judge.approved}
        agents: [{id: search, uses: fetcher}]
        steps:
          - {id: propose, agent: planner:scout, input: {task: owls%s}}
          - {id: judge, agent: planner:validator}
      - {id: run, agent: planner:executor}
    """


def test_an_agent_inside_the_loop_is_out_of_the_executors_reach(check):
    found, text = check(IN_A_LOOP % "")
    assert found == [("error", "inner-scope-agent", 8)]
    assert "'search' is defined only inside 'plan'" in text
    assert "Move it up" in text


def test_it_is_no_fault_once_the_scout_excludes_it(check):
    assert check(IN_A_LOOP % ", exclude: [search]")[0] == []


def test_a_written_path_is_checked_too(check):
    found, text = check("""
        steps:
          - {id: group, agents: [{id: search, uses: fetcher}], steps: [{id: a, agent: search}]}
          - {id: again, agent: translator}
          - {id: run, agent: planner:executor, input: {plan: [search, sumariser, translator]}}
        """)
    assert {code for _, code, _ in found} == {"inner-scope-agent", "unknown-agent", "runs-twice"}
    assert "Did you mean summariser" in text


def test_a_scout_outside_the_scope_of_every_agent_is_blind(check):
    found, text = check("""
        steps:
          - id: group
            agents: [{id: search, uses: fetcher}]
            steps: [{id: a, agent: translator, task: x}]
          - {id: propose, agent: planner:scout, task: owls}
        """)
    assert found == [("error", "blind-scout", 5)]
    assert "'search' inside 'group'" in text


def test_a_private_agent_of_another_step_does_not_blind_a_scout(check):
    found, _ = check("""
        steps:
          - {id: group, agents: [{id: search, uses: fetcher}], steps: [{id: a, agent: search}]}
          - {id: propose, agent: planner:scout, task: owls}
        """)
    assert found == []


def test_a_scout_whose_names_match_nothing_is_blind(check):
    found, text = check("steps: [{id: a, agent: planner:scout, input: {task: x, among: [fetchr]}}]")
    assert found == [("error", "blind-scout", 1)]
    assert "Did you mean fetcher" in text


def test_an_agent_in_the_sequence_and_on_the_path_is_a_warning(check):
    found, text = check("""
        agents:
          - {id: search, uses: fetcher}
          - {id: finder, uses: planner:scout}
        steps:
          - {id: propose, agent: finder, task: owls}
          - {id: run, agent: planner:executor}
          - {id: look, agent: search, task: owls}
        """)
    assert found == [("warning", "runs-twice", 6)]
    assert "Remove the step 'look'" in text
