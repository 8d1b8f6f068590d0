"""The specifications' examples are other people's text, so they are read from the shared folder."""

import re

import pytest
import yaml
from fastapi.testclient import TestClient

from callboard_server import create_app


@pytest.fixture(autouse=True)
def lexical(monkeypatch):
    monkeypatch.setenv("CALLBOARD_EMBEDDINGS", "off")


@pytest.fixture
def example(shared):
    """Return the first code block of a specification that holds some text."""

    def example(name, holding):
        text = (shared / "specs" / f"{name}.md").read_text(encoding="utf-8")
        blocks = re.findall(r"^```\w*\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        return next(block for block in blocks if holding in block)

    return example


@pytest.fixture
def literal(example):
    """Return the object literal of a TypeScript example. It is YAML, but for its comments."""

    def literal(name, holding):
        code = re.sub(r"(?m)^\s*//.*", "", example(name, holding))
        start = code.index("{")
        end = re.search(r"(?m)^\}", code).end()
        return yaml.safe_load(code[start:end])

    return literal


@pytest.fixture
def api(make_board):
    """Return an in-process client of the server, to be entered once the files are written."""
    return lambda *agents, **options: TestClient(
        create_app(make_board(*agents, **options)),
        base_url="http://127.0.0.1",
        client=("127.0.0.1", 1),
    )
