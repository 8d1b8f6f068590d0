"""An agent from a Claude Code file, on a real Ollama with a very small model.

The model proves the plumbing. Nothing here says how good an answer is.
"""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from huggingface_hub import snapshot_download

pytestmark = pytest.mark.service

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELFILE = Path(__file__).with_name("tiny-model.Modelfile")


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Start a server that has the model as `smol`, and give its address."""
    program = shutil.which("ollama")
    assert program, "Put ollama on PATH."
    folder = tmp_path_factory.mktemp("ollama")
    weights = snapshot_download(
        MODEL, local_dir=folder / "smol", allow_patterns=["*.json", "*.safetensors", "*.txt"]
    )
    (folder / "Modelfile").write_text(MODELFILE.read_text().replace("@DIR@", str(weights)))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    with subprocess.Popen([program, "serve"], env=variables) as server:
        try:
            wait_for(host, server)
            subprocess.run([program, "create", "smol"], cwd=folder, env=variables, check=True)
            yield host
        finally:
            server.terminate()


def wait_for(host, server):
    for _ in range(600):
        assert server.poll() is None, "Ollama stopped."
        try:
            return httpx.get(f"http://{host}/api/version", trust_env=False, timeout=60)
        except httpx.ConnectError:
            time.sleep(0.1)
    pytest.fail("Ollama did not start.")


@pytest.fixture
def run(ollama, project, monkeypatch, write, cli):
    """Run a Claude Code agent with these keys in its header. Gives the run and its events."""
    monkeypatch.setenv("OLLAMA_HOST", ollama)

    def run(task, *arguments, header="tools: []", body="You are a helpful assistant.", settings=""):
        write("callboard.toml", f"[models]\nmax_tokens = 60\n{settings}")
        keys = f"name: helper\ndescription: Helps.\nmodel: sonnet\n{header}"
        write(".claude/agents/helper.md", f"---\n{keys}\n---\n{body}")
        log = write("events.jsonl")
        result = cli("run", "--agent", "helper", task, "--format=json", "--events", log, *arguments)
        return result.json, [json.loads(line) for line in log.read_text().splitlines()]

    return run


def data_of(events, name):
    return [event for event in events if event["event"] == name]


def test_status_lists_the_model(run, cli):
    status = cli("status", "--format", "json").json
    assert [each["name"] for each in status["models"]] == ["smol:latest"]
    assert status["default"] == "ollama:smol:latest"


def test_an_answer_streams(run):
    result, events = run("Name three fruits.")
    pieces = [each["text"] for each in data_of(events, "handoff:text")]
    assert result["status"] == "succeeded"
    assert len(pieces) > 3
    assert "".join(pieces) == result["output"]
    assert min(result["steps"][0]["usage"].values()) > 3


def test_an_answer_fits_the_agents_schema(run):
    properties = {"city": {"enum": ["Paris", "Rome"]}, "large": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    header = f"tools: []\noutput_schema: {json.dumps(schema)}"
    result, _ = run("What is the capital of France?", header=header)
    assert result["error"] is None
    assert result["output"]["city"] in ("Paris", "Rome")
    assert isinstance(result["output"]["large"], bool)


def example(path, content):
    """The turns of one tool call. This model makes a call only after it has seen some."""
    call = json.dumps({"name": "read_file", "arguments": {"path": path}})
    return [
        {"role": "user", "content": f"Call read_file with path {path}"},
        {"role": "assistant", "content": f"<tool_call>{call}</tool_call>"},
        {"role": "user", "content": f"Tool result: {content}"},
        {"role": "assistant", "content": content},
    ]


def test_the_model_calls_a_tool_and_reads_its_result(run, write):
    write("notes.txt", "The word is marmalade.")
    history = example("sky.txt", "The sky is green.") + example("cats.txt", "Cats like fish.")
    file = write("input.json", json.dumps({"history": history}))
    task = "Call read_file with path notes.txt"
    result, events = run(task, "--input-file", file, header="tools: Read")
    assert [each["tool"] for each in data_of(events, "handoff:tool")] == ["read_file"]
    assert "marmalade" in result["output"]


def test_the_model_is_loaded_with_the_context_that_we_ask_for(run, ollama):
    run("Hello.", settings="max_context = 6000")
    (loaded,) = httpx.get(f"http://{ollama}/api/ps", trust_env=False).json()["models"]
    assert loaded["context_length"] == 6000


def test_a_prompt_beyond_the_models_context_is_refused(run):
    result, _ = run("Hello.", body="apple " * 9000)
    assert result["error"]["code"] == "LIMIT_EXCEEDED"
    assert "more than 8,192 tokens" in result["error"]["message"]


def test_a_missing_model_gets_the_fix(run):
    result, _ = run("Hello.", "--model", "ollama:absent")
    assert "ollama pull absent" in result["error"]["message"]


def test_an_eval_is_recorded_and_replayed(ollama, write, cli, monkeypatch):
    write("callboard.toml", "[models]\nmax_tokens = 20")
    write("agents/helper.md", "---\nname: helper\ndescription: Helps.\ntools: []\n---\nHelp.")
    expect = r"{matches: '\w', max_cost: 0}"
    write("evals/a.yaml", f"agent: helper\ncases: [{{task: Name a fruit., expect: {expect}}}]")
    with monkeypatch.context() as patch:
        patch.setenv("OLLAMA_HOST", ollama)
        recorded = cli("eval", "--record", "--format=json").json
    replayed = cli("eval", "--replay", "--format=json").json
    assert recorded["passed"] == replayed["passed"] == 1
    assert recorded["cases"][0]["output"] == replayed["cases"][0]["output"]


def test_it_writes_examples_and_judges(ollama, monkeypatch, write, cli):
    monkeypatch.setenv("OLLAMA_HOST", ollama)
    write("callboard.toml", "[models]\nmax_tokens = 300")
    write("team/baker.md", "---\nname: baker\ndescription: Knows bread.\n---\nBake.")
    board = ["--source=team", "--isolated", "--format=json"]

    generated = cli("examples", "generate", "--count=2", *board).json
    assert 1 <= len(generated["written"]["team:baker"]) <= 2, generated
    choice = cli("select", "How do I make bread?", "--judge", *board).json
    assert choice["judged"], choice["notes"]
