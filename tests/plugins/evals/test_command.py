"""Cases are ordinary runs, and the reports say what became of them."""

import shlex
import threading
from xml.etree import ElementTree

from callboard.testing import ToolCall


def test_cases_run_side_by_side_and_a_failure_names_its_transcript(
    agent, cases, cli, scripted_model
):
    together = threading.Barrier(2, timeout=60)
    scripted_model.always(lambda asked: [together.wait(), "A long answer. " * 40][1])
    agent("helper")
    cases({"a long name " * 9: "expect: {contains: answer}", "wrong": "expect: {contains: SQL}"})

    result = cli("eval")

    assert result.status == 1
    assert max(map(len, result.out.splitlines())) <= 80
    assert 'evals/a.yaml:4\ncontains: The output lacks "SQL".' in result.out
    assert "1 passed, 1 failed." in result.out
    command = shlex.split(result.out.partition("transcript: callboard")[2].splitlines()[0])
    run = cli(*command, "--format=json").json
    assert run["metadata"] == {"eval": "evals/a.yaml", "case": "wrong"}


def test_repeats_give_a_pass_rate_that_a_replay_keeps(agent, cases, cli, scripted_model):
    scripted_model.reply("yes", "no", "yes", "yes")
    agent("helper")
    cases({"flaky": "expect: {equals: yes}"})

    report = cli("eval", "--repeat=4", "--record", "--format=json").json

    assert (report["total"], report["passed"], report["failed"]) == (1, 0, 1)
    assert (report["cases"][0]["pass_rate"], report["cases"][0]["output"]) == (0.75, "no")
    assert "3/4 75%" in cli("eval", "--replay").out


def test_any_output_stays_text_in_junit_and_markdown(agent, cases, cli, scripted_model):
    scripted_model.always("]]></x> & \x00\x1b[31m \uffff é ```\n<img src=x>")
    agent("helper")
    cases({"<b> | x": "expect: {contains: '<&>'}", "fine": "expect: {contains: é}"})

    root = ElementTree.fromstring(cli("eval", "--format=junit").out.encode())
    markdown = cli("eval", "--format=markdown").out

    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    failed, fine = root.iter("testcase")
    assert failed.get("name") == "<b> | x"
    assert failed.find("failure").get("message") == 'contains: The output lacks "<&>".'
    assert fine.find("failure") is None
    assert fine.findtext("system-out").startswith("]]></x> & \\x00")
    assert "| \\<b\\> \\| x | helper | failed |" in markdown
    assert "\n````\n" in markdown


def test_cases_get_the_grant_and_the_model(agent, cases, cli, project, scripted_model):
    write_it = ToolCall("write_file", {"path": "out.txt", "content": "x"})
    scripted_model.always(lambda asked: "Done." if asked.tool_results else write_it)
    scripted_model.models["other:latest"] = {}
    agent("helper", header="tools: Write")
    cases({"writes": "expect: {calls: Write}"})

    refused = cli("eval")
    assert (refused.status, (project / "out.txt").exists()) == (1, False)
    assert "--allow write" in refused.err

    assert cli("eval", "--allow=write", "--model=ollama:other").status == 0
    assert (project / "out.txt").exists()
    assert scripted_model.requests[-1].model.startswith("other")
