import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from callboard_otel import Tracing
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from callboard import Step, TimedOutError, Workflow, agent
from callboard.testing import check_plugin


@agent
def worker(context) -> int:
    context.count_usage(input_tokens=7)
    return 1


@agent
async def manager(context) -> int:
    return await context.handoff("worker", reason="too busy")


@agent
def planner() -> Workflow:
    return Workflow(id="plan", steps=[Step(id="do", agent="worker")])


@agent
def slow() -> int:
    raise TimedOutError("Too slow.")


@pytest.fixture
def exporter():
    return InMemorySpanExporter()


@pytest.fixture
def board(make_board, exporter):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    board = make_board(worker, manager, planner, slow, plugins={"otel": Tracing(provider)})
    yield board
    assert not board.diagnostics  # What a listener raises fails no run, and shows only here.


def run(board, *steps):
    return board.run_workflow_sync(Workflow(id="traced", steps=list(steps)))


def by_key(exporter):
    return {s.attributes.get("callboard.key", "run"): s for s in exporter.get_finished_spans()}


def test_it_keeps_the_contracts():
    assert check_plugin(Tracing()) == ["event_listeners:otel"]


def test_spans_nest_as_the_work_did(board, exporter):
    each = Step(id="each", for_each=[1], steps=[Step(id="b", agent="planner", input={})])
    run(board, Step(id="both", parallel=[Step(id="a", agent="manager"), each]))
    spans = by_key(exporter)
    keys = {span.context.span_id: key for key, span in spans.items()}
    assert {key: keys.get(span.parent.span_id) for key, span in spans.items()} == {
        "run": None,
        "both": "run",
        "both/a": "both",
        "both/a>0": "both/a",
        "both/each": "both",
        "both/each[0]/b": "both/each",
        "both/each[0]/b/do": "both/each[0]/b",
    }
    handoff = spans["both/a>0"]
    assert handoff.name == "agent local:worker"
    assert handoff.attributes["callboard.reason"] == "too busy"
    assert handoff.attributes["gen_ai.usage.input_tokens"] == 7


def test_each_failed_attempt_is_an_error_and_so_is_the_run(board, exporter):
    handling = {"policy": "retry", "max_retries": 1, "backoff": 0}
    run(board, Step(id="a", agent="slow", error_handling=handling))
    outcomes = {
        key: (span.status.status_code, span.attributes["error.type"])
        for key, span in by_key(exporter).items()
    }
    assert outcomes == dict.fromkeys(["a", "a@2", "run"], (StatusCode.ERROR, "TIMEOUT"))


def test_a_run_that_waits_goes_on_in_the_same_trace(board, exporter):
    steps = [Step(id="ask", approval="Go on?"), Step(id="a", agent="worker")]
    waiting = run(board, Step(id="group", steps=steps))
    statuses = {key: span.attributes["callboard.status"] for key, span in by_key(exporter).items()}
    assert statuses == dict.fromkeys(["run", "group", "group/ask"], "waiting")
    board.runs.approve_sync(waiting.id)
    assert by_key(exporter)["run"].attributes["callboard.status"] == "succeeded"
    traces = {span.context.trace_id for span in exporter.get_finished_spans()}
    assert traces == {int(waiting.trace_id, 16)}


def test_the_command_line_sends_spans_to_the_collector_that_is_named(callboard_home):
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        others = {name: value for name, value in os.environ.items() if "OTEL_" not in name}
        subprocess.run(
            [sys.executable, "-m", "callboard", "workflow", "run", "code-review", "-i", "path=."],
            cwd=callboard_home,
            env=others | {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}"},
            check=True,
        )
        server.shutdown()
    assert b"agent review:clean-code-scorer" in b"".join(bodies)
