"""Real servers on free loopback ports, and a board that has them as sources."""

import socket
import threading
import time
from contextlib import ExitStack

import pytest
import uvicorn


class Hosted:
    """Its address is known before its application is made, since a card must hold it."""

    def __init__(self, make_app, stack):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.headers = []
        app = make_app(self.url)

        async def noting(scope, receive, send):
            if scope["type"] == "http":
                self.headers.append({k.decode(): v.decode() for k, v in scope["headers"]})
            await app(scope, receive, send)

        config = uvicorn.Config(noting, log_config=None, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        stack.callback(self.stop)
        while not self._server.started:
            assert self._thread.is_alive()
            time.sleep(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def host():
    """Serve the application that a function makes for an address."""
    with ExitStack() as stack:
        yield lambda make_app: Hosted(make_app, stack)


@pytest.fixture
def source(write):
    """Make `far` the project's one source. Keys are given as TOML."""

    def source(kind, url=None, more=""):
        address = f'url = "{url}"' if url else ""
        table = f'id = "far"\ntype = "{kind}"\ntimeout = 60\n{address}\n{more}\n'
        write("callboard.toml", f"[[sources]]\n{table}")

    return source


@pytest.fixture
def board_with(source, make_board):
    def board_with(*arguments, **options):
        source(*arguments)
        return make_board(**{"trust": True, **options})

    return board_with


@pytest.fixture
def listed():
    """Return a board's agents of the source `far`, by slug."""

    def listed(board):
        assert not [str(each) for each in board.catalog.diagnostics if each.level != "note"]
        return {agent.slug: agent for agent in board.agents() if agent.source == "far"}

    return listed


@pytest.fixture
def secret(monkeypatch, tmp_path):
    """The value of $FAR_TOKEN. The test fails if Callboard has stored it."""
    monkeypatch.setenv("FAR_TOKEN", value := "s3cret-of-the-test")
    yield value
    stored = [file for file in (tmp_path / "home").rglob("*") if file.is_file()]
    assert not [file for file in stored if value.encode() in file.read_bytes()]
