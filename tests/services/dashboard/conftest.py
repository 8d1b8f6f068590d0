"""The dashboard in a browser, with a real server behind it."""

import shutil
import socket
import threading

import pytest
import uvicorn
from fastapi import FastAPI

from callboard import Callboard
from callboard_server import create_app
from services.dashboard.page import TEAM

PATIENCE_MS = 90_000
"""A page's first load includes the server's start, which a busy machine makes many times slower."""


class Dashboard:
    """Serves a board from a thread, under a prefix, so that no absolute address would work."""

    def __init__(self, page, board, listener):
        self._page, self.board, self._listener = page, board, listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/team/board/"

    def __call__(self, address, *agents):
        """Start the server, with these coded agents too, and return the page at an address."""
        for agent in agents:
            self.board.register(agent)
        self._start()
        self._page.goto(f"{self.url}#/{address}")
        return self._page

    def restart(self):
        """Stop the server, and start another at the same address."""
        self._join()
        self._start()

    def _start(self):
        served = create_app(self.board)
        app = FastAPI(lifespan=served.router.lifespan_context)
        app.mount("/team/board", served)
        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener.dup()],))
        self._thread.start()

    def stop(self):
        """Stop the server, and refuse connections from now on."""
        self._join()
        self._listener.close()

    def _join(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture(scope="package")
def chromium():
    """Playwright keeps an event loop running, so it must not outlast these tests."""
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not on PATH."
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture
def dashboard(chromium, project, scripted_model):
    """A script's error, a breach of the policy, or a request beyond the prefix fails the test."""
    page = chromium.new_page()
    faults = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        dashboard = Dashboard(page, Callboard(project, discover="built-in"), listener)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on(
            "request", lambda sent: sent.url.startswith(dashboard.url) or faults.append(sent.url)
        )
        yield dashboard
        page.close()
        dashboard.stop()
    assert not faults


@pytest.fixture(autouse=True)
def team(write):
    for name, keys in TEAM.items():
        write(f"agents/{name}.md", f"---\nname: {name}\n{keys}\n---\nYou are {name}.\n")
    write(
        "workflows/ship.yaml",
        "steps: [{id: sign, approval: 'Ship it?'}, {id: tell, agent: greeter, task: Say so}]",
    )


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()
