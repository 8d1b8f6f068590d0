"""A standard stream, or the file of --events, that is closed or full."""

from pathlib import Path

import pytest

FULL = Path("/dev/full")
needs_full = pytest.mark.skipif(not FULL.exists(), reason="there is no /dev/full")


def test_a_run_goes_on_when_nobody_reads_it_any_more(after_first, spawn, write, cli):
    child = spawn(*after_first("awaits"), "--events", "-").at_work()

    child.stdout.close()
    child.stderr.close()
    write("open")

    assert child.end()[0] == 141
    assert cli("runs", "show", "r", "--format", "json").json["output"] == "through"


def test_a_run_needs_no_stderr_and_no_stdin(after_first, spawn, write):
    write("open")
    child = spawn(*after_first("awaits"), under=["sh", "-c", 'exec "$@" <&- 2>&-', "sh"])

    assert (child.end()[0], "through" in child.stdout.read()) == (0, True)


@needs_full
def test_a_run_goes_on_when_its_events_cannot_be_written(after_first, cli, write):
    write("open")

    result = cli(*after_first("awaits"), "--events", FULL)

    assert (result.status, result.err.count("takes no more events: No space left")) == (0, 1)


@needs_full
def test_a_full_stdout_is_an_error(spawn):
    with FULL.open("w") as full:
        status, said = spawn("list", stdout=full).end()

    assert (status, "No space left on device" in said) == (1, True)


def test_a_chat_keeps_a_reply_that_nobody_reads(spawn, scripted_model, cli):
    scripted_model.reply("Nobody will read these words.")
    child = spawn("chat", "--agent", "chat-agent")
    child.stdout.close()
    print("Hello", file=child.stdin, flush=True)

    assert child.end()[0] == 141
    assert "Nobody will read these words." in cli("chat", "--show", "latest").out


def test_mcp_ends_in_silence_when_its_client_has_gone(spawn):
    child = spawn("mcp")
    child.stdout.close()
    print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=child.stdin)
    child.stdin.close()

    status, said = child.end()

    assert (status in (0, 141), said) == (True, "")
