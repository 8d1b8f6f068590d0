"""LangGraph agents, with stand-ins. tests/services/test_langgraph.py has the real thing."""

import asyncio
import json
import os

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from callboard import OperationError, ValidationError

GRAPH = """
import os
from .words import MARK

class Graph:
    def get_input_jsonschema(self):
        return {"properties": {"count": {"type": "integer"}, "text": {"type": "string"}}}

    async def ainvoke(self, state, config):
        print("noise")
        if state.get("text") == "fail":
            raise ValueError(f"bad key {os.environ['APP_KEY']}")
        return {"text": state["text"] + MARK, "mood": os.environ["MOOD"], **config["configurable"]}

graph = Graph()

def make(config):
    return graph
"""


@pytest.fixture
def application(write):
    def application(target="./pkg/graph.py:graph"):
        settings = {"dependencies": ["."], "graphs": {"marker": target}, "env": ".env"}
        write("langgraph.json", json.dumps(settings))

    write("pkg/__init__.py")
    write("pkg/words.py", "MARK = '!'")
    write("pkg/graph.py", GRAPH)
    write(".env", "MOOD=calm\nAPP_KEY=from-the-env-file")
    return application


@pytest.mark.parametrize("target", ["./pkg/graph.py:graph", "pkg.graph:make"])
async def test_a_local_graph_runs_with_its_variables(application, make_board, target):
    application(target)
    run = await make_board(trust=True).runs.run_agent("marker", task="hi")
    assert run.result() == {
        "text": "hi!",
        "mood": "calm",
        "callboard_idempotency_key": f"{run.id}/marker",
        "callboard_trace_id": run.trace_id,
    }


def test_its_import_takes_trust_again_when_any_of_its_code_changes(application, write, cli):
    application()
    run = ("run", "hi", "--agent", "marker")
    write("pkg/__init__.py", "open('imported', 'w').close()")
    assert "not trusted" in cli(*run).err
    assert not os.path.exists("imported")
    cli("trust", "--yes")
    assert "hi!" in cli(*run).out
    write("notes.md", "Not code.")
    assert "hi!" in cli(*run).out
    write("pkg/words.py", "MARK = '???'")
    assert "not trusted" in cli(*run).err
    cli("trust", "--yes")
    assert "hi???" in cli(*run).out


def test_an_interpreter_that_the_project_brings_takes_trust_too(application, write, cli):
    application()
    cli("trust", "--yes")
    write(".venv/bin/python", "#!/bin/sh\necho broken >&2; exit 7").chmod(0o755)
    assert ".venv/bin/python" in cli("run", "hi", "--agent", "marker").err
    cli("trust", "--yes")
    assert "status 7. broken" in cli("run", "hi", "--agent", "marker").err


async def test_its_error_has_a_line_and_no_secret(application, make_board):
    application()
    with pytest.raises(OperationError, match=r"ValueError: bad key \[hidden\] \(pkg/graph.py:11\)"):
        await make_board(trust=True).handoff("marker", task="fail")


async def test_cancelling_a_run_ends_the_graphs_process(application, write, make_board, project):
    write("slow.py", "import os, time\nos.mkdir(f'pid-{os.getpid()}')\ntime.sleep(600)")
    application("./slow.py:graph")
    board = make_board(trust=True)
    run = await board.runs.run_agent("marker", task="hi", wait=False)
    async with asyncio.timeout(60):
        while not (mark := next(project.glob("pid-*"), None)):
            await asyncio.sleep(0.01)
    await board.runs.cancel(run.id)
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.name[4:]), 0)


@pytest.mark.parametrize(
    ("target", "why"),
    [
        ("./needy.py:graph", "No module named 'not_installed'.*Install it for"),
        ("./gone.py:graph", "gone.py does not exist"),
        ("./pkg/graph.py:grahp", "no attribute 'grahp'"),
        ("./pkg/words.py:MARK", "a str, not a graph"),
        ("./graph.ts:graph", "not written in Python.*langgraph dev"),
    ],
)
async def test_one_that_cannot_be_loaded_says_why(application, write, make_board, target, why):
    write("needy.py", "import not_installed")
    application(target)
    with pytest.raises(ValidationError, match=why):
        await make_board(trust=True).handoff("marker", task="hi")


@pytest.fixture
def assistants(host):
    every = [
        {"assistant_id": f"id-{n:08}", "graph_id": "chat", "name": f"helper {n}" if n > 1 else None}
        for n in range(70)
    ]

    async def search(request):
        offset = (await request.json())["offset"]
        return JSONResponse(every[offset : offset + 30])

    async def wait(request):
        body = await request.json()
        if (said := body["input"]["messages"][-1]["content"]) == "fail":
            return JSONResponse({"__error__": {"error": "ValueError", "message": "no luck"}})
        reply = f"{body['assistant_id']} heard {said}, message {len(body['input']['messages'])}"
        return JSONResponse({"messages": [{"content": said}, {"content": reply}]})

    routes = [("/assistants/search", search), ("/runs/wait", wait)]
    return host(lambda url: Starlette(routes=[Route(*each, methods=["POST"]) for each in routes]))


def test_every_page_of_assistants_is_listed(assistants, board_with, listed):
    agents = listed(board_with("langgraph", assistants.url))
    assert len(agents) == 70
    assert {"chat", "chat-00000001", "helper-69"} <= {*agents}


async def test_an_assistant_gets_the_task_as_a_message(assistants, board_with):
    board = board_with("langgraph", assistants.url)
    history = {"history": [{"role": "user", "content": "before"}]}
    answer = await board.handoff("helper-2", input=history, task="hi")
    assert answer == "id-00000002 heard hi, message 2"
    with pytest.raises(OperationError, match="ValueError: no luck"):
        await board.handoff("helper-2", task="fail")
