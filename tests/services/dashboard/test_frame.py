"""What all pages share: text that stays text, tokens, the status line and the theme."""

import json
import re
import socket
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from services.dashboard.page import (
    HOSTILE,
    button,
    card,
    details,
    expect_complaint,
    field,
    link,
    node,
    post,
    say,
)

pytestmark = pytest.mark.service


def test_hostile_text_stays_text_on_every_page(dashboard, write, scripted_model):
    quoted = json.dumps(HOSTILE)
    write(
        "agents/evil.md",
        f"---\nname: evil\ndescription: {quoted}\ntags: [{quoted}]\n---\n{HOSTILE}\n",
    )
    write(
        "workflows/evil.yaml",
        f"description: {quoted}\nsteps: [{{id: a, agent: evil, task: Go}}, {{id: b, approval: {quoted}}}]",
    )
    scripted_model.always(
        f"{HOSTILE}\n# {HOSTILE}\n**{HOSTILE}** ![](x.png)\n```{HOSTILE}\n{HOSTILE}\n```"
    )
    page = dashboard("agents")

    def expect_only_text(within):
        expect(within).to_contain_text(HOSTILE)
        expect(page.locator("main :is(img, script, [href^='javascript'])")).to_have_count(0)

    for address in (
        "agents?agent=evil",
        "editor/evil",
        "select?task=onerror+alert",
        "workflows",
        "workflows/evil",
    ):
        page.goto(f"{dashboard.url}#/{address}")
        expect_only_text(page.get_by_role("main"))
    button(page, "Start").click()
    expect(card(page, "Approval of b")).to_be_visible()
    node(page, "a").click()
    expect_only_text(details(page))
    post(dashboard, page, "runs", agent="evil", task="Hi", run_id="r", metadata={"tenant": HOSTILE})
    page.goto(f"{dashboard.url}#/runs/r")
    expect_only_text(card(page, "Metadata"))
    page.goto(f"{dashboard.url}#/chat?agent=project:evil")
    say(page, HOSTILE)
    expect_only_text(page.get_by_role("article", name="Reply of project:evil"))


def test_a_token_is_asked_for_and_its_role_is_followed(dashboard, cli):
    reader, runner = (
        cli("tokens", "create", role, "--role", role).out.strip() for role in ("read", "run")
    )
    manager = cli("tokens", "create", "front", "--role", "manage", "--context", "external").out
    page = dashboard("agents?agent=greeter")

    def sign_in(token):
        field(page, "Token").fill(token)
        page.keyboard.press("Enter")

    sign_in("wrong")
    expect_complaint(page, "Token", "unknown")
    sign_in(reader)
    expect(details(page)).to_contain_text("Welcomes visitors.")
    expect(details(page).locator(".actions > *").or_(link(page, "New agent"))).to_have_count(0)
    for address, refusal in (
        ("editor", "Editing"),
        ("chat", "Sending"),
        ("workflows/ship", "Starting"),
    ):
        page.goto(f"{dashboard.url}#/{address}")
        expect(
            page.get_by_text(re.compile(f"{refusal}.* takes a token with the role"))
        ).to_be_visible()

    button(page, "Sign out").click()
    sign_in(runner)
    expect(button(page, "Start")).to_be_visible()
    cli("tokens", "revoke", "run")
    with suppress(Error):  # The page may have noticed by itself, and be reloading.
        page.evaluate("location.hash = '#/runs'")
    expect_complaint(page, "Token", "no longer valid")

    page.evaluate("location.hash = '#/agents?agent=greeter'")
    sign_in(manager.strip())  # A bound manager still finds what they have disabled.
    button(page, "Disable").click()
    expect(page.locator(".row.inactive", has_text="greeter")).to_be_visible()
    button(page, "Enable").click()
    expect(page.locator(".row.active", has_text="greeter")).to_be_visible()


@pytest.fixture
def another_model(scripted_model, monkeypatch):
    """The default model is at a server of the test's own, and nothing listens as Ollama."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        monkeypatch.setenv("CALLBOARD_MODEL", "openai:scripted")
        yield


@pytest.mark.usefixtures("another_model")
def test_the_status_line_and_the_pages_tell_of_trouble(dashboard):
    page = dashboard("runs/nothing")
    expect(page.get_by_role("alert")).to_contain_text("There is no run 'nothing'.")
    status = page.get_by_role("contentinfo")
    expect(status).to_contain_text(
        re.compile(r"Connected.*Model openai:scripted.*\d+ active agents.*\d+ problem")
    )
    expect(status.locator(".red")).to_have_count(0)
    dashboard.stop()
    expect(status).to_contain_text("Disconnected")
    link(page, "Workflows").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")


def test_the_theme_follows_the_system_until_one_is_chosen(dashboard):
    page, light, dark = dashboard("runs"), "rgb(247, 247, 249)", "rgb(18, 19, 24)"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Theme: system").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)
