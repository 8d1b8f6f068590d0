"""Servers that speak only a part of Ollama's or OpenAI's API."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from callboard import NotFoundError, OperationError, Tool

CHAT, COMPLETIONS = "/api/chat", "/v1/chat/completions"
HELLO = {"role": "assistant", "content": "Hello."}
NATIVE = {"message": HELLO, "done": True}


def completion(message=HELLO):
    return {"choices": [{"message": message}]}


@pytest.fixture
def server(callboard_home, monkeypatch):
    """`routes` maps a path to its answers in turn: each a body, or a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            server.requests.append((self.path, sent, self.headers["Authorization"]))
            answers = server.routes.get(self.path) or [(404, {"error": "not found"})]
            answer = answers.pop(0) if answers[1:] else answers[0]
            status, body = answer if isinstance(answer, tuple) else (200, answer)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_GET = do_POST  # noqa: N815

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.routes, server.requests = {}, []
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["ollama:tiny", "tiny"])
@pytest.mark.parametrize("show", [(404, "Not Found"), (501, ""), (500, ""), "<html>", {}])
def test_a_named_model_needs_only_the_chat_route(ask, server, name, show):
    server.routes = {CHAT: [NATIVE], "/api/show": [show]}
    assert ask(options={"model": name}) == "Hello."
    assert server.requests[-1][1]["truncate"] is False


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(NATIVE, indent=2),
        {"message": HELLO},
        '{"message": {"content": "Hel"}}\n\n{"message": {"content": "lo."}}\n{"done": true}\n',
    ],
)
def test_an_answer_is_read_whole_however_it_is_laid_out(ask, server, body):
    server.routes = {CHAT: [body]}
    assert ask(model="ollama:tiny") == "Hello."


def test_a_stream_that_stops_early_is_no_answer(ask, server):
    server.routes = {CHAT: [{"message": HELLO, "done": False}]}
    with pytest.raises(OperationError, match="broke off"):
        ask(model="ollama:tiny")


def test_the_chat_route_may_be_the_first_to_miss_the_model(ask, server):
    server.routes = {CHAT: [(404, {"error": "model 'tiny' not found"})]}
    with pytest.raises(NotFoundError, match="ollama pull tiny"):
        ask(model="ollama:tiny")


def test_the_chat_route_may_be_the_first_to_refuse_tools(ask, server, notes):
    server.routes = {CHAT: [(400, {"error": "tiny does not support tools"}), NATIVE]}
    assert ask(model="ollama:tiny", tools=[Tool("now", "", {}, None)]) == "Hello."
    assert "cannot call tools" in notes[0]


def test_the_list_still_gives_away_a_cloud_model(cli, write, server):
    listed = [{"name": "big:latest", "remote_host": "elsewhere"}, {"name": "tiny"}]
    server.routes = {CHAT: [NATIVE], "/api/tags": [{"models": listed}]}
    write("agents/a.md", "---\nname: a\nmodel: ollama:big\n---\nWork.")
    assert "not allowed" in cli("run", "Hi", "--agent", "a").err
    assert server.requests[-1][1]["model"] == "tiny"


def test_with_no_list_the_model_must_be_named(ask, server):
    server.routes = {CHAT: [NATIVE]}
    with pytest.raises(OperationError, match=r"not answer /api/tags .* --model ollama:NAME"):
        ask()


def test_an_ollama_host_may_speak_openais_api_alone(ask, server, notes, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-0123456789")
    server.routes = {COMPLETIONS: [completion()], "/v1/models": [{"data": [{"id": "tiny"}]}]}
    assert ask() == "Hello."
    assert "the context cannot be sized" in notes[-1]
    assert "sk-made-up" not in str(server.requests)


def test_a_server_with_neither_api_is_named_with_what_it_lacks(ask, server):
    with pytest.raises(OperationError, match=f"does not answer {CHAT} or {COMPLETIONS}"):
        ask(model="ollama:tiny")


def test_a_whole_completion_serves_for_a_stream_and_is_asked_for_once(ask, server):
    async def double(arguments):
        return str(2 * arguments["n"])

    calls = [
        {"id": n, "type": "function", "function": {"name": "double", "arguments": f'{{"n": {n}}}'}}
        for n in "12"
    ]
    server.routes = {COMPLETIONS: [completion({"tool_calls": calls}), completion()]}
    tools = [Tool("double", "", {"type": "object"}, double)]
    assert ask(model="openai:tiny", tools=tools) == "Hello."
    _, (_, second, _) = server.requests
    assert [each["content"] for each in second["messages"][-2:]] == ["2", "4"]


def test_a_server_that_refuses_to_stream_is_asked_for_the_whole(ask, server):
    server.routes = {COMPLETIONS: [(400, {"error": "Streaming is off"}), completion()]}
    assert ask(model="openai:tiny") == "Hello."
    assert [sent["stream"] for _, sent, _ in server.requests] == [True, False]


@pytest.mark.parametrize(("body", "said"), [({"error": {"message": "Boom"}}, "Boom"), ("<p>", "")])
def test_a_body_that_is_no_completion_names_the_address(ask, server, body, said):
    server.routes = {COMPLETIONS: [body]}
    with pytest.raises(OperationError, match=rf"{said}\. Check what answers at http://127"):
        ask(model="openai:tiny")


def test_a_server_on_loopback_is_reached_past_a_proxy(ask, server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "")
    server.routes = {COMPLETIONS: [completion()]}  # A proxy would be sent the whole URL.
    assert ask(model="openai:tiny") == "Hello."


def test_the_slow_clients_are_imported_off_the_event_loop(server):
    server.routes = {COMPLETIONS: [completion()]}
    script = """
import asyncio, sys
from callboard import Agent, Callboard

class Watch:
    def find_spec(self, name, *rest):
        if name in ("pydantic_ai", "openai", "openai.resources.chat"):
            print(name, asyncio._get_running_loop())

sys.meta_path.insert(0, Watch())
board = Callboard(engine="memory", model="openai:tiny")
board.handoff_sync(board.register(Agent(name="a", tools=[])), task="Hello")
"""
    seen = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert {*seen} == {"pydantic_ai None", "openai None", "openai.resources.chat None"}
