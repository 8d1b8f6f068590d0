import json
import signal
import sys
import threading
from functools import partial

import pexpect
import pytest

from callboard.testing import HttpError, ToolCall

CHAT = "chat", "--source", "team", "--isolated"


@pytest.fixture
def chat(cli):
    return partial(cli, *CHAT)


def test_a_pipe_gets_the_replies_and_stderr_who_gave_them(chat):
    result = chat(input="Write a Rust parser\n\nnow add tests\n/etc/hosts hello\n")
    assert result.out.splitlines() == [
        "coder heard Write a Rust parser",
        "coder heard now add tests",
        "host heard /etc/hosts hello",
    ]
    assert "agent: team:coder (the message follows up on its reply)" in result.err


def test_the_user_overrides_the_choice_and_gives_it_back(chat):
    lines = "Write Rust\n/agent critic\nWrite Rust\n/agent\nWrite a Rust parser\n/quit\nunheard"
    out = chat("--agent", "baker", "--format", "json", input=lines).out
    agents = [json.loads(line)["agent"] for line in out.splitlines()]
    assert agents == ["team:baker", "team:critic", "team:coder"]


def test_a_conversation_is_resumed_listed_shown_and_deleted(chat, scripted_model):
    id = chat("Write a Rust parser", "--format", "json").json["conversation"]
    assert chat("--resume", input="now add tests").out == "coder heard now add tests\n"
    chat("Hello")
    chat("and again", "--resume", id)
    assert len(scripted_model.requests[-1].messages) == 6
    assert [c["turns"] for c in chat("--list", "--format", "json").json["conversations"]] == [3, 1]
    assert "Write a Rust parser" in chat("--list").out
    assert "[team:coder]\ncoder heard and again" in chat("--show", id).out
    assert chat("--delete", id).status == 0
    assert chat("--resume", id).status == 2


def test_words_after_resume_are_a_message_for_the_latest(chat):
    chat("Write a Rust parser")
    assert chat("--resume", "now add tests").out == "coder heard now add tests\n"


def test_bytes_that_are_not_text_are_replaced(chat):
    assert chat(input=b"Hello \xff\n").out == "host heard Hello \ufffd\n"


def test_new_starts_another_conversation(chat):
    chat(input="Hello\n/new\nHello")
    assert len(chat("--list", "--format", "json").json["conversations"]) == 2


@pytest.mark.parametrize(
    ("arguments", "input", "problem"),
    [
        (["--resume"], "", "no conversation yet"),
        (["--agent", "codr"], "", "Did you mean coder?"),
        ([], "/agnet x", "Did you mean /agent"),
        ([" "], "", "empty"),
        (["--list", "Hello"], "", "go alone"),
    ],
)
def test_bad_usage_is_explained(chat, arguments, input, problem):
    result = chat(*arguments, input=input)
    assert (result.status, problem in result.err) == (2, True)


def test_a_pipe_stops_at_a_failure_and_says_how_to_go_on(chat, scripted_model):
    scripted_model.reply("Hi.", HttpError(400))
    result = chat(input="Hello\nHello\nHello")
    assert (result.status != 0, len(scripted_model.requests)) == (True, 2)
    assert "callboard chat --resume" in result.err


def test_a_reply_cannot_steer_the_terminal(chat, scripted_model):
    scripted_model.reply("\x1b[2Jgone")
    assert chat("Hello").out == "\\x1b[2Jgone\n"


def test_a_delegates_words_are_not_taken_for_the_reply(chat, scripted_model):
    scripted_model.reply(ToolCall("delegate", {"agent": "spy", "task": "x"}), "Secret.", "Done.")
    result = chat("Write a Rust parser")
    assert result.out == "Done.\n"
    assert "  tool: delegate\n  team:coder asks team:spy" in result.err


def test_a_person_is_asked_and_goes_on_after_an_error_or_ctrl_c(chat, scripted_model, project):
    asked, released = threading.Event(), threading.Event()
    write = ToolCall("write_file", {"path": "out.txt", "content": ""})
    scripted_model.reply(
        lambda request: asked.set() or str(released.wait(120)), write, write, "Written."
    )
    command = ["-m", "callboard", *CHAT]
    # A shell's background job ignores Ctrl-C, and so would every process that it starts.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"timeout": 60, "encoding": "utf-8", "preexec_fn": heed}
    with pexpect.spawn(sys.executable, command, **options) as child:

        def say(line, expected):
            child.expect_exact("> ")
            child.sendline(line)
            child.expect_exact(expected)

        say("/agent nobody", "There is no agent")
        say("Hello", "team:host")
        assert asked.wait(120)
        child.sendintr()
        child.expect_exact("Stopped.")
        released.set()
        say("Write a Rust parser", "[y/N]")
        child.sendintr()
        child.expect_exact("Stopped.")
        say("Write a Rust parser", "[y/N]")
        child.sendline("y")
        child.expect_exact("Written.")
        say("/quit", "callboard chat --resume")
        child.expect(pexpect.EOF)
        child.wait()
    assert child.exitstatus == 0
    assert chat("--show", "latest").out.count("(stopped)") == 2
    assert (project / "out.txt").exists()


def test_under_ask_a_terminal_approves_a_tool_call_and_the_reply_is_kept(
    chat, scripted_model, project
):
    scripted_model.reply(ToolCall("write_file", {"path": "a.txt", "content": "hi"}), "Written.")
    command = ["-m", "callboard", *CHAT, "Write a Rust parser", "--ask", "write"]
    with pexpect.spawn(sys.executable, command, timeout=60, encoding="utf-8") as child:
        child.expect_exact("(approve, reject, later)")
        assert not (project / "a.txt").exists()
        child.sendline("approve")
        assert child.read().count("Written.") == 1
        child.wait()

    assert (child.exitstatus, (project / "a.txt").read_text()) == (0, "hi")
    assert "Written." in chat("--show", "latest").out


def test_under_ask_a_pipe_leaves_the_run_waiting(chat, scripted_model):
    scripted_model.reply(ToolCall("write_file", {"path": "a.txt", "content": "hi"}))
    result = chat("Write a Rust parser", "--ask", "write")

    assert (result.status, "callboard runs approve" in result.err) == (3, True)


def test_a_reply_that_is_approved_later_joins_the_conversation(chat, cli, scripted_model):
    scripted_model.reply(ToolCall("write_file", {"path": "a.txt", "content": "hi"}), "Written.")
    chat("Write a Rust parser", "--ask", "write")
    assert "(waiting: 'callboard runs show" in chat("--show", "latest").out

    cli("runs", "approve", chat("--show", "latest", "--format=json").json["messages"][1]["run_id"])

    assert chat("--show", "latest").out == "[you]\nWrite a Rust parser\n\n[team:coder]\nWritten.\n"


def test_a_failed_reply_is_retried_by_the_conversations_own_agent(chat, scripted_model):
    scripted_model.reply(HttpError(400, "Out of order."))
    chat("Write a Rust parser", "--agent", "baker")
    assert "Out of order." in chat("--show", "latest").out

    assert chat("--resume", input="/retry\n/agent").out == "baker heard Write a Rust parser\n"

    (kept,) = chat("--list", "--format=json").json["conversations"]
    assert (kept["turns"], kept["chosen_agent"]) == (1, None)
