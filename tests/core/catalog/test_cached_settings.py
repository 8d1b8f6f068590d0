"""The files that every command reads are parsed once, and mean the same from the cache."""

import chardet
import pytest

from callboard import Callboard


@pytest.fixture(autouse=True)
def settled(monkeypatch):
    monkeypatch.setattr("callboard.stamps.is_settled_time", lambda changed: True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_warm_board_decodes_nothing_and_reads_the_same(write, agent_file, monkeypatch, encoding):
    agent_file("agents/a.md")
    write("callboard.toml", '[agents.a]\ntags = ["café"]\nbogus = 1\n'.encode(encoding))
    id = Callboard().agent("a").id
    write("callboard.examples.yaml", f'agents: {{"{id}": {{examples: [1.10]}}}}')
    cold = Callboard()
    agent, diagnostics = cold.agent("a").to_json(), cold.diagnostics
    monkeypatch.setattr(chardet, "detect", None)

    warm = Callboard()

    assert (agent["tags"], agent["examples"]) == (["café"], ["1.10"])
    assert 3 in [each.line for each in diagnostics]
    assert (warm.agent("a").to_json(), warm.diagnostics) == (agent, diagnostics)


def test_an_edit_of_the_settings_shows(write):
    write("callboard.toml", "[limits]\nnesting = 40")
    assert Callboard().environment.limits.nesting == 40
    write("callboard.toml", "[limits]\nnesting = 5000")

    assert Callboard().environment.limits.nesting == 5000


@pytest.mark.parametrize("line", ['api_key = "hunter2hunter2"', "# https://me:hunter2hunter2@host"])
def test_settings_with_a_secret_are_not_cached(write, line):
    write("callboard.toml", f"[some-plugin]\n{line}")

    cache = Callboard().environment.cache_folder

    assert not any(b"hunter2" in file.read_bytes() for file in cache.rglob("*.bin"))


def test_settings_that_settle_only_while_they_are_read_are_not_cached(write, monkeypatch):
    write("callboard.toml", "[limits]\nnesting = 40")
    decoded, detect = [], chardet.detect
    monkeypatch.setattr(chardet, "detect", lambda *a, **k: decoded.append(a) or detect(*a, **k))
    monkeypatch.setattr("callboard.stamps.is_settled_time", lambda changed: bool(decoded))

    cache = Callboard().environment.cache_folder

    assert decoded
    assert not [*cache.glob("data/*")]
