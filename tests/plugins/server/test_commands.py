import signal
import socket
import subprocess
import sys

import callboard_server
from callboard.testing import check_plugin


def test_the_plugin_keeps_the_contract():
    added = check_plugin(callboard_server, name="server")

    assert {"commands:serve", "commands:mcp", "commands:tokens", "settings:hosts"} <= set(added)


def test_loading_the_plugin_and_its_commands_imports_nothing_heavy():
    program = "import sys, callboard_server.cli; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert {"fastapi", "mcp", "pydantic", "asyncio"}.isdisjoint(loaded)


def test_without_the_extra_serve_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)

    result = cli("serve")

    assert (result.status, 'pip install ".[server]"' in result.err) == (1, True)


def test_listening_beyond_loopback_needs_a_token(cli):
    result = cli("serve", "--host", "0.0.0.0", "--port", "0")

    assert (result.status, "callboard tokens create" in result.err) == (2, True)


def test_a_port_in_use_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])

    assert (result.status, "Choose another --port" in result.err) == (1, True)


def test_tokens_are_created_listed_and_revoked_for_one_project(cli, tmp_path):
    options = "--role", "run", "--context", "external", "--tag", "Shop", "--format", "json"
    secret = cli("tokens", "create", "shop", *options).json["token"]

    listed = cli("tokens", "list", "--format", "json")

    expected = {"name": "shop", "role": "run", "context": "external", "tags": ["shop"]}
    assert listed.json["tokens"][0].items() >= expected.items()
    assert secret not in listed.out
    assert "external, tag shop" in cli("tokens", "list").out
    assert cli("tokens", "list", "--project", tmp_path).out == ""
    assert "exists" in cli("tokens", "create", "shop").err
    assert "Did you mean shop?" in cli("tokens", "revoke", "shops").err
    assert cli("tokens", "revoke", "shop").status == 0
    assert "No tokens" in cli("tokens", "list").err


def test_mcp_ends_on_an_interrupt_although_its_input_stays_open():
    command = [sys.executable, "-m", "callboard", "mcp"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        # A shell starts background jobs with SIGINT ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as mcp:
        mcp.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert b'"id":1' in mcp.stdout.readline()

        mcp.send_signal(signal.SIGINT)

        assert mcp.wait(30) == -signal.SIGINT
