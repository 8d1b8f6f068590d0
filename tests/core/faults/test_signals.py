"""Ctrl-C, SIGTERM and SIGHUP, during each kind of command."""

import json
import re
from signal import SIGHUP, SIGINT, SIGTERM

import httpx
import pytest


@pytest.mark.parametrize(
    ("agent", "sent"), [("sleeps", SIGHUP), ("delegates", SIGINT), ("blocks", SIGTERM)]
)
def test_a_run_stops_whatever_its_agent_does(after_first, spawn, resumes, agent, sent):
    child = spawn(*after_first(agent)).at_work()

    child.send_signal(sent)
    status, said = child.end()

    assert status == 128 + sent
    assert "Interrupted. 'callboard runs resume r' goes on." in said
    assert ("did not stop in time" in said) == (agent == "blocks")
    resumes()


def test_a_run_under_nohup_goes_on(after_first, spawn, write):
    child = spawn(*after_first("awaits"), under=["nohup"]).at_work()

    child.send_signal(SIGHUP)
    write("open")

    assert child.end()[0] == 0


def test_ctrl_c_stops_a_listing_that_waits_for_a_source(install, write, spawn, monkeypatch):
    install(
        "slow",
        """
        import pathlib, time
        from callboard import RemoteProvider, hookimpl

        async def fetch(source, environment):
            pathlib.Path("begun").touch()
            time.sleep(600)

        @hookimpl
        def callboard_catalog_providers():
            yield RemoteProvider("slow", fetch)
        """,
    )
    write("callboard.toml", '[[sources]]\ntype = "slow"\ntimeout = 600')
    monkeypatch.setenv("CALLBOARD_TRUST", "1")
    child = spawn("list").at_work()

    child.send_signal(SIGINT)

    assert child.end() == (130, "Interrupted.\n")


def test_a_chat_stops_and_keeps_its_earlier_turns(after_first, spawn, cli):
    child = spawn("chat", "--agent", "first")
    print("Hello", "/agent sleeps", "Hello again", sep="\n", file=child.stdin, flush=True)

    child.at_work().send_signal(SIGHUP)
    status, said = child.end()

    assert (status, "Interrupted." in said, "callboard chat --resume" in said) == (129, True, True)
    assert "Hello" in cli("chat", "--list").out


def test_a_server_stops_resumably_even_with_a_damaged_ledger(
    after_first, spawn, resumes, write, project
):
    ledger = write("../home/server.db", "Not a database.")
    after_first("awaits")
    write("workflows/w.yaml", (project / "w.yaml").read_text())
    child = spawn("serve", "--port", "0")
    [url] = re.findall(r"http://\S+", child.stderr.readline())
    body = {"workflow": "w", "run_id": "r"}
    httpx.post(f"{url}/api/runs?wait=0", json=body, timeout=60, trust_env=False).raise_for_status()

    child.at_work().send_signal(SIGHUP)
    status, said = child.end()

    assert (status, "Stopped." in said, "in time" in said) == (129, True, False)
    assert "server.db: The store cannot be used" in said
    assert ledger.read_text() == "Not a database."
    resumes()


def test_mcp_stops_although_an_agent_blocks_it(after_first, spawn):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    call = {"name": "start_agent_session", "arguments": {"agent_name": "blocks", "prompt": "Go"}}
    child = spawn("mcp")
    for message in (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=child.stdin, flush=True)

    child.at_work().send_signal(SIGTERM)

    assert child.end()[0] == 143
