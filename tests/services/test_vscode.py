"""The VSIX in a real code-server, driven by Chromium, as the client of a real server."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import pytest

from callboard.testing import HttpError, ScriptedModel, ToolCall
from vscode_editor import KEYS, SETTINGS, Editor

pytestmark = pytest.mark.service

MARKUP = "<b>bold</b> <img src=x> [link](command:callboard.setToken)"
AGENTS = {
    "Chat": "description: Answers anything.\ncapabilities: [chat]\npriority: 80",
    "Coder": "description: Writes source code.\ncapabilities: [coding]\npriority: 70",
    "Auditor": "description: Audits ledgers.\ncapabilities: [review]\nvisibility: internal",
    "Sharpie": f"description: 'Writes C# services. {MARKUP}'\ncapabilities: [coding]\n"
    "languages: [csharp]\npriority: 30\nprovider: ollama\nmodel: scripted\ntools: [Read, WebFetch]",
}
CREW = ["--isolated", "--source", "crew=agents"]
CONNECTED = "Callboard: Connected | Ollama: 1 model | Agents: 4"
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def program(name):
    found = shutil.which(name)
    assert found, f"{name} is not on PATH."
    return found


def run(*command, status=0, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@contextmanager
def started(*command, **options):
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            yield server
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # code-server is a script with children.


def address_of(server):
    """Wait for the first address that a server prints."""
    found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
    url = next(filter(None, found))[0]
    threading.Thread(target=server.stdout.read, daemon=True).start()
    return url


@pytest.fixture(scope="module")
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=90_000)
    return expect


@pytest.fixture(scope="module")
def workbench(tmp_path_factory, expect):
    """One editor for all the tests, as it takes long to start."""
    from playwright.sync_api import sync_playwright

    root, code_server = tmp_path_factory.mktemp("vscode"), program("code-server")
    (project := root / "project").joinpath(".git").mkdir(parents=True)
    for name, keys in AGENTS.items():
        put(project / f"agents/{name}.md", f"---\nname: {name}\n{keys}\n---\nYou are {name}.\n")
    # code-server needs the Node that was installed beside it.
    env = {"PATH": f"{Path(code_server).parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(root)}
    env |= {"CALLBOARD_HOME": str(root / "home"), "CALLBOARD_EMBEDDINGS": "off"}
    place = {"cwd": project, "env": env | {"EXTENSIONS_GALLERY": "{}"}}
    callboard = [sys.executable, "-m", "callboard"]
    code = [code_server, "--user-data-dir", root / "data", "--extensions-dir", root / "extensions"]
    flags = ["--bind-addr", "127.0.0.1:0", "--auth", "none"]
    flags += [
        f"--disable-{each}" for each in ("telemetry", "update-check", "proxy", "workspace-trust")
    ]
    put(root / "data/User/settings.json", json.dumps(SETTINGS))
    keys = [{"key": key, "command": command} for key, command in KEYS.items()]
    put(root / "data/User/keybindings.json", json.dumps(keys))

    def install():
        run(*callboard, "vscode", "--output", root / "callboard.vsix", **place)
        run(*code, "--install-extension", root / "callboard.vsix", **place)

    with ExitStack() as stack:  # Everything starts at once.
        model = stack.enter_context(ScriptedModel())
        place["env"]["OLLAMA_HOST"] = model.url
        installed = stack.enter_context(ThreadPoolExecutor()).submit(install)
        serve = [*callboard, "serve", "--port", "0", *CREW]
        server = stack.enter_context(started(*serve, **place))
        host = stack.enter_context(started(*code, *flags, **place))
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=program("chromium"), args=CHROMIUM_FLAGS
        )
        stack.callback(browser.close)
        page = browser.new_page(
            viewport={"width": 1000, "height": 720},
            permissions=["clipboard-read", "clipboard-write"],
        )
        url = address_of(server)
        put(root / "data/Machine/settings.json", json.dumps({"callboard.url": url}))
        # If a workspace could set the address, no test here would reach the server.
        put(project / ".vscode/settings.json", json.dumps({"callboard.url": model.url}))
        installed.result()
        page.goto(f"{address_of(host)}/?folder={project}", wait_until="commit")
        editor = Editor(page, project, model, server, url)
        editor.callboard = partial(run, *callboard, **place)
        editor.status.filter(has_text="Connected").click(timeout=120_000)
        editor.chat.get_by_label("Message").wait_for()
        yield editor


@pytest.fixture
def editor(workbench, expect, tmp_path, request):
    workbench.shortcut("clearAll")
    workbench.shortcut("newChat")
    workbench.chat.locator("main:empty").wait_for(state="attached")
    workbench.chat.get_by_label("Agent").select_option(label="Automatic")
    failures = request.session.testsfailed
    yield workbench
    if request.session.testsfailed > failures:
        workbench.page.screenshot(path=tmp_path / "editor.png")
    workbench.page.keyboard.press("Escape")
    tabs = workbench.page.locator(".tab")
    for _ in range(3):  # A change that has just been accepted may open its file again.
        workbench.shortcut("closeAllEditors")
        with suppress(AssertionError):
            expect(tabs).to_have_count(0, timeout=3000)
            return
    expect(tabs).to_have_count(0)


@pytest.fixture
def http(editor):
    with httpx.Client(base_url=editor.url, trust_env=False) as http:
        yield http


def say_and_hold(editor, message, reply):
    """Send a message. Once the model has it, return the event that lets its reply go."""
    asked, released = threading.Event(), threading.Event()
    editor.say(message, lambda _: asked.set() or (released.wait(120) and reply))
    assert asked.wait(60)
    return released


def test_the_status_bar_tells_of_the_server_the_models_and_the_agents(editor, expect):
    expect(editor.status).to_have_text(CONNECTED)


def test_the_tree_has_specialists_first_and_follows_the_files(editor, expect):
    expect(editor.rows).to_have_text(["Sharpie", "Auditor", "Coder", "Chat"])
    expect(editor.page.locator(".sidebar .label-description")).to_have_text(
        ["30 · coding · csharp", "50 · review", "70 · coding · polyglot", "80 · chat"]
    )
    keys = (
        "name: New\ndescription: New.\npriority: 60\ninput_schema: {type: object, required: [a, b]}"
    )
    put(file := editor.project / "agents/new.md", f"---\n{keys}\n---\nHi.")
    expect(editor.rows).to_have_text(["Sharpie", "Auditor", "New", "Coder", "Chat"])
    expect(editor.status).to_contain_text("Agents: 5")
    expect(editor.chat.get_by_label("Agent")).not_to_contain_text("New")  # It takes no message.
    file.unlink()
    expect(editor.status).to_have_text(CONNECTED)


def test_the_tree_shows_who_has_each_capability(editor, expect):
    editor.command("Group Agents by Capability")
    editor.rows.get_by_text("coding").click()
    expect(editor.rows).to_have_text(["chat", "coding", "Sharpie", "Coder", "review"])
    editor.command("List Agents by Priority")
    expect(editor.rows).to_have_count(4)


def test_a_click_shows_an_agents_details_as_text(editor, expect):
    editor.rows.get_by_text("Sharpie").click()
    for fact in ("30 (specialist)", "csharp", "ollama", "scripted", "You are Sharpie.", MARKUP):
        expect(editor.details.locator("main")).to_contain_text(fact)
    expect(editor.details.locator("dt:text-is('Rights') + dd")).to_have_text("read, net")
    expect(editor.details.locator("b, img, a")).to_have_count(0)
    editor.details.get_by_role("button", name="Chat with this agent").click()
    expect(editor.chat.get_by_label("Agent")).to_have_value("crew:sharpie")


def test_a_reply_names_its_agent_is_never_markup_and_is_copied(editor, expect):
    editor.say(
        "Write a C# authentication service", reply := f"Here: {MARKUP}\n\n```html\n<i>x</i>\n```"
    )
    expect(editor.reply.locator("header strong")).to_have_text("Sharpie")
    expect(editor.reply).to_contain_text(MARKUP)
    expect(editor.reply.locator("b, i, img, a")).to_have_count(0)
    editor.press("Copy reply")  # It reads "Copied" for a moment.
    expect(editor.reply.get_by_role("button", name="Copy reply")).to_be_visible()
    assert editor.page.evaluate("navigator.clipboard.readText()") == reply


def test_an_external_agent_overrides_the_choice_and_hears_what_came_before(editor, expect):
    picker = editor.chat.get_by_label("Agent")
    expect(picker.locator("option")).to_have_text(
        [re.compile(n) for n in ("Automatic", "Chat", "Coder", "Sharpie")]
    )
    editor.say("Write a C# parser", "A first answer.")
    picker.select_option("crew:chat")
    editor.say("Write a C# lexer", "Another answer.")
    editor.say("Write a C# printer", "A last answer.")
    expect(editor.reply).to_contain_text("A last answer.")
    expect(editor.reply.locator("header strong")).to_have_text("Chat")
    assert "A first answer." in editor.model.requests[-1].text
    notes = editor.chat.locator(".note").all_inner_texts()
    assert 0 < len(notes) == len({*notes})

    editor.command("Callboard: New Conversation")
    expect(editor.chat.locator("article")).to_have_count(0)
    editor.command("Resume a Conversation")
    editor.question.get_by_text("Write a C# parser").click()
    expect(editor.chat.locator("article")).to_contain_text(
        ["A first answer.", "Another answer.", "A last answer."]
    )


def test_a_stopped_reply_is_retried_and_a_failed_one_resumed_elsewhere(editor, expect, http):
    released = say_and_hold(editor, "Write a C# stack", "Too late.")
    expect(editor.reply.locator("header .remark")).to_contain_text("csharp")
    editor.chat.get_by_role("button", name="Stop").click()
    expect(editor.reply).to_contain_text("Stopped.")
    assert http.get("/api/runs").json()["runs"][0]["status"] == "cancelled"
    released.set()

    editor.model.reply(HttpError(400, "Out of order."), "A stack.")
    editor.press("Retry")
    expect(editor.reply.get_by_role("alert")).to_contain_text("Out of order.")
    http.post(f"/api/runs/{http.get('/api/runs').json()['runs'][0]['run_id']}/resume")
    expect(editor.reply).to_contain_text("A stack.")
    expect(editor.chat.locator("article")).to_have_count(1)


def test_a_conversation_deleted_during_a_reply_is_gone(editor, expect, http):
    released = say_and_hold(editor, "Write a C# heap", "Too late.")
    expect(editor.reply.locator("header")).to_be_visible()
    http.delete(
        f"/api/conversations/{http.get('/api/conversations').json()['conversations'][0]['id']}"
    )
    released.set()
    expect(editor.chat.get_by_role("alert")).to_have_text("This conversation has been deleted.")
    expect(editor.chat.locator("article")).to_have_count(0)


def test_a_reply_that_waits_in_a_terminal_is_approved_in_the_chat(editor, expect):
    editor.model.reply(ToolCall("write_file", {"path": "Set.cs", "content": "set"}), "Written.")
    editor.callboard(
        "chat", *CREW, "Write a C# set", "--agent", "coder", "--ask", "write", status=3
    )

    editor.command("Resume a Conversation")
    editor.question.get_by_text("Write a C# set").click()
    expect(editor.reply.get_by_label("Needs approval")).to_contain_text("Set.cs")
    editor.press("Approve")

    expect(editor.reply).to_contain_text("Written.")
    assert (editor.project / "Set.cs").read_text() == "set"


def test_apply_shows_a_new_file_and_writes_it_only_when_accepted(editor, expect):
    file = editor.project / "src/Auth.cs"
    reply = "I made **one** class:\n\n- it is `sealed`\n- it is empty\n\n```csharp src/Auth.cs\nsealed class Auth {}\n```"
    editor.say("Write a C# login class", reply)
    for action in ("Discard Change", "Accept Change"):
        editor.press("Apply to workspace")
        expect(editor.question.locator("input")).to_have_value("src/Auth.cs")
        editor.answer("src/Auth.cs")
        expect(editor.page.locator(".editor.modified")).to_contain_text("sealed class Auth {}")
        assert not file.exists()
        editor.act(action)
        expect(editor.page.locator(".tab", has_text="(new file)")).to_have_count(0)
    expect(editor.page.locator(".tab.active")).to_have_text("Auth.cs")
    assert file.read_text() == "sealed class Auth {}\n"


def test_apply_replaces_a_selection_unless_the_file_has_moved_on(editor, expect):
    put(file := editor.project / "Lines.cs", "one\ntwo\nthree\n")
    editor.say("Write a C# line", "```csharp\nTWO\n```")
    editor.select("Lines.cs", 2, 1, "Shift+End")
    editor.apply(0, "Lines.cs")
    assert file.read_text() == "one\nTWO\nthree\n"

    editor.press("Apply to workspace")
    editor.answer("Late.cs")
    expect(editor.page.locator(".tab", has_text="Late.cs (new file)")).to_be_visible()
    put(late := editor.project / "Late.cs", "mine\n")
    editor.act("Accept Change")
    expect(editor.toast("Late.cs has changed")).to_be_visible()
    assert late.read_text() == "mine\n"


def test_each_block_of_a_reply_is_indented_and_finds_the_selection(editor, expect):
    (file := editor.project / "tabs.py").write_bytes(b"def f(): \r\n\told()\r\n\tend()\r\n")
    editor.say(
        "Write a C# path helper",
        "Use `os.path`:\n```python\nif a:\n    b()\n```\n"
        "Save this as `util.py`\n```python\nx = 1\n```\n"
        "Or:\n```python\n    c()\n    d()\n```",
    )
    editor.select("tabs.py", 2, 2, "Shift+End")
    editor.apply(0, "tabs.py")
    assert file.read_bytes() == b"def f(): \r\n\tif a:\r\n\t\tb()\r\n\tend()\r\n"
    editor.apply(1, "util.py")
    assert (editor.project / "util.py").read_text() == "x = 1\n"

    editor.propose(0, "tabs.py")  # This diff covers the file while another program edits it.
    file.write_bytes(b"import os\r\n" + file.read_bytes())
    editor.act("Accept Change")
    expect(editor.toast("tabs.py has changed")).to_be_visible()
    editor.apply(2, "tabs.py")
    assert file.read_bytes() == b"import os\r\ndef f(): \r\n\tc()\r\n\td()\r\n\tend()\r\n"


def test_no_byte_outside_the_selection_changes_in_any_encoding(editor, expect):
    editor.say("Write a C# constant", "```\nnew\n```\n```\né\n```\n```\n→\n```")
    text = "# café \r\né = old # à\nend\n"  # Its line ends are mixed, too.
    word = ["Shift+ArrowRight"] * 3

    (file := editor.project / "misread.txt").write_bytes(text.encode("latin-1"))
    editor.select(file.name, 2, 5, *word)
    editor.apply(0, file.name)
    assert file.read_bytes() == text.replace("old", "new").encode("latin-1")
    expect(editor.propose(1, file.name)).to_contain_text("selection replaced")
    editor.act("Accept Change")
    expect(editor.toast("misread.txt is open as utf8")).to_be_visible()
    editor.act("Discard Change")

    editor.page.locator(".statusbar-item", has_text="UTF-8").click()
    editor.question.get_by_text("Reopen with Encoding").click()
    editor.question.get_by_text("Western (ISO 8859-1)").click()
    editor.page.locator(".view-line", has_text="café").wait_for()
    editor.select(file.name, 2, 5, *word)  # Reopening drops the selection.
    editor.apply(1, file.name)
    editor.propose(2, file.name)
    editor.act("Accept Change")
    expect(editor.toast("cannot hold in iso88591")).to_be_visible()
    assert file.read_bytes() == text.replace("old", "é").encode("latin-1")

    (file := editor.project / "wide.txt").write_bytes("é old \n".encode("utf-16"))
    editor.select(file.name, 1, 3, *word)
    editor.apply(2, file.name)
    assert file.read_bytes() == "é → \n".encode("utf-16")


def test_unsaved_edits_are_kept_and_left_unsaved(editor, expect):
    (file := editor.project / "unsaved.txt").write_bytes(before := b"old\ncaf\xe9\n")
    editor.say("Write a C# word", "```\nnew\n```")
    editor.select(file.name, 1, 1, "1", "Shift+End")
    editor.apply(0, file.name)
    expect(editor.page.locator(".view-line")).to_have_text(["1new", "caf\ufffd", ""])
    expect(editor.toast("Saving it will damage")).to_be_visible()
    assert file.read_bytes() == before
    editor.shortcut("revertAndCloseActiveEditor")
    expect(editor.page.locator(".tab")).to_have_count(0)


def test_apply_stays_inside_the_workspace(editor, expect):
    (editor.project / "away").symlink_to(editor.project.parent)
    (editor.project / "loose").symlink_to(editor.project.parent / "absent")
    editor.say("Write a C# script", "```csharp ../Out.cs\nclass Out {}\n```")
    editor.press("Apply to workspace")
    for name, why in {
        "../Out.cs": "../Out.cs is outside",
        "away/Out.cs": "away/Out.cs is outside",
        str(editor.project.parent / "Out.cs"): f"{editor.project.parent}/Out.cs is outside",
        "loose": "leads nowhere",
        ".git/config": "belongs to Git",
        "agents": "is not a file",
        "agents/Chat.md/x": "is not a folder",
    }.items():
        editor.answer(name)
        expect(editor.question).to_contain_text(why)
    expect(editor.page.locator(".tab")).to_have_count(0)


def test_a_reloaded_window_has_the_conversation_its_agent_and_its_reply(editor, expect):
    editor.chat.get_by_label("Agent").select_option("crew:coder")
    released = say_and_hold(editor, "Write a C# queue", "A queue.")
    expect(editor.chat.get_by_role("button", name="Stop")).to_be_visible()

    with editor.page.expect_navigation():
        editor.command("Developer: Reload Window")

    expect(editor.chat.get_by_role("button", name="Stop")).to_be_visible(timeout=90_000)
    expect(editor.chat.get_by_label("Agent")).to_have_value("crew:coder")
    released.set()
    expect(editor.chat.locator("article")).to_contain_text(["A queue."])


def test_stop_cancels_a_message_that_is_still_being_sent(editor, expect):
    released = threading.Event()
    [runs] = editor.project.parent.glob("home/**/runs.db")
    with closing(sqlite3.connect(runs)) as store:
        store.execute("BEGIN IMMEDIATE")  # The server cannot store the message meanwhile.
        # The model may never be asked, so no later test may expect a reply.
        editor.say("Write a C# timer", lambda _: released.wait(120) and "Too late.")
        editor.chat.get_by_role("button", name="Stop").click()
    expect(editor.reply).to_contain_text("Stopped.")
    released.set()


def test_a_suspended_server_reads_offline_until_it_goes_on(editor, expect):
    editor.server.send_signal(signal.SIGSTOP)
    try:
        editor.say("Write a C# clock")
        expect(editor.chat.get_by_role("button", name="Stop")).to_be_visible()
        expect(editor.status).to_have_text("Callboard: Offline")
        expect(editor.chat.get_by_role("alert")).to_contain_text("is not answering")
    finally:
        editor.server.send_signal(signal.SIGCONT)
    editor.shortcut("reconnect")
    expect(editor.status).to_have_text(CONNECTED)


def test_a_token_is_asked_for_and_kept_for_its_own_address(editor, expect):
    token = editor.callboard("tokens", "create", "vscode", "--role", "run").strip()
    editor.shortcut("reconnect")
    expect(editor.status).to_have_text("Callboard: Token needed")
    editor.status.click()
    editor.question.get_by_text("Token for").wait_for()
    editor.answer(token)
    expect(editor.status).to_have_text(CONNECTED)

    for url, status in [
        (editor.model.url, "Callboard: Offline"),
        (
            f"{editor.url}/.",
            "Callboard: Token needed",
        ),  # The same server, so it shows what is sent.
        (editor.url, CONNECTED),
    ]:
        editor.shortcut("setAddress")
        editor.question.get_by_text("Address of").wait_for()
        editor.answer(url)
        expect(editor.status).to_have_text(status)
