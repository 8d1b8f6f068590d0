"""An agent that hangs, dies or answers nonsense."""

import signal

import pytest


@pytest.mark.parametrize("agent", ["awaits", "sleeps"])
def test_a_hang_ends_at_the_steps_timeout(after_first, cli, resumes, agent):
    result = cli(*after_first(agent, "timeout: 0.3"))

    assert (result.status, "did not finish within 0.3 s" in result.err) == (1, True)
    resumes()


def test_a_thread_that_outlives_its_timeout_does_not_hold_the_process(after_first, spawn):
    status, said = spawn(*after_first("delegates", "timeout: 0.1")).end()

    assert (status, "did not finish within 0.1 s" in said) == (1, True)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("exits", "it called sys.exit(0)"),
        ("exits-in-a-task", "it called sys.exit(0)"),
        ("babbles", "cannot be stored"),
        ("lies", "integer"),
    ],
)
def test_an_exit_or_nonsense_fails_only_its_step(after_first, cli, agent, message):
    result = cli(*after_first(agent), "--format", "json")

    assert (result.status, message in result.err) == (1, True), result.err
    assert [step["status"] for step in result.json["steps"]] == ["succeeded", "failed"]


@pytest.mark.parametrize(
    ("agent", "ending", "message"),
    [("vanishes", 9, "run r"), ("crashes", -signal.SIGSEGV, "in crashes")],
)
def test_an_agent_that_kills_the_process_loses_only_its_step(
    after_first, spawn, cli, resumes, agent, ending, message
):
    status, said = spawn(*after_first(agent)).end()

    assert (status, message in said) == (ending, True)
    assert "interrupted" in cli("runs", "list").out
    resumes()
