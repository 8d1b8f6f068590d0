import shlex

import pytest

NO_PROMPT = "# Tax Adviser\n\nKnows tax law.\n\n## Metadata\n\n- **Priority**: 20\n\n## Capabilities\n\n- tax\n"


def test_the_agent_files_are_read_as_written(cli, example, write, scripted_model):
    write("agents/deep.md", example("selection", "# Deep Analysis Agent"))
    write("agents/sharp.md", example("selection", "- **Priority**: 30"))
    deep = cli("show", "Deep Analysis Agent", "--format", "json").json
    assert (deep["provider"], len(deep["capabilities"])) == ("deepseek", 2)
    assert deep["resolved_model"]["name"] == "ollama:scripted:latest"
    assert "is not allowed" in deep["resolved_model"]["notes"][0]
    scripted_model.reply("Analysed.")
    assert cli("run", "Why?", "--capability", "deep-analysis").out.strip() == "Analysed."
    sharp = cli("show", "sharp", "--format", "json").json
    assert (sharp["priority"], sharp["languages"]) == (30, ["csharp"])


def test_a_file_of_labels_is_an_agent_unless_its_prompt_could_be_lost(api, make_board, write):
    write("agents/tax.md", NO_PROMPT)
    write("agents/lost.md", f"{NO_PROMPT}\n## Instructions\n\nNever guess.\n")
    board = make_board()
    assert (board.agent("tax").instructions, board.agent("tax").priority) == ("Knows tax law.", 20)
    assert (board.get("lost"), [each.code for each in board.diagnostics]) == (
        None,
        ["not-an-agent"],
    )
    with api() as client:
        assert client.patch("/agents/tax/status", json={"status": "inactive"}).status_code == 200


def test_capabilities_and_languages_choose_the_agent(api):
    with api() as client:

        def best(**query):
            return client.get("/api/agents/best", params=query).json()["id"]

        for capability in ("csharp-coding", "csharp-validation", "refactoring"):
            assert best(capability=capability) == "team:roslyn-agent"
        assert best(capability="coding", language="rust") == "team:coding-agent"
        assert best(task="Write a C# authentication service") == "team:roslyn-agent"
        listed = client.get("/api/agents?capability=csharp-coding").json()
        assert [each["priority"] for each in listed] == [30, 70]


def test_an_agent_shows_the_model_that_would_answer(cli, api, scripted_model):
    assert "would answer  ollama:scripted:latest" in cli("show", "roslyn-agent").out
    assert "would answer" not in cli("show", "clean-code-scorer").out
    with api(model="openai:big") as client:
        model = client.get("/api/agents/chat-agent").json()["resolved_model"]
    assert model == {"name": "openai:big", "notes": []}
    assert not scripted_model.requests


def test_without_a_model_show_says_why(cli):
    shown = cli("show", "chat-agent", "--format", "json")
    assert (shown.status, shown.json["resolved_model"]["name"]) == (0, None)
    assert "Ollama" in shown.json["resolved_model"]["notes"][0]


@pytest.mark.parametrize("task", ["fix the login bug", "there's a bug report about lost carts"])
def test_a_bug_points_to_the_workflow(cli, task):
    command = shlex.split(cli("select", task).err.splitlines()[-1])
    assert command == ["callboard", "workflow", "run", "fix-issue", task]
    assert "--allow write,exec" in cli(*command[1:]).err  # It took the task as its input.


def test_other_tasks_point_to_no_workflow(make_board):
    board = make_board()
    for task in ("hello", "Write a Rust authentication service", "our README is out of date"):
        assert board.select(task).workflows == []
