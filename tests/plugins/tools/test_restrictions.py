import asyncio
import sqlite3

import pytest

import callboard_tools
from callboard import ValidationError
from callboard.testing import check_plugin
from callboard_memory.store import MemoryStore

ALL = ["write", "exec", "net"]
READING = {"read_file", "list_files", "search_files"}


def test_the_plugin_keeps_the_contract():
    assert "services:tools" in check_plugin(callboard_tools, name="tools")


@pytest.mark.parametrize(
    ("format", "tools", "offered"),
    [
        ("claude", "Read Glob Grep", READING),
        ("claude", "Edit Bash WebFetch", {"edit_file", "run_command", "fetch_url"}),
        ("copilot", "edit", {"write_file", "edit_file"}),
        ("copilot", "search/codebase web", READING | {"fetch_url", "search_web"}),
        ("copilot", "execute/getTerminalOutput read/problems", set()),
        ("opencode", "read grep list patch", READING | {"edit_file"}),
        ("gemini", "run_shell_command google_web_search", {"run_command", "search_web"}),
        ("sectioned", "file.read file.write", {"read_file", "write_file"}),
        ("crewai", "SerperDevTool", {"search_web"}),
        ("claude", "", set()),
        ("claude", "Bash(git", set()),
    ],
)
async def test_each_formats_names_are_understood(session, format, tools, offered):
    worker = session(allow=ALL, format=format, tools=tools.split(), delegates=[])
    assert await worker.offered() == offered


@pytest.mark.parametrize("denial", ["Bash", "bash(*)", "Bash(rm", "shell", "*"])
async def test_a_denial_wins(session, denial):
    assert await session(allow=ALL, tools=["Bash"], denied_tools=[denial]).offered() == set()


async def test_a_tool_whose_right_is_lacking_is_withheld_with_the_fix(session):
    tools = session(tools=["Read", "Write", "Bash"])
    assert await tools.offered() == {"read_file"}
    assert tools.notes == [
        "local:worker runs without write_file, run_command. Give --allow write,exec."
    ]


async def test_a_tool_that_we_lack_is_reported(session):
    tools = session(tools=["Read", "TodoWrite", "github/*"])
    await tools.offered()
    assert tools.notes == [
        "local:worker runs without tools that Callboard lacks: TodoWrite, github/*."
    ]


@pytest.mark.parametrize("answer", [True, False])
async def test_a_user_who_is_there_is_asked_once_a_run(session, project, answer):
    questions = []
    tools = session(ask=lambda question: questions.append(question) or answer)
    await tools.play(*[("write_file", {"path": name, "content": ""}) for name in "ab"])
    assert len(questions) == 1
    assert "wants to write 'a'." in questions[0]
    assert (project / "b").exists() == answer


async def test_a_read_only_agent_is_offered_no_way_to_write(session):
    offered = await session(allow=ALL, ask=lambda question: True, read_only=True).offered()
    assert offered >= READING
    assert not offered & {"write_file", "edit_file", "run_command"}


async def test_allowed_paths_bind_where_a_link_leads(session, write, project):
    write("docs/a.md")
    (project / "docs/code.py").symlink_to(write("code.py", "kept"))
    tools = session(allow=ALL, tools=["Write(./docs/**)"])
    assert await tools.call("write_file", path="docs/b/c.md", content="") == "Wrote docs/b/c.md."
    for path in ("code.py", "docs/../code.py", "docs/code.py", "sub/docs/a.md"):
        assert "allows only './docs/**'" in await tools.call("write_file", path=path, content="")


@pytest.mark.parametrize("path", [".env", "a/prod.env", "PROD.ENV", "a/../.env", "alias"])
async def test_a_denied_path_binds_every_tool_that_writes(session, write, project, path):
    (project / "alias").symlink_to(write(".env", "kept"))
    tools = session(allow=ALL, denied_tools=["edit(**/*.env)"])
    assert "denies '**/*.env'" in await tools.call("write_file", path=path, content="")
    assert await tools.call("write_file", path="a.txt", content="") == "Wrote a.txt."


@pytest.mark.parametrize("pattern", ["*.{env,key}", "*.env, *.key", "!docs/**", "{}/a/*", "a"])
async def test_a_denial_holds_in_any_spelling(session, project, pattern):
    denial = f"Write({pattern.replace('{}', str(project))})"
    tools = session(allow=ALL, tools=["write_file", "edit_file"], denied_tools=[denial])
    if "write_file" in await tools.offered():
        await tools.call("write_file", path="a/b/c.key", content="")
    assert not (project / "a").exists()


async def test_a_file_that_may_not_be_read_cannot_be_searched_or_listed(session, write):
    write("secrets/key", "needle")
    write("a.txt", "needle")
    tools = session(denied_tools=["Read(secrets/**)"])
    assert "ruled out" in await tools.call("read_file", path="secrets/key")
    assert await tools.call("search_files", pattern="needle") == "a.txt:1: needle"
    assert await tools.call("list_files") == "a.txt"


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("echo", True),
        ("echo 'a; $b' && echo \"c\" 2>&1", True),
        ("echo a; touch made", False),
        ("echo a\ntouch made", False),
        ("echo a | touch made", False),
        ("echo $(touch made)", False),
        ('echo "`touch made`"', False),
        ("echo a > made", False),
        ("echo a >&2made", False),
        ("echo #'\ntouch made #'", False),
        ("echo 'unclosed", False),
        ("echoes", False),
    ],
)
async def test_each_command_of_a_line_must_be_allowed(session, project, command, runs):
    said = await session(allow=ALL, tools=["Bash(echo:*)"]).call("run_command", command=command)
    assert said.endswith("[Exit status 0]") if runs else said.startswith("PERMISSION_DENIED")
    assert not (project / "made").exists()


@pytest.mark.parametrize(
    "command",
    [
        "touch made",
        "true && touch  made",
        "env A=1 /usr/bin/touch made",
        "sh -c 'true;touch made'",
        "to\\uch made",
        "'touch' made",
        "c=touch; $c made",
    ],
)
async def test_a_denied_command_is_seen_however_it_is_wrapped(session, project, command):
    tools = session(allow=ALL, denied_tools=["bash(touch *)"])
    assert (await tools.call("run_command", command=command)).startswith("PERMISSION_DENIED")
    assert not (project / "made").exists()


async def test_a_denied_pipeline_is_refused(session):
    tools = session(allow=ALL, denied_tools=["bash(echo * | cat)"])
    assert "ruled out" in await tools.call("run_command", command="echo a | cat")
    assert await tools.call("run_command", command="echo a") == "a\n[Exit status 0]"


@pytest.mark.parametrize(
    ("setting", "problem"),
    [("command_timout = 1", "Did you mean command_timeout"), ("output_chars = 0", "cannot be 0")],
)
async def test_a_bad_setting_is_named(session, write, setting, problem):
    write("callboard.toml", f"[tools]\n{setting}")
    with pytest.raises(ValidationError, match=problem):
        await session().offered()


async def test_memory_lasts_across_runs_and_is_each_agents_own(session, player):
    tools = session(player("other"))
    for _ in range(2):
        await tools.call("remember", text="Releases go out on Tuesdays.")
    await tools.call("remember", text="The release manager is Ana.", namespace="team")
    assert await tools.call("recall", query="release") == "- Releases go out on Tuesdays."
    calls = ("recall", {"query": "release"}), ("recall", {"namespace": "team"})
    said = (await tools.play(*calls, agent="other"))["said"]
    assert said == ["Nothing is remembered about that.", "- The release manager is Ana."]


async def test_remembering_lets_other_tasks_run_while_the_memory_is_locked(session, monkeypatch):
    tools, loop, add = session(), asyncio.get_running_loop(), MemoryStore.add
    await tools.call("remember", text="Releases go out on Tuesdays.")

    def add_while_locked(store, *arguments):
        other = sqlite3.connect(store._database.path, check_same_thread=False)
        other.execute("BEGIN IMMEDIATE")
        loop.call_soon_threadsafe(other.close)  # Only a loop that runs can unlock it.
        return add(store, *arguments)

    monkeypatch.setattr(MemoryStore, "add", add_while_locked)
    assert await tools.call("remember", text="Ana releases.") == "Remembered."


async def test_a_pattern_limits_namespaces(session):
    tools = session(tools=["recall(team)"])
    assert "ruled out" in await tools.call("recall", namespace="private")
