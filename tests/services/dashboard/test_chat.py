"""The chat: a reply is its run's, whatever becomes of the page."""

import asyncio
import re

import pytest
from playwright.sync_api import expect

from callboard import Callboard, Context, agent
from callboard.testing import HttpError, ToolCall
from services.dashboard.page import button, card, details, field, link, say

pytestmark = pytest.mark.service


@pytest.fixture
def poet(gate):
    @agent
    async def poet(context: Context) -> str:
        """Write half a line of verse, and the rest once the gate opens."""
        context.emit("handoff:text", text="Roses ")
        await asyncio.sleep(0.1)
        context.emit("handoff:text", text="are ")
        while not gate.is_set():
            await asyncio.sleep(0.02)
        return "Roses are red."

    return poet


def replies(page):
    return page.get_by_role("article", name="Reply of")


def test_chat_chooses_or_obeys_and_keeps_the_conversation(dashboard, scripted_model):
    @agent
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    reply = "Add **an index**:\n\n```sql\nCREATE INDEX i;\n```"
    scripted_model.reply(reply, "Welcome.")
    page = dashboard("chat", add)
    offered = field(page, "Agent").locator("option").filter(has_text="(project)")
    expect(offered).to_have_text(["allrounder (project)", "greeter (project)", "tuner (project)"])
    expect(field(page, "Agent")).not_to_contain_text("add (local)")
    say(page, "Tune my slow database queries")
    expect(
        page.get_by_role("article", name="Reply of project:tuner").locator("strong")
    ).to_have_text("an index")
    expect(replies(page).locator(".reason")).to_contain_text("queries")
    for label, text in (("Copy code", "CREATE INDEX i;"), ("Copy", reply)):
        button(page, label).first.click()
        assert page.evaluate("navigator.clipboard.readText()") == text
        page.evaluate("navigator.clipboard.writeText = null")  # As over plain HTTP on a network.

    field(page, "Agent").select_option("project:greeter")
    say(page, "Tune more queries")
    expect(page.get_by_role("article", name="Reply of project:greeter")).to_contain_text("Welcome.")
    assert "an index" in scripted_model.requests[-1].text
    expect(page.get_by_role("log").get_by_text("Using ollama:scripted")).to_have_count(1)
    page.reload()
    expect(page.get_by_role("article")).to_have_count(4)

    for id, offers in (("local:add", 0), ("project:tuner", 1)):
        page.goto(f"{dashboard.url}#/agents?agent={id}")
        expect(details(page)).to_contain_text(id)
        expect(link(details(page), "Chat")).to_have_count(offers)


def test_a_reply_survives_a_reload_and_a_stop_and_is_retried(dashboard, poet, gate, scripted_model):
    scripted_model.reply("Roses.")
    page = dashboard("chat", poet)
    field(page, "Agent").select_option("local:poet")
    say(page, "A poem")
    expect(replies(page)).to_contain_text("Roses are")
    page.reload()
    expect(replies(page)).to_contain_text("Roses are")
    expect(field(page, "Agent")).to_have_value("local:poet")
    expect(button(page, "Send")).to_be_disabled()

    button(page, "Stop").dblclick()
    expect(button(page, "Retry")).to_be_visible()
    field(page, "Agent").select_option("project:greeter")
    say(page, "Make it shorter")
    expect(replies(page).last).to_contain_text("Roses.")
    assert "Roses are" in scripted_model.requests[-1].text
    with page.expect_response("**/agent"):
        field(page, "Agent").select_option("local:poet")
    page.reload()
    expect(replies(page).first).to_contain_text(re.compile("stopped.*Roses are"))
    expect(page.get_by_role("alert")).to_have_count(0)

    say(page, "Another")
    button(page, "Stop").click()
    button(page, "Retry").click()
    expect(button(page, "Stop")).to_be_visible()
    gate.set()
    expect(replies(page)).to_contain_text(["stopped", "Roses.", "Roses are red."])
    expect(page.get_by_role("article")).to_have_count(6)


def test_a_reply_is_delivered_after_a_restart_but_not_to_a_deleted_conversation(
    dashboard, poet, gate
):
    page = dashboard("chat?agent=local:poet", poet)
    say(page, "A poem to delete")
    button(page, "Delete this conversation").click()
    button(page, "Delete").click()
    expect(page.get_by_text("No conversations yet.")).to_be_visible()

    field(page, "Agent").select_option("local:poet")
    say(page, "A poem to keep")
    expect(replies(page)).to_contain_text("Roses are")
    dashboard.restart()
    gate.set()
    expect(replies(page)).to_contain_text(["Roses are red."])
    expect(page.get_by_role("alert")).to_have_count(0)
    page.reload()
    expect(page.locator(".conversations .summary")).to_have_text(["A poem to keep"])


def test_a_reply_that_waits_or_fails_goes_on(dashboard, write, project, scripted_model):
    write(
        "agents/clerk.md", "---\nname: clerk\ndescription: Files.\ntools: [write_file]\n---\nFile."
    )
    dashboard.board = Callboard(project, discover="built-in", approve=["write"])

    scripted_model.reply(
        ToolCall("write_file", {"path": "a.txt", "content": "hi"}),
        HttpError(400, "Out of order."),
        "Done.",
    )
    page = dashboard("chat?agent=project:clerk")
    say(page, "File a note")
    expect(replies(page)).to_contain_text("waiting for you")
    page.reload()
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("Out of order.")

    run = page.get_by_role("link", name="Open the run").get_attribute("href").removeprefix("#/")
    assert page.request.post(f"{dashboard.url}api/{run}/resume").ok
    expect(replies(page)).to_contain_text(["Done."])
    expect(page.get_by_role("alert")).to_have_count(0)


def test_data_that_a_reply_refuses_can_be_corrected_and_its_card_then_goes(dashboard):
    @agent
    async def painter(context: Context) -> str:
        """Ask for a colour."""
        schema = {"type": "string", "maxLength": 3}
        return f"It is {await context.wait_for('colour', schema=schema)}."

    page = dashboard("chat?agent=local:painter", painter)
    say(page, "Paint")
    question = card(page, "Data for colour")
    field(question, "Data").fill("purple")
    button(question, "Send").click()
    expect(question).to_contain_text("does not fit")
    field(question, "Data").fill("red")
    button(question, "Send").click()
    expect(replies(page)).to_contain_text("It is red.")
    expect(question).to_have_count(0)
