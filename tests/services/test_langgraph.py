"""A real `langgraph dev` is listed and run, and so are real graphs of a `langgraph.json`."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from callboard import OperationError

pytestmark = pytest.mark.service

GRAPHS = """
from typing import TypedDict
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import interrupt

def reply(state):
    said = state["messages"][-1].content
    if said == "fail":
        raise ValueError("no luck")
    if said == "ask":
        interrupt("Which one?")
    return {"messages": [{"role": "assistant", "content": said.upper()}]}

class Sum(TypedDict):
    text: str
    times: int
    key: str

def repeat(state, config):
    key = config["configurable"]["callboard_idempotency_key"]
    return {"text": state["text"] * state.get("times", 1), "key": key}

parrot = StateGraph(MessagesState).add_node(reply).set_entry_point("reply").compile()
repeater = StateGraph(Sum).add_node(repeat).set_entry_point("repeat")
"""
SETTINGS = {
    "dependencies": ["."],
    "graphs": {
        "parrot": {"path": "./graphs.py:parrot", "description": "Shouts back."},
        "repeater": "./graphs.py:repeater",
    },
}


@pytest.fixture(scope="module")
def program():
    found = shutil.which("langgraph")
    assert found, "Install langgraph-cli[inmem] in a virtualenv of its own, and put it on PATH."
    return Path(found).resolve()


def write_application(folder):
    (folder / "graphs.py").write_text(GRAPHS)
    (folder / "langgraph.json").write_text(json.dumps(SETTINGS))


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    write_application(folder := tmp_path_factory.mktemp("application"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--no-browser", "--no-reload"]
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
    }
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [program, "dev", *options],
            cwd=folder,
            env=variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 180
        while not is_up(url):
            assert process.poll() is None, (folder / "log").read_text()
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.2)
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/ok").is_success
    return False


@pytest.fixture(params=["server", "local"])
def either(request, program, project, write, monkeypatch):
    """A trusted project that has the graphs, from a server or from its own files."""
    monkeypatch.setenv("CALLBOARD_TRUST", "1")
    if request.param == "server":
        url = request.getfixturevalue("server")
        write("callboard.toml", f'[[sources]]\ntype = "langgraph"\nurl = "{url}"\ntimeout = 60')
    else:
        write_application(project)
        write("callboard.toml", f"[remote]\npython = '{program.with_name('python')}'")


def test_graphs_are_listed_and_run(either, cli):
    agents = {each["id"]: each for each in cli("list", "--format", "json").json["agents"]}
    assert agents["langgraph:parrot"]["description"] == "Shouts back."
    assert cli("run", "hello", "--agent", "parrot", "--format", "json").json["output"] == "HELLO"

    run = ("run", "--agent", "repeater", "--format", "json")
    output = cli(*run, "--input", "text=ab", "--input", "times=2", "--run-id", "r").json["output"]
    assert output == {"text": "abab", "times": 2, "key": "r/repeater"}
    assert cli(*run, "in words").json["output"]["text"] == "in words"


async def test_an_error_and_an_interrupt_fail_the_step(either, make_board):
    board = make_board(trust=True)
    with pytest.raises(OperationError, match="ValueError"):
        await board.handoff("parrot", task="fail")
    with pytest.raises(OperationError, match=r"Which one\?"):
        await board.handoff("parrot", task="ask")


def test_more_assistants_than_a_page_holds_are_listed(server, write, make_board):
    with httpx.Client(base_url=server) as http:
        for number in range(120):
            body = {"graph_id": "parrot", "name": f"bird {number}"}
            http.post("/assistants", json=body).raise_for_status()
    write("callboard.toml", f'[[sources]]\ntype = "langgraph"\nurl = "{server}"\ntimeout = 60')
    board = make_board(trust=True)
    assert len([agent for agent in board.agents() if agent.source == "langgraph"]) == 122
    assert board.handoff_sync("bird-119", task="hi") == "HI"
