import subprocess
import sys

import pytest

from callboard import agent
from callboard.testing import ToolCall

ISSUE = "A discount raises the price"
RUN = ("workflow", "run", "fix-issue", "--input", f"issue={ISSUE}", "--format", "json")


def status_of_pytest():
    return subprocess.run(
        [sys.executable, "-B", "-m", "pytest"], capture_output=True, check=False
    ).returncode


def test_it_turns_a_failing_test_green(cli, scripted_model, shop, edit, project):
    assert status_of_pytest() == 1
    scripted_model.reply(
        "The sign is wrong.",
        "1. Subtract.",
        *(edit("+ discount", "- discont"), "Changed the sign."),
        *(edit("discont", "discount"), "Mended a typo."),
        *(
            ToolCall("write_file", {"path": "CHANGELOG.md", "content": "- Discounts work.\n"}),
            "Noted.",
        ),
        "Approve.",
    )
    run = cli(*RUN, "--allow", "write,exec").json
    assert run["status"] == "succeeded", run["error"]
    assert status_of_pytest() == 0
    assert [step["agent"].removeprefix("team:") for step in run["steps"]] == [
        *("preflight", "issue-digester", "business-analyst", "coding-agent"),
        *("build-fixer", "documentation-agent", "code-review-agent"),
    ]
    assert (project / "CHANGELOG.md").read_text() == "- Discounts work.\n"
    assert (run["output"]["build"]["repairs"], run["output"]["review"]) == (1, "Approve.")
    prompts = [request.prompt for request in scripted_model.requests]
    assert all(prompt.count(ISSUE) == 1 for prompt in prompts)
    assert "return price + discount" in prompts[0]
    assert "The sign is wrong." in prompts[1]
    assert "1. Subtract." in prompts[2]
    assert "NameError" in prompts[4]
    assert "Changed the sign." in prompts[-1]


@pytest.mark.parametrize("arguments", [RUN, ("workflow", "run", "test-coverage")])
def test_a_run_without_its_rights_says_so_before_any_token(cli, scripted_model, shop, arguments):
    result = cli(*arguments)
    assert result.status == 1
    assert "--allow write,exec" in result.err
    assert not scripted_model.requests


def test_a_missing_build_is_found_before_any_token(cli, scripted_model, write):
    write("app.py", "print(1)\n")
    result = cli(*RUN, "--allow", "write,exec")
    assert (result.status, "No build and no tests" in result.err) == (1, True)
    assert not scripted_model.requests


async def test_a_fixer_of_ones_own_needs_no_build_that_we_know(make_board, scripted_model):
    @agent(capabilities=["fixing"], priority=10)
    def bazel(task: str) -> str:
        return "Green."

    scripted_model.always("Done.")
    board = make_board(bazel, allow=["write", "exec"])
    assert (await board.run_workflow("fix-issue", {"issue": ISSUE})).output["build"] == "Green."


def test_an_issue_is_required(cli):
    result = cli("workflow", "run", "fix-issue")
    assert result.status == 2
    assert "issue" in result.err


@pytest.mark.parametrize(
    ("file", "given", "coder"),
    [
        ("lib.rs", {}, "rustacean"),
        ("app.py", {}, "coding-agent"),
        ("notes.txt", {}, "coding-agent"),
        ("app.py", {"language": "Rust"}, "rustacean"),
    ],
)
async def test_each_stage_goes_to_the_best_agent_for_the_language(
    make_board, scripted_model, write, file, given, coder
):
    @agent(capabilities=["coding"], languages=["rust"], priority=20)
    def rustacean(request: str) -> dict[str, int]:
        return {"characters": len(request)}

    write(file, "text\n")
    write("callboard.toml", '[team]\nbuild = "true"\n')
    scripted_model.always("Done.")
    board = make_board(rustacean, allow=["write", "exec"], trust=True)
    run = await board.run_workflow("fix-issue", {"issue": ISSUE, **given})
    assert run.status == "succeeded", run.error
    assert next(step.agent for step in run.steps if step.id == "code").endswith(f":{coder}")
