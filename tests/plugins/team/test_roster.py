import pytest

import callboard_team
from callboard.testing import check_plugin

TEAM = {
    "chat-agent": (("chat",), (), 80),
    "issue-digester": (("digestion",), (), 50),
    "business-analyst": (("analysis",), (), 50),
    "coding-agent": (("coding",), (), 70),
    "roslyn-agent": (("coding", "csharp-validation", "refactoring"), ("csharp",), 30),
    "build-fixer": (("fixing",), (), 50),
    "documentation-agent": (("documentation",), (), 50),
    "code-review-agent": (("review",), (), 50),
}
READING = {"read_file", "list_files", "search_files"}
EDITING = READING | {"write_file", "edit_file"}


def test_the_plugin_keeps_the_contracts():
    check_plugin(callboard_team, name="team")


def test_users_see_eight_agents_even_without_dotnet(make_board, no_dotnet):
    seen = [agent for agent in make_board().agents() if agent.source == "team"]
    assert {a.slug: (a.capabilities, a.languages, a.priority) for a in seen} == TEAM


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Write a C# authentication service", "roslyn-agent"),
        ("Write a Rust authentication service", "coding-agent"),
        ("Write an authentication service in Rust", "coding-agent"),
        ("Write an authentication service", "coding-agent"),
        ("hello, how are you?", "chat-agent"),
        ("Good morning! Lovely weather today", "chat-agent"),
        ("the build fails on main, please make it green", "build-fixer"),
        ("can you review the changes on my branch", "code-review-agent"),
        ("our README is out of date", "documentation-agent"),
        ("make a plan from these requirements", "business-analyst"),
        ("triage the bug report about lost carts", "issue-digester"),
        ("write more tests to improve coverage", "coding-agent"),
    ],
)
def test_a_task_reaches_its_agent(make_board, task, expected):
    assert make_board().select(task=task).best.slug == expected


@pytest.mark.parametrize(
    ("name", "tools"),
    [
        ("chat-agent", set()),
        ("issue-digester", READING),
        ("business-analyst", READING),
        ("code-review-agent", READING),
        ("coding-agent", EDITING),
        ("documentation-agent", EDITING),
    ],
)
def test_an_agent_gets_only_its_tools_whatever_the_run_allows(cli, scripted_model, name, tools):
    scripted_model.reply("Done.")
    result = cli("run", "Have a look", "--agent", name, "--allow", "write,exec,net")
    assert result.status == 0, result.err
    assert set(scripted_model.requests[0].tools) == tools


def test_without_dotnet_the_next_coder_takes_csharp_and_the_run_says_why(
    cli, scripted_model, no_dotnet
):
    scripted_model.reply("class Login {}")
    result = cli("run", "Write a C# authentication service", "--format", "json")
    (step,) = result.json["steps"]
    assert (step["agent"], step["output"]) == ("team:coding-agent", "class Login {}")
    assert "roslyn-agent was passed over: no .NET SDK" in result.err


def test_without_dotnet_roslyn_refuses_before_it_asks(cli, scripted_model, no_dotnet):
    result = cli("run", "A stack", "--agent", "roslyn-agent")
    assert result.status == 1
    assert "DOTNET_ROOT" in result.err
    assert not scripted_model.requests
