"""Finding, reading and editing agents, and "Who gets this task?"."""

import json
import re

import pytest
from playwright.sync_api import expect

from services.dashboard.page import (
    TEAM,
    button,
    card,
    details,
    expect_complaint,
    field,
    link,
    names,
)

pytestmark = pytest.mark.service


GUEST = (
    "---\n# Ours.\nname: guest\ndescription: Visits.  # short\ncolor: ~\ntools: Read\n---\nHello.\n"
)


def test_agents_are_searched_filtered_and_grouped_and_the_keyboard_is_enough(dashboard):
    page = dashboard("agents?source=project")
    expect(field(page, "Search")).to_be_focused()
    expect(names(page)).to_have_count(len(TEAM))
    for key in [*["Tab"] * 8, "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(details(page)).to_contain_text("Audits ledgers.")
    expect(details(page)).to_be_focused()
    page.keyboard.press("Escape")
    expect(details(page)).to_be_hidden()
    expect(page.locator(".row", has_text="auditor")).to_be_focused()

    expect(names(page)).to_have_text(sorted(TEAM))
    expect(page.locator(".row", has_text="auditor").locator(".badges > *")).to_have_text(
        ["internal", "active", "project"]
    )
    field(page, "Search").fill("SLOW database")
    expect(names(page)).to_have_text(["tuner"])
    field(page, "Search").fill("")
    field(page, "Filter by status").select_option("inactive")
    expect(names(page)).to_have_text(["retired"])
    field(page, "Filter by audience").select_option("external")
    expect(page.get_by_text("No agent matches")).to_be_visible()

    link(page, "Clear the search and the filters").click()
    expect(field(page, "Filter by status")).to_have_value("")
    field(page, "Filter by source").select_option("project")
    field(page, "View").select_option("By capability")
    page.reload()
    expect(page.locator(".group-title")).to_have_text(["coding 2 agents", "No capability 3 agents"])
    expect(names(page)).to_have_text(["tuner", "allrounder", "auditor", "greeter", "retired"])


def test_details_show_what_an_agent_shadows_and_each_problem_leads_to_its_own(dashboard, write):
    for crew in ("a", "b"):
        keys = f"{{role: R, goal: G, backstory: Of crew {crew}.}}"
        write(f"agents/{crew}.yaml", f"scout: {keys}\nscribe: {keys}\n")
    write("agents/twin.md", "---\nname: tuner\ndescription: Comes second.\n---\nThe twin.\n")
    page = dashboard("agents?agent=project:tuner")
    for text in (
        "20 · Specialist",
        "ollama:scripted",
        "read_file",
        "You are tuner.",
        "agents/tuner.md",
    ):
        expect(details(page)).to_contain_text(text)
    link(details(page), "agents/twin.md").click()
    expect(details(page)).to_contain_text("The twin.")
    expect(details(page).get_by_role("region", name="Problems")).to_contain_text("duplicate-id")
    expect(page.locator(".row.shadowed", has_text="tuner")).to_contain_text("1 problem")
    page.get_by_role("contentinfo").get_by_role("link", name="problem").click()
    expect(link(page, "Open tuner")).to_be_visible()

    link(page.locator(".notice", has_text="The id project:scribe"), "Open scribe").click()
    expect(details(page)).to_contain_text("Of crew b.")
    problems = details(page).get_by_role("region", name="Problems")
    expect(problems).to_contain_text("The id project:scribe")
    expect(problems).not_to_contain_text("The id project:scout")


def test_two_thousand_agents_are_drawn_in_batches_and_follow_their_files(dashboard, write):
    for number in range(2000):
        write(
            f"agents/many/{number}.md",
            f"---\nname: n{number:04}\ndescription: Job {number}.\n---\nWork.\n",
        )
    page = dashboard("agents?source=project")
    expect(page.get_by_text("2,005 of")).to_be_visible()
    expect(names(page)).to_have_count(60)
    card(page, "Agents").evaluate("list => list.scrollTo(0, 1e6)")
    expect(names(page)).to_have_count(120)
    field(page, "Search").fill("n1999")
    names(page).click()
    write("agents/many/1999.md", "---\nname: n1999\ndescription: Another job.\n---\nRest.\n")
    expect(page.locator(".row")).to_contain_text("Another job.")
    expect(details(page)).to_contain_text("Rest.")


def test_an_agent_is_created_edited_disabled_enabled_and_deleted(dashboard, project, write):
    write(".mcp.json", '{"mcpServers": {"wiki": {"command": "wiki-server"}}}')
    page, file = dashboard("agents"), project / "agents/scribe.md"
    link(page, "New agent").click()
    field(page, "Name").fill("tuner")
    button(page, "Create").click()
    expect_complaint(page, "Description", "required")
    expect(field(page, "Description")).to_be_focused()
    field(page, "Description").fill("Again.")
    field(page, "Skills").fill("no spaces here")
    button(page, "Create").click()
    expect_complaint(page, "Skills", "should match")
    field(page, "Skills").fill("")
    button(page, "Create").click()
    expect_complaint(page, "Name", "exists. Use another name")

    typed = {
        "Name": "scribe",
        "Description": "Takes minutes.",
        "Prompt": "Be brief.",
        "Tags": "office",
        "Capabilities": "documentation",
        "MCP servers": "jira",
        "Skills": "shorthand",
    }
    for label, text in typed.items():
        field(page, label).fill(text)
    expect(field(page, "Visibility")).to_have_accessible_description(
        re.compile("only by workflows")
    )
    field(page, "Visibility").select_option("Internal only")
    field(page, "Add a template").select_option("wiki")
    expect(field(page, "MCP servers")).to_have_value("jira, wiki")
    button(page, "Create").click()
    for text in (*typed.values(), "internal", "wiki"):
        expect(details(page)).to_contain_text(text)
        assert text in file.read_text()

    link(page, "Edit").click()
    field(page, "Tags").fill("desk")
    page.keyboard.press("Control+Enter")
    expect(details(page)).to_contain_text("desk")
    expect(details(page)).to_contain_text("internal")
    button(page, "Disable").click()
    expect(details(page)).to_contain_text("inactive")
    button(page, "Enable").click()
    expect(button(page, "Disable")).to_be_focused()
    assert "inactive" not in file.read_text()

    button(page, "Delete").click()
    button(page, "Go back").click()
    assert file.exists()
    button(details(page), "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(names(page).filter(has_text="scribe")).to_have_count(0)
    assert not file.exists()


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
    page.once("dialog", lambda question: question.dismiss())
    link(page, "Runs").click()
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
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(field(page, "Prompt")).to_have_value("Mine.")

    page.goto(f"{dashboard.url}#/agents?agent=team:coding-agent")
    expect(details(page)).to_contain_text("cannot be deleted. It comes with Callboard.")


def test_a_person_or_the_judge_says_who_gets_a_task(dashboard, write, project, scripted_model):
    write("agents/clerk.md", "---\nname: clerk\ndescription: Files ledgers away.\n---\nWork.\n")
    scripted_model.reply(json.dumps({"agent": "project:clerk", "reason": "It is about filing."}))
    page = dashboard("select")
    field(page, "Task").fill("audit")
    field(page, "Context").select_option("external")
    expect(page.locator(".verdict")).to_contain_text("the fallback answers")
    page.get_by_text("ruled out").last.click()
    expect(page.locator(".rejected")).to_contain_text("project:auditor")

    field(page, "Context").select_option(index=0)
    field(page, "Task").fill("audit the dusty ledgers")
    first = page.get_by_role("list", name="Ranking").get_by_role("listitem").first
    expect(first).to_contain_text(re.compile("auditor.*chosen.*matches.*'ledgers'"))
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
