"""What needs no server. The rest is in tests/services/temporal and the engines' contract."""

import socket

import pytest


@pytest.fixture
def nowhere(monkeypatch):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TEMPORAL_ADDRESS", address := f"127.0.0.1:{held.getsockname()[1]}")
        yield address


@pytest.mark.parametrize("words", [("runs", "list", "--engine", "temporal"), ("worker",)])
def test_a_server_that_is_down_gets_one_clear_line(cli, nowhere, words):
    result = cli(*words)

    assert (result.status, result.err.count("\n")) == (1, 1)
    assert f"cannot be reached at {nowhere}: Connection refused. Set TEMPORAL_ADDRESS" in result.err


def test_an_untrusted_project_cannot_say_where_runs_go(cli, write, nowhere, monkeypatch):
    monkeypatch.delenv("TEMPORAL_ADDRESS")
    write("callboard.toml", f'[runs]\nengine = "temporal"\n[temporal]\naddress = "{nowhere}"')

    assert "is not trusted with it" in cli("runs", "list").err
    assert cli("trust", "--yes").status == 0
    assert f"cannot be reached at {nowhere}" in cli("runs", "list").err
    assert cli("runs", "list", "--engine", "sqlite").status == 0


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("fanout = 3", "Did you mean fan_out?"),
        ("fan_out = 0", "a whole number from 1"),
        ('api_key = "hush"', "TEMPORAL_API_KEY"),
    ],
)
def test_a_mistake_in_the_settings_is_named(cli, write, nowhere, line, said):
    write("callboard.toml", f"[temporal]\n{line}")

    result = cli("runs", "list", "--engine", "temporal")

    assert (result.status, said in result.err, "hush" in result.err) == (2, True, False)


def test_an_unknown_engine_is_refused_with_the_known_ones(cli, monkeypatch):
    monkeypatch.setenv("CALLBOARD_ENGINE", "temporel")

    assert "Use one of sqlite, memory, temporal." in cli("runs", "list").err


def test_without_the_extra_the_error_says_how_to_install_it(cli, nowhere, monkeypatch):
    monkeypatch.setattr("callboard_temporal.find_spec", lambda name: None)

    assert 'pip install ".[temporal]"' in cli("worker").err
