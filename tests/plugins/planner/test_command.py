import subprocess
import sys

import pytest
import yaml

TASK = "Shout the slogan loudly, then reverse the letters"
PLUGIN = '''
    import os
    from pathlib import Path

    from callboard import agent, hookimpl

    @agent
    def shout(text: str, mark: str = "!") -> str:
        """Shout a slogan loudly."""
        with open("shouts", "a") as log:
            log.write("x")
        return text.upper() + mark

    @agent
    def reverse(text: str) -> str:
        """Reverse the letters."""
        if Path("crash").exists():
            os._exit(9)
        return text[::-1]

    @hookimpl
    def callboard_agents():
        return [shout, reverse]
    '''


@pytest.fixture(autouse=True)
def _words(install):
    install("words", PLUGIN)


def test_the_printed_plan_is_a_workflow_file_that_runs(cli, write):
    planned = cli("plan", TASK, "--input", "mark=?")
    steps = yaml.safe_load(planned.out)["steps"]
    assert [step["agent"] for step in steps] == ["words:shout", "words:reverse"]
    assert "path: words:shout -> words:reverse" in planned.err
    assert cli("runs", "list", "--format", "json").json["runs"] == []
    ran = cli("workflow", "run", write("plan.yaml", planned.out), "--format", "json")
    assert ran.json["output"] == "?YLDUOL NAGOLS EHT TUOHS"


def test_run_runs_it(cli):
    ran = cli("plan", TASK, "--run", "--format", "json")
    assert (ran.status, ran.json["output"]) == (0, "!YLDUOL NAGOLS EHT TUOHS")
    assert [step["agent"] for step in ran.json["steps"]] == ["words:shout", "words:reverse"]


def test_it_plans_with_the_models_plugin_disabled(cli, write):
    write("callboard.toml", "[plugins]\ndisable = ['models']")
    assert cli("plan", TASK, "--run", "--format", "json").json["status"] == "succeeded"


def test_a_misspelt_agent_to_plan_among_gets_a_suggestion(cli):
    planned = cli("plan", TASK, "--among", "revrese")
    assert (planned.status, "Did you mean reverse?" in planned.err) == (1, True)


def test_braces_in_the_task_survive_the_file(cli, write):
    planned = cli("plan", "Shout {{ slogan }} loudly", "--format", "json")
    ran = cli("workflow", "run", write("plan.json", planned.out), "--format", "json")
    assert ran.json["output"] == "SHOUT {{ SLOGAN }} LOUDLY!"


def test_a_file_that_the_task_names_is_the_inputs_path(cli, write):
    write("notes/a.txt")
    planned = cli("plan", "Shout loudly about notes/a.txt.", "--format", "json")
    assert planned.json["input_schema"]["properties"] == {"path": {"default": "notes/a.txt"}}


def test_it_draws_the_plan(cli):
    assert "words:reverse" in cli("plan", TASK, "--format", "mermaid").out


def test_a_task_that_nothing_fits_fails(cli):
    planned = cli("plan", "xyzzy plugh")
    assert (planned.status, planned.out) == (1, "")
    assert "No agent fits" in planned.err


def test_a_plan_that_is_not_approved_is_not_run(cli, model, project):
    model.always({"complete": False, "ordered": True, "economical": True, "safe": False})
    planned = cli("plan", "shout", "--among", "shout", "--run", "--model", "ollama:scripted")
    assert planned.status == 1
    assert "No path was approved" in planned.err
    assert not (project / "shouts").exists()


def test_a_process_that_dies_in_mid_path_resumes_there(process, cli, write, project):
    file = write(
        "planned.yaml",
        """
        steps:
          - {id: propose, agent: planner:scout, task: $task}
          - {id: run, agent: planner:executor}
        """,
    )
    crash = write("crash")
    assert process("workflow", "run", file, TASK, "--run-id", "r").status == 9
    crash.unlink()
    resumed = cli("runs", "resume", "r", "--format", "json")
    assert resumed.json["output"]["result"] == "!YLDUOL NAGOLS EHT TUOHS"
    assert (project / "shouts").read_text() == "x"


def test_listing_imports_only_the_entry_module():
    code = (
        "import sys, callboard_planner as planner; planner.callboard_agents();"
        "sys.exit(any(name.startswith('callboard_planner.') for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
