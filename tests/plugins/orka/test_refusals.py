import pytest

A = "\n  - {id: a, type: local_llm}"


def test_every_unsupported_type_is_named_with_its_line_and_nothing_runs(cli, orka, model):
    file = orka(
        "a b",
        A
        + """
  - id: b
    type: brain
    internal_workflow:
      orchestrator: {agents: [c]}
      agents: [{id: c, type: local-llm}]
""",
    )
    done = cli("workflow", "run", file, "--input", "input=x", "--model", "ollama:scripted")
    assert (done.status, model.requests) == (2, [])
    assert "flow.yml:5: unsupported-type The agent 'b' is of the type 'brain'" in done.err
    assert "flow.yml:8" in done.err
    assert "Did you mean local_llm?" in done.err


@pytest.mark.parametrize(
    ("sequence", "agents", "code", "line", "words"),
    [
        ("a ab", "", "unknown-agent", 1, "no agent 'ab'"),
        ("", "", "missing-key", 1, "no agents to run"),
        ("a", A, "duplicate-agent", 4, "Two agents"),
        ("a", "\n  - just a text", "missing-key", 4, "'id' and a 'type'"),
        ("a", "\n  - {id: b c, type: failing}", "bad-value", 4, "an id is made of"),
        ("a", "\n  - id: b\n    type: local_llm\n    params:\n      temperature: hot", "bad-value", 7, "b.temperature"),
        ("a", "\n  - {id: b, type: local_llm, prompt: '{% if %}'}", "bad-expression", 4, "prompt of 'b'"),
        ("a", "\n  - {id: b, type: local_llm, prompt: '{{ get_inpt() }}'}", "bad-expression", 4, "get_input"),
        ("a", "\n  - {id: b, type: loop}", "missing-key", 4, "internal_workflow"),
        ("a", "\n  - {id: b, type: router}", "missing-key", 4, "b.decision_key"),
        ("b", "\n  - {id: b, type: join, group: a}", "unknown-step", 4, "No fork 'a'"),
        ("b a", "\n  - {id: b, type: path_executor, path_source: a.x}", "unknown-step", 4, "not run"),
        ("b", "\n  - {id: b, type: fork, targets: [[b]]}", "workflow-cycle", 4, "b -> b"),
        ("b", "\n  - {id: b, type: failing, depends_on: [b]}", "workflow-cycle", 1, "circle"),
        ("c", "\n  - {id: b, type: failover, children: [{id: c, type: failing}]}", "inner-scope-agent", 1, "inside 'b'"),
        ("a", "\n  - {id: A, type: failing}", "duplicate-agent", 4, "Two agents"),
    ],
)  # fmt: skip
def test_a_fault_is_found_before_the_run(check, orka, sequence, agents, code, line, words):
    found, text = check(orka(sequence, A + agents))
    assert found[0] == ("error", code, line)
    assert words in text


def test_a_run_needs_its_input(cli, orka):
    done = cli("workflow", "run", orka("a", A))
    assert done.status == 2
    assert "'input'" in done.err


def test_a_file_that_lacks_its_orchestrator_is_told_so_in_orkas_words(check, write):
    found, text = check(write("flow.yml", f"agents:{A}"))
    assert found == [("error", "missing-key", 1)]
    assert "orchestrator.agents" in text
