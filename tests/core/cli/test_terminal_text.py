"""On a real terminal, what files and models say is shown and never obeyed."""

import io
import json
import re
import sys

import pexpect
import pytest

from callboard.testing import ScriptedModel

HOSTILE = "\x1b]0;T\x07\x1b[99m\x9b99m\u202e\rX\x08 [blink]:smile:[/] $(x)"
OBEYED = re.compile("\x1b\\]|\x1b\\[(99|5)m|[\x07\x08\x9b\u202e\U0001f604]|\rX")


@pytest.fixture(autouse=True)
def hostile(write, monkeypatch):
    text = json.dumps(HOSTILE)
    keys = f"name: {text}\ndescription: {text}\ntags: [{text}, sql]\npriority: {text}\n{text}: 1"
    write(f"agents/a{HOSTILE.replace('/', '')}.agent.md", f"---\n{keys}\n---\n{HOSTILE}\n".encode())
    write(f"agents/b{HOSTILE.replace('/', '')}.md", b"---\nname: b\n")
    write("agents/plain.md", f"---\nname: plain\ndescription: {text}\n---\nWork.\n")
    items = [{"id": "ask", "select": {"tags": [HOSTILE]}, "task": "Go"}]
    steps = [
        {"id": "both", "parallel": [{"id": "one", "agent": "plain", "task": "Go"}, *items]},
        {"id": "sign", "approval": HOSTILE},
    ]
    write("flow.json", json.dumps({"id": "flow", "description": HOSTILE, "steps": steps}))
    with ScriptedModel() as model:
        model.always(HOSTILE)
        monkeypatch.setenv("OLLAMA_HOST", model.url)
        monkeypatch.setenv("CALLBOARD_MODEL", "ollama:scripted")
        monkeypatch.setenv("CALLBOARD_EMBEDDINGS", "off")
        monkeypatch.setenv("TERM", "xterm")
        yield


def on_a_terminal(*commands, replies=()):
    """Run the commands in one process, since starting one takes longer than they do."""
    script = f"""
from contextlib import suppress
from callboard.cli.main import main
for command in {[each.split() for each in commands]!r}:
    print("@@", flush=True)
    with suppress(SystemExit):
        main(command)
"""
    with pexpect.spawn(sys.executable, ["-c", script], timeout=120, dimensions=(50, 400)) as child:
        child.logfile_read = screen = io.BytesIO()
        for prompt, reply in replies:
            child.expect(prompt)
            child.sendline(reply)
        child.expect(pexpect.EOF)
    return dict(zip(commands, screen.getvalue().decode().split("@@")[1:], strict=True))


def test_every_command_spells_out_what_a_terminal_would_obey():
    screens = on_a_terminal(
        "list",
        "show plain",
        "show nobody\x1b[99m\u202e",
        "select --tag sql --explain",
        "check",
        "run Go --tag sql",
        "workflow run flow.json --run-id r",
        "runs show r",
        "chat --agent plain",
        replies=[("later", "later"), ("> ", "Hello"), ("smile.*> ", "/exit")],
    )
    for command, screen in screens.items():
        assert not OBEYED.search(screen), (command, screen)
        assert "\\u202e" in screen, (command, screen)


def test_completion_offers_only_what_is_safe_to_type(cli, monkeypatch):
    monkeypatch.setenv("_MAIN_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "callboard list --isolated --source agents --tag ")
    monkeypatch.setenv("COMP_CWORD", "6")
    assert cli().out.split() == ["plain,sql"]
