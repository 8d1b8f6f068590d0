import os
import socket
import subprocess
import sys

import pytest

from callboard import Agent

DATABASE = Agent(name="dba", description="Tunes Postgres queries.")


@pytest.mark.parametrize("files", [None, [], ["model.onnx", "tokenizer.json"]])
def test_a_missing_or_damaged_model_falls_back_to_words_aloud(board_of, tmp_path, capfd, files):
    if files is not None:
        (tmp_path / "model").mkdir()
        for name in files:
            (tmp_path / "model" / name).write_text("not a model")
    choice = board_of([DATABASE], "embeddings = './model'", trust=True).select(task="tune Postgres")
    assert choice.best.name == "dba"
    assert [each.code for each in choice.diagnostics] == ["embeddings-unavailable"]
    assert capfd.readouterr() == ("", "")


def test_an_untrusted_project_cannot_name_a_model(board_of):
    choice = board_of([DATABASE], "embeddings = './model'").select(task="tune Postgres")
    assert choice.best.name == "dba"
    assert [each.code for each in choice.diagnostics] == ["untrusted"]


def test_the_variable_overrides_the_settings(board_of, monkeypatch):
    monkeypatch.setenv("CALLBOARD_EMBEDDINGS", "off")
    choice = board_of([DATABASE], "embeddings = './model'", trust=True).select(task="tune Postgres")
    assert not choice.diagnostics


@pytest.mark.parametrize(("table", "warnings"), [("", 0), ("embeddings = true", 1)])
def test_a_base_install_misses_the_extra_only_when_asked_for_it(
    board_of, monkeypatch, table, warnings
):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    choice = board_of([DATABASE], table).select(task="tune Postgres")
    assert (choice.best.name, len(choice.diagnostics)) == ("dba", warnings)


def test_an_unreachable_hub_falls_back_to_words_aloud(tmp_path):
    script = """
import callboard_task
from callboard import Agent, Callboard
board = Callboard(project=".", home=".", user=False, discover=False, plugins=[callboard_task])
board.register(Agent(name="postgres"))
choice = board.select(task="tune Postgres")
print(choice.best.name, choice.diagnostics[0].code)
"""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
            "HOME": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
            "CALLBOARD_EMBEDDINGS": "on",
        }
        command = [sys.executable, "-c", script]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=True,
        )
    assert (done.stdout, done.stderr) == ("postgres embeddings-unavailable\n", "")
