import pytest

from callboard import OutputRenderer, hookimpl

# Each workflow would run, but has one doubtful line, which ends in `# !`.
DOUBTS = {
    "retries with no policy": ("unused-key", "under the policy 'stop'. Write 'policy: retry'", """
        error_handling:
          maxRetries: 2 # !
        steps: [{id: a, agent: echo}]
    """),
    "a fallback that is never asked": ("unused-key", "'policy: fallback'", """
        steps:
          - {id: a, agent: echo, error_handling: {policy: continue, fallback_agent: echo}} # !
    """),
    "a fallback that cannot take the input": ("bad-input", "The fallback local:double", """
        error_handling: {fallback_agent: double}
        steps:
          - {id: a, agent: double, input: {n: 1}}
          - {id: b, agent: echo, input: [1]} # !
    """),
    "a misspelt capability": ("no-candidate", "Did you mean echoing?", """
        steps:
          - {id: a, select: ecohing} # !
    """),
    "capabilities that no one agent has": ("no-candidate", "'echoing' and 'review'", """
        steps:
          - {id: a, select: {capability: [echoing, review]}} # !
    """),
    "a capability of an inner scope": ("no-candidate", "Move 'critic' out of 'g'", """
        steps:
          - id: g
            agents: [{id: critic, uses: echo, capabilities: [judging]}]
            steps: [{id: inside, select: judging}]
          - {id: outside, select: judging} # !
    """),
    "a misspelt renderer": ("unknown-renderer", "Did you mean diagram?", """
        steps: [{id: a, agent: echo}]
        output: {approach: adr, cross_cutting: [diagarm]} # !
    """),
    "a renderer of other reports": ("unknown-renderer", "'roster' cannot present a run", """
        steps: [{id: a, agent: echo}]
        output: roster # !
    """),
    "a misspelt key of sent data": ("unknown-output", "Did you mean amount?", """
        steps:
          - {id: w, wait_for: pay, schema: {required: [id], properties: {amount: {}}}}
          - {id: a, agent: echo, input: [$steps.w.id, $steps.w.amonut]} # !
    """),
    "a wait under a group's timeout": ("unbounded-wait", "Give 'w' a timeout", """
        steps:
          - {id: g, timeout: 1h, steps: [{id: w, wait_for: pay}]} # !
          - {id: h, timeout: 1h, steps: [{id: v, wait_for: pay, timeout: 1h}]}
    """),
    "branches that wait for one name": ("ambiguous-wait", "'a' and 'b' wait for 'pay'", """
        steps:
          - id: p
            parallel:
              - {id: g, steps: [{id: a, wait_for: pay}]}
              - {id: b, wait_for: pay} # !
              - {id: c, wait_for: other}
    """),
    "items that wait for one name": ("ambiguous-wait", "pay-{{ index }}", """
        steps:
          - {id: in_turn, for_each: [1, 2], steps: [{id: a, wait_for: pay}]}
          - id: each
            for_each: [1, 2]
            concurrency: 2
            steps:
              - {id: b, wait_for: pay} # !
              - {id: c, wait_for: "pay-{{ index }}"}
    """),
}  # fmt: skip


@pytest.fixture
def board(make_board, kit):
    class Roster:
        @hookimpl
        def callboard_output_renderers(self):
            return [OutputRenderer("roster", str, kinds=["agents"])]

    return make_board(*kit.agents(), plugins=[Roster()])


@pytest.mark.parametrize(("code", "words", "text"), DOUBTS.values(), ids=DOUBTS)
def test_what_cannot_have_been_meant_is_a_warning_at_its_line(board, write, code, words, text):
    file = write("w.yaml", text)
    lines = file.read_text().split("\n")

    [found] = board.check_workflow(file).diagnostics

    assert (found.level, found.code) == ("warning", code)
    assert lines[found.line - 1].endswith("# !")
    assert words in str(found)


def test_a_key_that_an_inner_step_uses_and_a_capability_from_the_input_pass(board, write):
    file = write(
        "w.yaml",
        """
        error_handling: {max_retries: 5}
        steps:
          - {id: a, select: $input.capability}
          - {id: b, select: csharp-coding}
          - {id: g, steps: [{id: c, agent: echo, error_handling: retry}]}
        """,
    )

    assert board.check_workflow(file).diagnostics == []


def test_sent_data_has_the_types_of_its_schema(board, write):
    file = write(
        "w.yaml",
        """
        steps:
          - {id: w, wait_for: pay, schema: {properties: {n: {type: array}}}}
          - {id: a, agent: double, input: {n: $steps.w.n}}
        """,
    )

    [found] = board.check_workflow(file).diagnostics

    assert "'n' will be array, but should be integer" in found.message


def test_a_fallback_implies_nothing_about_the_workflows_input(board, write):
    file = write("w.yaml", "steps: [{id: a, agent: echo, fallback_agent: double}]")

    assert list(board.check_workflow(file).input_schema["properties"]) == ["value"]
