"""Editing agents, and "Who gets this task?", in Chromium. The logic is tested in-process."""

import json
import re

import pytest
from playwright.sync_api import expect

from callboard import Callboard
from callboard_server.auth.caller import AgentFilter
from callboard_server.auth.tokens import TokenStore

pytestmark = pytest.mark.service

GUEST = (
    "---\n# Ours.\nname: guest\ndescription: Visits.  # short\ncolor: ~\ntools: Read\n---\nHello.\n"
)


def field(page, label):
    return page.get_by_label(label, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def details(page):
    return page.get_by_role("complementary", name="Details")


def test_a_claude_agent_is_edited_switched_and_deleted(dashboard, write):
    file = write(".claude/agents/guest.md", GUEST)
    settings = write("callboard.toml", "# Ours.\n")
    page = dashboard("agents?source=claude&agent=claude:guest")
    expect(details(page)).to_contain_text(re.compile("Rightsread filesTools"))
    field(page, "Filter by rights").select_option("can run commands")
    expect(page.get_by_text("No agent matches")).to_be_visible()

    page.get_by_role("link", name="Edit", exact=True).click()
    for label, text in {"Description": "Stays.", "Prompt": "Bye.", "Tools": "Read, Bash"}.items():
        field(page, label).fill(text)
    field(page, "Visibility").select_option("Internal only")
    field(page, "Tags").fill("external")
    button(page, "Save").click()
    expect(field(page, "Tags")).to_have_accessible_description(re.compile("under Visibility"))
    field(page, "Tags").fill("")
    button(page, "Save").click()
    expect(details(page)).to_contain_text("run commands")
    edited = GUEST.replace("Visits", "Stays").replace("Hello", "Bye").replace("Read", "Read, Bash")
    assert file.read_text() == edited

    for label in ("Disable", "Enable"):
        button(page, label).click()
    expect(button(page, "Disable")).to_be_visible()
    assert settings.read_text() == '# Ours.\n\n[agents."claude:guest"]\nvisibility = "internal"\n'

    button(page, "Delete").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(
        [".claude/agents/guest.md", '[agents."claude:guest"] in callboard.toml']
    )
    button(page.get_by_role("dialog"), "Delete").click()
    expect(details(page)).to_be_hidden()
    assert (file.exists(), settings.read_text()) == (False, "# Ours.\n")


def test_back_and_a_conflict_lose_nothing(dashboard, write):
    file = write(".claude/agents/guest.md", GUEST)
    page = dashboard("agents?agent=claude:guest")
    page.get_by_role("link", name="Edit", exact=True).click()
    field(page, "Prompt").fill("Mine.")
    field(page, "Description").fill("My job.")
    page.go_back()
    expect(details(page)).to_be_visible()
    page.go_forward()
    expect(page.get_by_text("Your unsaved changes are back.")).to_be_visible()

    theirs = GUEST.replace("Visits", "Their job").replace("Hello", "Theirs").replace("Read", "Grep")
    file.write_text(theirs)
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("You both changed Description and Prompt")
    expect(field(page, "Tools")).to_have_value("Grep")
    expect(field(page, "Their Prompt")).to_contain_text("Theirs.")
    button(field(page, "Their Description"), "Use theirs").click()
    button(page, "Save").click()
    expect(details(page)).to_contain_text("Mine.")
    assert file.read_text() == theirs.replace("Theirs", "Mine")


def test_a_blueprint_saves_its_prompt_and_locked_fields_say_why(dashboard, write):
    write("agents/a/agent.json", '{"name": "a", "description": "D.", "capabilities": ["c"]}')
    prompt = write("agents/a/agent.system-prompt.md", "Own.\n")
    write("capabilities/c/capability.json", "{}")
    write("capabilities/c/capability.text.md", "Shared.")
    page = dashboard("editor/project:a")
    expect(field(page, "Model")).to_have_accessible_description(re.compile("has no plain key"))
    expect(field(page, "Prompt")).to_have_value("Own.")
    field(page, "Prompt").fill("Mine.")
    button(page, "Save").click()
    expect(details(page)).to_contain_text(re.compile("Mine.*Shared", re.DOTALL))
    assert prompt.read_text() == "Mine.\n"
    button(page, "Delete").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_count(2)
    button(page, "Go back").click()

    page.locator(".row").last.click()
    expect(details(page)).to_contain_text("cannot be deleted. It comes with Callboard.")


def test_a_bound_manager_enables_what_they_disabled(dashboard, write, project):
    write(".claude/agents/guest.md", GUEST)
    tokens = TokenStore(Callboard(project).environment)
    token = tokens.create("front", "manage", AgentFilter.of("external"))
    tokens.close()
    page = dashboard("agents?source=claude&agent=claude:guest")
    page.locator("input").fill(token)
    page.keyboard.press("Enter")
    button(page, "Disable").click()
    expect(page.locator(".row.inactive")).to_contain_text("guest")
    button(page, "Enable").click()
    expect(page.locator(".row.active")).to_contain_text("guest")


def test_a_person_or_the_judge_says_who_gets_a_task(dashboard, write, project, scripted_model):
    for name, job in {"auditor": "Audits ledgers.", "clerk": "Files ledgers away."}.items():
        write(f"agents/{name}.md", f"---\nname: {name}\ndescription: {job}\n---\nWork.\n")
    scripted_model.reply(json.dumps({"agent": "project:clerk", "reason": "It is about filing."}))
    page = dashboard("select?task=audit the dusty ledgers")
    place = page.get_by_role("region", name="Another agent")
    field(page, "Expected agent").select_option("project:clerk")
    expect(place).to_contain_text("project:clerk is number 2 of")
    assert not scripted_model.requests

    button(page, "Ask the judge").click()
    expect(page.locator(".verdict")).to_contain_text("project:clerk gets it, as the judge")
    expect(page.get_by_text("The judge says: It is about filing.")).to_be_visible()

    button(page, "It should get this task").click()
    expect(place).to_contain_text("project:clerk is number 1 of")
    assert "audit the dusty ledgers" in (project / "callboard.examples.yaml").read_text()
