"""`--allow` and `callboard trust` from the command line, with a model that calls the tools."""

import json
import re
import signal
import sys
from functools import partial
from pathlib import Path

import pexpect
import pytest

from callboard.testing import ToolCall

WRITE = ToolCall("write_file", {"path": "out.txt", "content": "hello"})
RUN = "run", "take a note", "--agent", "clerk"


@pytest.fixture
def clerk(write):
    def clerk(header):
        write(".claude/agents/clerk.md", f"---\nname: clerk\ndescription: d\n{header}\n---\nWork.")

    clerk("tools: Read, Write")
    return clerk


@pytest.fixture
def server(clerk, write):
    entry = {"command": sys.executable, "args": ["server.py"]}
    clerk(f"mcpServers: {json.dumps({'notes': entry})}")
    return write("server.py", Path(__file__).with_name("notes_server.py").read_bytes())


@pytest.fixture
def terminal():
    """Run `callboard` on a pty, answer one question, and give its exit status."""

    def terminal(*arguments, question, answer):
        command = ["-m", "callboard", *arguments]
        # A shell's background job ignores Ctrl-C, and so would every process that it starts.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        options = {"timeout": 60, "encoding": "utf-8", "preexec_fn": heed}
        with pexpect.spawn(sys.executable, command, **options) as child:
            child.expect_exact(question)
            screen = child.before
            child.expect_exact("[y/N]")
            child.send(answer)
            screen += child.read()
            child.wait()  # Closing the pty first could hang up on it.
        assert not re.search("Traceback|Fatal", screen), screen
        return child.exitstatus

    return terminal


def test_without_allow_nothing_is_written_and_the_fix_is_named(cli, scripted_model, clerk):
    scripted_model.reply("I cannot.")
    assert "Give --allow write." in cli(*RUN).err
    assert scripted_model.requests[0].tools == ["read_file"]


def test_allow_grants_a_right(cli, scripted_model, clerk, project):
    scripted_model.reply(WRITE, "Done.")
    assert cli(*RUN, "--allow", "write,net").status == 0
    assert (project / "out.txt").read_text() == "hello"


def test_an_unknown_right_is_bad_usage(cli, clerk):
    result = cli(*RUN, "--allow", "wirte")
    assert (result.status, "Did you mean write?" in result.err) == (2, True)


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("\n", 0), ("\x03", 130)])
def test_a_terminal_is_asked_for_a_right(terminal, scripted_model, clerk, project, answer, status):
    scripted_model.reply(WRITE, "Done.")
    question = "claude:clerk wants to write 'out.txt'."
    assert terminal(*RUN, question=question, answer=answer) == status
    assert (project / "out.txt").exists() == (answer == "y\n")


def test_a_terminal_is_asked_for_trust_which_lasts_until_the_code_changes(
    terminal, cli, scripted_model, make_board, server
):
    scripted_model.reply(ToolCall("setting", {"name": "AGENT_VISIBILITY_CONTEXT"}), "Done.")
    assert terminal(*RUN, question="use the MCP server 'notes'", answer="y\n") == 0
    assert scripted_model.requests[1].tool_results == ["internal"]
    assert make_board().untrusted() == []
    server.write_text("changed")
    result = cli(*RUN)
    assert (result.status, "run 'callboard trust'" in result.err) == (1, True)


@pytest.mark.parametrize(("answer", "status", "left"), [("y\n", 0, 0), ("n\n", 1, 1)])
def test_trust_shows_a_terminal_what_it_asks_for(
    terminal, make_board, server, answer, status, left
):
    assert terminal("trust", question="server.py", answer=answer) == status
    assert len(make_board().untrusted()) == left


def test_trust_can_be_revoked_and_ci_needs_none(cli, make_board, server, monkeypatch):
    cli("trust")
    cli("trust", "--revoke")
    assert len(make_board().untrusted()) == 1
    monkeypatch.setenv("CALLBOARD_TRUST", "1")
    assert make_board(trust=None).untrusted() == []
