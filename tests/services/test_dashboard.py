"""Each flow of the dashboard, in Chromium, against a real server."""

import asyncio
import json
import re
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect

from callboard import Context, agent
from callboard.testing import HttpError, ToolCall

pytestmark = pytest.mark.service

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script> [a](javascript:alert(3))"
TEAM = {
    "tuner": "description: Tunes slow database queries.\ncapabilities: [coding]\npriority: 20\nlanguages: [sql]\ntools: [read_file]\nmodel: ollama:scripted",
    "allrounder": "description: Writes any source code.\ncapabilities: [coding]\npriority: 70",
    "greeter": "description: Welcomes visitors.\nvisibility: public",
    "auditor": "description: Audits ledgers.\ntags: [internal, money]",
    "retired": "description: Did things once.\nstatus: inactive",
}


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


@pytest.fixture
def slow(gate):
    @agent
    async def slow(context: Context) -> str:
        """Write a word again and again, until the gate opens."""
        while not gate.is_set():
            context.emit("handoff:text", text="thinking ")
            await asyncio.sleep(0.05)
        return "Finished."

    return slow


def callboard(*arguments):
    """Run a command in a process of its own, as Playwright's event loop is running in this one."""
    command = [sys.executable, "-m", "callboard", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def names(page):
    return page.locator(".row b")


def details(page):
    return page.get_by_role("complementary", name="Details")


def field(page, label):
    return page.get_by_label(label, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def node(page, key):
    return page.get_by_role("group", name="Graph").locator(f'[data-key="{key}"]')


def say(page, message):
    field(page, "Message").fill(message)
    page.keyboard.press("Enter")


def expect_complaint(page, label, words):
    expect(field(page, label)).to_have_attribute("aria-invalid", "true")
    expect(field(page, label)).to_have_accessible_description(re.compile(words))


def test_agents_are_searched_filtered_and_grouped(dashboard):
    page = dashboard("agents?source=project")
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


def test_details_show_an_agent_what_it_shadows_and_its_problems(dashboard, write):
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
    expect(page.locator(".row.shadowed")).to_contain_text("1 problem")
    page.get_by_role("contentinfo").get_by_role("link", name="problem").click()
    expect(link(page, "Open tuner")).to_be_visible()


def test_each_problem_of_a_file_with_several_agents_leads_to_its_own(dashboard, write):
    for crew in ("a", "b"):
        keys = f"{{role: R, goal: G, backstory: Of crew {crew}.}}"
        write(f"agents/{crew}.yaml", f"scout: {keys}\nscribe: {keys}\n")
    page = dashboard("problems")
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
    names(page).last.evaluate("name => name.closest('.scroller').scrollTo(0, 1e6)")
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


def test_errors_appear_beside_their_fields(dashboard):
    page = dashboard("editor")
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


def test_an_edit_loses_neither_what_was_typed_nor_a_change_on_disk(dashboard, write):
    page = dashboard("editor/project:greeter")
    field(page, "Prompt").fill("Mine.")
    page.once("dialog", lambda question: question.dismiss())
    link(page, "Runs").click()
    file = write("agents/greeter.md", "---\nname: greeter\ndescription: Theirs.\n---\nTheirs.\n")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was read")
    expect(field(page, "Prompt")).to_have_value("Mine.")
    assert "Mine." not in file.read_text()


def test_a_sentence_gets_a_ranking_with_reasons(dashboard):
    page = dashboard("select")
    field(page, "Task").fill("audit the ledgers")
    first = page.get_by_role("list", name="Ranking").get_by_role("listitem").first
    expect(first).to_contain_text(re.compile("auditor.*chosen.*matches.*'ledgers'"))
    field(page, "Context").select_option("external")
    expect(page.locator(".verdict")).to_contain_text("the fallback answers")
    page.get_by_text("ruled out").click()
    expect(page.locator(".rejected")).to_contain_text("project:auditor")


def test_chat_chooses_or_obeys_and_keeps_the_conversation(dashboard, scripted_model):
    reply = "Add **an index**:\n\n```sql\nCREATE INDEX i;\n```"
    scripted_model.reply(reply, "Welcome.")
    page = dashboard("chat")
    offered = field(page, "Agent").locator("option").filter(has_text="(project)")
    expect(offered).to_have_text(["allrounder (project)", "greeter (project)", "tuner (project)"])
    say(page, "Tune my slow database queries")
    expect(
        page.get_by_role("article", name="Reply of project:tuner").locator("strong")
    ).to_have_text("an index")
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
    button(page, "Delete this conversation").click()
    button(page, "Delete").click()
    expect(page.get_by_text("No conversations yet.")).to_be_visible()


def test_a_step_that_selects_says_so_once(dashboard):
    graph = dashboard("workflows/team:fix-issue").get_by_role("group", name="Graph")
    expect(graph.get_by_text("select digestion")).to_be_visible()
    expect(graph.get_by_text("select", exact=True)).to_have_count(0)


def test_a_workflow_starts_from_its_form_and_its_graph_grows(
    dashboard, write, slow, gate, scripted_model
):
    write(
        "workflows/tour.yaml",
        """
        input_schema:
          type: object
          required: [city]
          properties:
            city: {type: string, description: Where to go.}
            days: {type: integer, minimum: 1}
            pace: {enum: [easy, brisk]}
            guided: {type: boolean}
            stops: {type: array, items: {type: string}}
            budget: {type: object}
        steps:
          - {id: both, parallel: [{id: think, agent: slow, input: {}}, {id: greet, agent: greeter, input: $input.city}]}
          - {id: each, for_each: $input.stops, steps: [{id: visit, agent: slow, input: {}}]}
        """,
    )
    scripted_model.reply("Welcome to Oslo.")
    page = dashboard("workflows", slow)
    page.get_by_role("link", name="tour").click()
    expect(page.get_by_role("group", name="Graph")).to_contain_text("visit")
    field(page, "days").fill("0")
    field(page, "budget").fill("{")
    button(page, "Start").click()
    for label, words in (("city", "required.*Where to go"), ("days", "1"), ("budget", "not JSON")):
        expect_complaint(page, label, words)
    for label, text in {
        "city": "Oslo",
        "days": "2",
        "budget": '{"most": 5}',
        "stops": "fort\npark",
    }.items():
        field(page, label).fill(text)
    field(page, "pace").select_option(label="brisk")
    field(page, "guided").select_option("false")
    button(page, "Start").click()
    sent = json.loads(details(page).get_by_role("region", name="Input").locator("pre").inner_text())
    assert sent == {
        "city": "Oslo",
        "days": 2,
        "pace": "brisk",
        "guided": False,
        "stops": ["fort", "park"],
        "budget": {"most": 5},
    }

    node(page, "both/think").click()
    expect(details(page)).to_contain_text(re.compile("running.*thinking"))
    expect(node(page, "each")).to_have_count(0)
    gate.set()
    expect(node(page, "each[1]/visit")).to_contain_text("succeeded")
    expect(node(page, "both/think")).to_be_focused()
    node(page, "both/greet").click()
    expect(details(page)).to_contain_text(
        re.compile(
            r"Tokens\d+ in, 3 outModelsollama:.*Cost\$0\.00.*Input.*Oslo.*Output.*Welcome to Oslo"
        )
    )


def test_handoffs_fallbacks_and_long_loops_are_drawn(dashboard, write):
    @agent
    def double(number: int) -> int:
        """Double a number, unless it is unlucky."""
        if number == 39:
            raise ValueError("Unlucky.")
        return number * 2

    @agent
    async def boss(number: int, context: Context) -> int:
        """Have somebody else do it."""
        return await context.handoff("double", input={"number": number + 1}, reason="too busy")

    write(
        "workflows/sums.yaml",
        f"""
        steps:
          - {{id: ask, agent: boss, input: 20}}
          - {{id: risk, agent: double, input: 39, error_handling: {{policy: fallback, fallback_agent: boss}}}}
          - {{id: all, for_each: {[*range(40)]}, steps: [{{id: one, agent: double, input: $item, error_handling: {{policy: continue}}}}]}}
        """,
    )
    page = dashboard("workflows/sums", double, boss)
    button(page, "Start").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sums succeeded")
    node(page, "ask>0").click()
    expect(details(page)).to_contain_text(re.compile("too busy.*21.*42", re.DOTALL))
    expect(node(page, "risk@1")).to_contain_text("failed")
    expect(node(page, "all[39]/one")).to_contain_text("failed")
    button(page, "Show 15 more").click()
    expect(node(page, "all[38]/one")).to_be_visible()


def test_a_run_is_approved_fails_and_is_resumed(dashboard, scripted_model):
    scripted_model.reply(HttpError(400, "Not today."), "Shipped.")
    page = dashboard("workflows/ship")
    button(page, "Start").click()
    expect(page.get_by_role("region", name="Approval of sign")).to_contain_text("Ship it?")
    field(page, "Comment").fill("Looks right.")
    button(page, "Approve").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ship failed")
    button(page, "Resume").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ship succeeded")
    expect(details(page)).to_contain_text(re.compile("approve sign.*Looks right"))
    expect(page.get_by_role("region", name="Output")).to_contain_text("Shipped.")
    node(page, "tell").click()
    expect(details(page).get_by_role("listitem")).to_contain_text(["Not today.", "succeeded"])


@pytest.mark.parametrize("clicks", [["Reject"], ["Cancel", "Cancel the run"]])
def test_a_run_is_rejected_or_cancelled(dashboard, clicks):
    page = dashboard("workflows/ship")
    button(page, "Start").click()
    for name in clicks:
        button(page, name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ship cancelled")
    link(page, "Runs").click()
    expect(page.get_by_role("row").last).to_contain_text("shipcancelled")
    field(page, "Filter by status").select_option("waiting")
    expect(page.get_by_text("No run matches")).to_be_visible()


def test_a_tool_call_is_approved_by_its_diff_and_joins_the_transcript(
    dashboard, scripted_model, write, project
):
    write("notes.txt", b"one\ntwo\n")
    scripted_model.reply(
        ToolCall("delegate", {"agent": "auditor", "task": "Greet"}),
        "Hello.",
        ToolCall("write_file", {"path": "notes.txt", "content": f"one\n{HOSTILE}\n"}),
        "Done.",
    )
    callboard("run", "Tidy", "--agent", "allrounder", "--ask", "write", "--run-id", "r")
    page = dashboard("runs/r")
    expect(page.locator(".diff .added").last).to_have_text(f"+{HOSTILE}")
    node(page, "allrounder").click()
    calls = page.get_by_role("region", name="Transcript")
    expect(calls.locator("ol ol ol summary")).to_contain_text("Reply: Hello.")
    calls.locator("summary", has_text="tool write_file").click()
    button(page, "Approve").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("allrounder succeeded")
    expect(calls.locator("[open] pre")).to_contain_text([HOSTILE, "Wrote notes.txt."])
    assert HOSTILE in (project / "notes.txt").read_text()


def test_a_late_answer_is_refused_data_is_sent_and_a_step_is_rerun(dashboard, write):
    write(
        "workflows/pay.yaml",
        "steps: [{id: sign, approval: Go}, {id: pay, wait_for: payment, schema: {type: object}, timeout: 2d}]",
    )
    callboard("workflow", "run", "pay", "--run-id", "r", "--input", "order=7")
    page = dashboard("runs/r")
    expect(page.get_by_role("region", name="Approval of sign")).to_contain_text("order7")

    def approve_first(route):
        callboard("runs", "approve", "r", "--by", "ann")
        route.continue_()

    page.route("**/reject", approve_first)
    button(page, "Reject").click()
    expect(page.get_by_role("alert")).to_contain_text("ann approved 'sign' first")
    expect(details(page)).to_contain_text("refused")
    field(page, "Data").fill("[]")
    button(page, "Send").click()
    expect(page.get_by_role("region", name="Data for payment")).to_contain_text("does not fit")
    field(page, "Data").fill('{"id": 9007199254740993}')
    button(page, "Send").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("pay succeeded")
    assert "id  9007199254740993" in callboard("runs", "show", "r")

    node(page, "pay").click()
    button(page, "Rerun from this step").click()
    button(page, "Rerun").click()
    expect(page.get_by_text("a rerun of r")).to_be_visible()
    expect(node(page, "sign")).to_contain_text("reused")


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
    node(page, "a").click()
    expect_only_text(details(page))
    page.goto(f"{dashboard.url}#/chat?agent=project:evil")
    say(page, HOSTILE)
    expect_only_text(page.get_by_role("article", name="Reply of project:evil"))


def test_a_runs_metadata_is_shown_as_text(dashboard, scripted_model):
    scripted_model.always("Welcome.")
    page = dashboard("agents")
    body = {"agent": "greeter", "task": "Hi", "run_id": "r", "metadata": {"tenant": "<img src=x>"}}
    assert page.request.post(f"{dashboard.url.rstrip('/')}/api/runs?wait=60", data=body).ok

    page.goto(f"{dashboard.url}#/runs/r")

    expect(page.get_by_role("region", name="Metadata")).to_contain_text('"tenant": "<img src=x>"')
    expect(page.locator("main img")).to_have_count(0)


def test_a_token_is_asked_for_and_its_role_is_followed(dashboard, cli):
    reader, runner = (
        cli("tokens", "create", role, "--role", role).out.strip() for role in ("read", "run")
    )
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
    page.evaluate("location.hash = '#/runs'")  # Not a click, as the frame may be gone already.
    expect_complaint(page, "Token", "no longer valid")


def test_the_status_line_and_the_pages_tell_of_trouble(dashboard, write):
    page = dashboard("runs/nothing")
    expect(page.get_by_role("alert")).to_contain_text("There is no run 'nothing'.")
    status = page.get_by_role("contentinfo")
    expect(status).to_contain_text(
        re.compile(r"Connected.*Model ollama:.*\d+ active agents.*\d+ problem")
    )
    dashboard.stop()
    expect(status).to_contain_text("Disconnected")
    link(page, "Workflows").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")


def test_the_keyboard_is_enough(dashboard):
    page = dashboard("agents?source=project")
    expect(field(page, "Search")).to_be_focused()
    expect(names(page)).to_have_count(len(TEAM))
    for key in [*["Tab"] * 7, "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(details(page)).to_contain_text("Audits ledgers.")
    expect(details(page)).to_be_focused()
    page.keyboard.press("Escape")
    expect(details(page)).to_be_hidden()
    expect(page.locator(".row", has_text="auditor")).to_be_focused()


def test_the_theme_follows_the_system_until_one_is_chosen(dashboard):
    page, light, dark = dashboard("runs"), "rgb(247, 247, 249)", "rgb(18, 19, 24)"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Theme: system").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)
