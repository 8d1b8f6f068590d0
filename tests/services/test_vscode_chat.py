"""The extension's chat, in code-server: a reply is its run's, whatever becomes of the window."""

import subprocess
import sys
import threading

import httpx
import pytest

from callboard.testing import HttpError, ToolCall
from services import test_vscode

pytestmark = pytest.mark.service
editor, expect, workbench = test_vscode.editor, test_vscode.expect, test_vscode.workbench


@pytest.fixture
def http(editor):
    with httpx.Client(base_url=editor.url, trust_env=False) as http:
        yield http


def held(text):
    """Return a reply of the model's, and the event that lets it go."""
    released = threading.Event()
    return (lambda _: released.wait(120) and text), released


def test_a_reloaded_window_has_the_conversation_its_agent_and_its_reply(editor, expect):
    reply, released = held("A queue.")
    editor.chat.get_by_label("Agent").select_option("crew:coder")
    editor.say("Write a C# queue", reply)
    expect(editor.chat.get_by_role("button", name="Stop")).to_be_visible()

    with editor.page.expect_navigation():
        editor.command("Developer: Reload Window")

    expect(editor.chat.get_by_role("button", name="Stop")).to_be_visible(timeout=90_000)
    expect(editor.chat.get_by_label("Agent")).to_have_value("crew:coder")
    released.set()
    expect(editor.chat.locator("article")).to_contain_text(["A queue."])


def test_a_stopped_reply_is_retried_and_a_failed_one_resumed_elsewhere(editor, expect, http):
    reply, released = held("Too late.")
    asked = len(editor.model.requests)
    editor.say("Write a C# stack", reply)
    expect(editor.reply.locator("header .remark")).to_contain_text("csharp")
    while len(editor.model.requests) == asked:
        editor.page.wait_for_timeout(20)
    editor.chat.get_by_role("button", name="Stop").click()
    expect(editor.reply).to_contain_text("Stopped.")
    released.set()

    editor.model.reply(HttpError(400, "Out of order."), "A stack.")
    editor.press("Retry")
    expect(editor.reply.get_by_role("alert")).to_contain_text("Out of order.")
    http.post(f"/api/runs/{http.get('/api/runs').json()['runs'][0]['run_id']}/resume")
    expect(editor.reply).to_contain_text("A stack.")
    expect(editor.chat.locator("article")).to_have_count(1)


def test_a_conversation_deleted_during_a_reply_is_gone(editor, expect, http):
    reply, released = held("Too late.")
    editor.say("Write a C# heap", reply)
    expect(editor.chat.get_by_role("button", name="Stop")).to_be_visible()
    http.delete(
        f"/api/conversations/{http.get('/api/conversations').json()['conversations'][0]['id']}"
    )
    released.set()
    expect(editor.chat.get_by_role("alert")).to_have_text("This conversation has been deleted.")
    expect(editor.chat.locator("article")).to_have_count(0)


def test_a_reply_that_waits_in_a_terminal_is_approved_in_the_chat(editor, expect):
    editor.model.reply(ToolCall("write_file", {"path": "Set.cs", "content": "set"}), "Written.")
    chat = [sys.executable, "-m", "callboard", "chat", "--isolated", "--source", "crew=agents"]
    root = editor.project.parent
    env = {"HOME": root, "CALLBOARD_HOME": root / "home", "OLLAMA_HOST": editor.model.url}
    chat += ["Write a C# set", "--agent", "coder", "--ask", "write"]
    assert subprocess.run(chat, cwd=editor.project, env=env, check=False).returncode == 3

    editor.command("Resume a Conversation")
    editor.question.get_by_text("Write a C# set").click()
    expect(editor.reply.get_by_label("Needs approval")).to_contain_text("Set.cs")
    editor.press("Approve")

    expect(editor.reply).to_contain_text("Written.")
    assert (editor.project / "Set.cs").read_text() == "set"


def test_the_picker_leaves_out_an_agent_that_takes_no_message(editor, expect):
    keys = "name: Adder\ndescription: Adds.\ninput_schema: {type: object, required: [a, b]}"
    test_vscode.put(editor.project / "agents/Adder.md", f"---\n{keys}\n---\nAdd.")
    expect(editor.status).to_contain_text("Agents: 5")
    test_vscode.put(
        editor.project / "agents/Poet.md", "---\nname: Poet\ndescription: Rhymes.\n---\nRhyme."
    )
    expect(editor.chat.get_by_label("Agent")).to_contain_text("Poet")
    expect(editor.chat.get_by_label("Agent")).not_to_contain_text("Adder")
