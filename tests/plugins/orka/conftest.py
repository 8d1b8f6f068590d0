"""A model and a search engine on loopback, and a short way to write and run an OrKa file."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from callboard.testing import ScriptedModel


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as model:
        monkeypatch.setenv("OLLAMA_HOST", model.url)
        monkeypatch.setenv("CALLBOARD_EMBEDDINGS", "off")
        yield model


@pytest.fixture
def searches(write):
    """Serve searches as SearXNG does, and give the list of the queries."""
    queries = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            queries.append(parse_qs(urlsplit(self.path).query)["q"][0])
            page = {"title": "Pluto", "url": "https://example.org/pluto", "content": "A dwarf."}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"results": [page]}).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        write("callboard.toml", f'[tools]\nsearch_url = "http://127.0.0.1:{server.server_port}"')
        yield queries
        server.shutdown()


@pytest.fixture
def orka(write):
    """Write an OrKa file from its sequence and the YAML of its agents."""

    def orka(sequence, agents, **orchestrator):
        head = {"orchestrator": {"id": "flow", "agents": sequence.split(), **orchestrator}}
        text = yaml.safe_dump(head, default_flow_style=True, width=999).strip()[1:-1]
        return write("flow.yml", f"{text}\nagents:{agents}")

    return orka


@pytest.fixture
def run(make_board, model):
    """Run a file against the scripted model."""

    def run(file, input="Is Pluto a planet?", **options):
        defaults = {"model": "ollama:scripted", "allow": ["net"], "trust": True}
        return make_board(**defaults | options).run_workflow_sync(file, {"input": input})

    return run


@pytest.fixture
def check(make_board):
    """Give the level, the code and the line of each finding, and then their text."""

    def check(file):
        found = make_board().check_workflow(file).diagnostics
        return [(each.level, each.code, each.line) for each in found], "\n".join(map(str, found))

    return check
