"""Takes the dashboard's pictures, from real runs in a temporary project. It needs `chromium`.

`python tests/services/screenshots.py` renews those in `docs/images`. Given a folder, it puts every
screen there instead, light and dark, wide and narrow.
"""

import itertools
import os
import shutil
import socket
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from playwright.sync_api import sync_playwright

from callboard import Callboard
from callboard.testing import ScriptedModel, ToolCall
from callboard_server import create_app

ROOT = Path(__file__).parents[2]
SIZES = {"wide": {"width": 1280, "height": 800}, "narrow": {"width": 375, "height": 740}}
WORKFLOWS = {
    "release": """
description: Check the code, have the release signed off, and wait for the build.
steps:
  - id: checks
    parallel:
      - {id: score, agent: clean-code-scorer, input: {path: core/callboard/journal}}
      - {id: security, agent: security-hardening, input: {path: core/callboard/journal}}
  - id: sign-off
    approval: Release version 2.4?
    input: {version: "2.4", score: $steps.score.score}
""",
    "invoice": """
steps:
  - id: payment
    wait_for: payment
    message: Has the customer paid?
    timeout: 2d
    schema:
      type: object
      required: [amount]
      properties: {amount: {type: number, description: In euros.}, method: {enum: [card, transfer]}}
""",
}
AGENT = """---
name: sql-tuner
description: Finds out why a query is slow, and proposes an index.
capabilities: [analysis]
priority: 20
---
Read the query plan before you change anything.
"""
RUNS = [
    {"run_id": "review", "workflow": "code-review", "input": {"path": "core"}},
    {"run_id": "invoice-17", "workflow": "invoice", "task": "Collect invoice 17"},
    {"run_id": "release-2.4", "workflow": "release", "task": "Release version 2.4"},
]
MESSAGES = ["Why is this query slow?", "Write the migration"]
REPLIES = [
    "It scans **every order**. Add an index:\n\n```sql\nCREATE INDEX ON orders (customer);\n```",
    ToolCall(
        "write_file", {"path": "index.sql", "content": "CREATE INDEX ON orders (customer);\n"}
    ),
]
SCREENS = {
    "agents": "agents?view=capability&agent=sql-tuner",
    "run": "runs/release-2.4?step=checks/score",
    "document": "runs/review",
    "data": "runs/invoice-17",
    "runs": "runs",
    "usage": "usage",
    "form": "workflows/code-review?from=review",
    "chat": "chat/{conversation}",
    "editor": "editor/sql-tuner",
    "select": "select?task=why is this query slow",
    "workflows": "workflows",
    "problems": "problems",
}
IN_THE_DOCS = ["agents", "run", "document"]


@contextmanager
def served_project():
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as port,
        ScriptedModel() as model,
    ):
        project = Path(folder, "shop")
        os.environ.update(HOME=folder, CALLBOARD_HOME=f"{folder}/home")
        os.environ.update(OLLAMA_HOST=model.url, CALLBOARD_EMBEDDINGS="off")
        shutil.copytree(ROOT / "core/callboard", project / "core/callboard")
        (project / "agents").mkdir()
        (project / "agents/sql-tuner.md").write_text(AGENT)
        (project / "workflows").mkdir()
        for name, text in WORKFLOWS.items():
            (project / f"workflows/{name}.yaml").write_text(text)
        model.reply(*REPLIES)
        app = create_app(Callboard(project, discover="built-in", approve=["write"]))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([port],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def pictures(folder):
    """Yield the screen, the colour scheme, the size and the file of each picture."""
    if folder is None:
        for screen in IN_THE_DOCS:
            yield screen, "light", "wide", ROOT / f"docs/images/dashboard-{screen}.png"
    else:
        for each in itertools.product(SCREENS, ("light", "dark"), SIZES):
            yield *each, Path(folder, f"{'-'.join(each)}.png")


def main(folder=None):
    with served_project() as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        path = "api/conversations"
        for message in MESSAGES:
            body = {"message": message, "agent": "sql-tuner"}
            conversation = page.request.post(url + path, data=body, timeout=0).json()[
                "conversation"
            ]
            path = f"api/conversations/{conversation}/messages"
        for run in RUNS:
            answer = page.request.post(f"{url}api/runs?wait=300", data=run, timeout=0).json()
            assert answer["status"] in ("succeeded", "waiting"), answer
        for screen, scheme, size, file in pictures(folder):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(SIZES[size])
            page.goto(f"{url}#/{SCREENS[screen].format(conversation=conversation)}")
            page.wait_for_selector("main h1", state="attached")
            unfinished = page.locator(".loading, [aria-disabled], :text('Checking…')")
            unfinished.first.wait_for(state="detached", timeout=120_000)
            page.screenshot(path=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
