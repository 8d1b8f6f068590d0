"""Reading, finding and steering runs in Chromium, against a real server."""

import re
import socket
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from callboard import Context, agent
from services.test_dashboard import HOSTILE, button, details, field, link, node

pytestmark = pytest.mark.service

REPORT = f"""# Findings

| File | Count |
|---|--:|
| `a.py` | 3 |

3. third
   - inner **bold**

```python
print("<b>")
```

{HOSTILE} ![](x.png)

{"A line of filler.  " * 1200}

## The end
"""


@agent
def echo(text: str) -> str:
    """Return the text."""
    return text


def post(dashboard, page, path, **body):
    answer = page.request.post(f"{dashboard.url}api/{path}?wait=60", data=body)
    assert answer.ok, answer.text()
    return answer.json()


def start(dashboard, workflow, *agents, **body):
    page = dashboard("runs", echo, *agents)
    post(dashboard, page, "runs", workflow=workflow, run_id="r", **body)
    page.goto(f"{dashboard.url}#/runs/r")
    return page


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_document_and_a_steps_text_are_whole_pages(dashboard, write):
    steps = "steps: [{id: a, agent: echo, input: $input.text}]"
    write("workflows/report.yaml", steps)
    write("workflows/paper.yaml", f"{steps}\nresult: $input\noutput: {{approach: output}}")
    page = start(dashboard, "report", input={"text": REPORT})

    def expect_the_report(within):
        expect(within.get_by_role("heading", name="The end")).to_be_visible()
        expect(within.get_by_role("cell", name="3")).to_have_css("text-align", "right")
        expect(within.locator("ol[start='3'] ul strong")).to_have_text("bold")
        expect(within.locator("pre")).to_have_text('print("<b>")')
        expect(within).to_contain_text(f"{HOSTILE} ![](x.png)")
        expect(within.locator("img, script, a")).to_have_count(0)

    expect_the_report(card(page, "Output"))
    button(page, "Source").click()
    expect(card(page, "Output")).to_contain_text("## The end")
    node(page, "a").click()
    page.reload()
    button(card(details(page), "Output"), "Read as a page").click()
    expect_the_report(page.get_by_role("dialog"))

    post(dashboard, page, "runs", workflow="paper", run_id="p", input={"text": "__init__.py"})
    page.goto(f"{dashboard.url}#/runs/p")
    expect(card(page, "Output").get_by_role("listitem")).to_have_text("text: __init__.py")
    button(page, "JSON").click()
    expect(card(page, "Output")).to_contain_text('"text": "__init__.py"')


def test_cards_keep_their_order_their_place_and_what_is_typed(dashboard, write):
    write(
        "workflows/ship.yaml",
        """
        steps:
          - id: all
            for_each: [one, two, three]
            concurrency: 3
            steps: [{id: draft, agent: echo, input: $item}, {id: sign, approval: 'Ship it?'}]
        """,
    )
    page = start(dashboard, "ship")
    first, second, third = (card(page, f"Approval of all[{n}]/sign") for n in range(3))
    expect(page.locator(".wait .subject")).to_contain_text(["one", "two", "three"])
    field(third, "Comment").fill("Half a thou")
    place = second.evaluate("card => card.offsetTop")

    button(first, "Approve").dblclick(delay=150)

    expect(first).to_contain_text("Approved by")
    assert second.evaluate("card => card.offsetTop") == place
    expect(field(third, "Comment")).to_have_value("Half a thou")
    expect(card(page, "Decisions").get_by_role("listitem")).to_contain_text(["approve all[0]/sign"])

    def cancel_first(route):
        post(dashboard, page, "runs/r/cancel")
        route.continue_()

    page.route("**/reject", cancel_first)
    button(second, "Reject").click()
    expect(second.get_by_role("alert")).to_contain_text("Your answer changed nothing.")
    expect(third).to_have_count(0)
    expect(second).to_be_visible()


def test_a_double_click_does_not_approve_the_card_that_comes_next(dashboard, write):
    write("workflows/ship.yaml", "steps: [{id: a, approval: 'Go?'}, {id: b, approval: 'Go?'}]")
    page = start(dashboard, "ship")
    button(page, "Approve").click()
    expect(card(page, "Approval of b")).to_be_visible()
    button(page, "Approve").hover()
    expect(button(page, "Approve")).to_be_enabled()

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    button(page, "Reject").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ship cancelled")


def test_data_is_entered_in_a_form_and_goes_to_the_wait_of_that_card(dashboard, write):
    write(
        "workflows/pay.yaml",
        """
        steps:
          - id: all
            for_each: [a, b]
            concurrency: 2
            steps:
              - id: pay
                wait_for: payment
                schema: {type: object, required: [amount], properties: {amount: {type: integer}, by: {enum: [card, cash]}}}
        """,
    )
    page = start(dashboard, "pay")
    second = card(page, "Data for payment").last
    button(second, "Send").click()
    expect(second).to_contain_text("This is required.")
    field(second, "amount").fill("12")
    field(second, "by").select_option(label="cash")
    button(second, "Send").click()
    expect(node(page, "all[1]/pay")).to_contain_text("succeeded")
    expect(node(page, "all[0]/pay")).to_contain_text("waiting")
    node(page, "all[1]/pay").click()
    expect(card(details(page), "Output")).to_contain_text('"amount": 12, "by": "cash"')


def test_a_path_is_trimmed_and_a_run_starts_again_from_its_form(dashboard, write):
    write(
        "workflows/read.yaml",
        """
        input_schema: {type: object, properties: {path: {type: string}, code: {type: string}, deep: {type: boolean}}}
        steps: [{id: a, agent: echo, input: '<{{ input.path }}>'}]
        """,
    )
    page = dashboard("workflows/read", echo)
    field(page, "path").fill(" src \n")
    field(page, "code").fill("  if a:\n    b\n")
    field(page, "deep").select_option("false")
    field(page, "Task").fill("Look")
    button(page, "Start").click()
    expect(card(page, "Output")).to_contain_text("<src>")
    filled = {"path": "src", "code": "  if a:\n    b\n", "deep": "false", "Task": "Look"}
    for go in (link(page, "Edit and start again").click, lambda: page.evaluate("history.go(-2)")):
        go()
        for label, value in filled.items():
            expect(field(page, label)).to_have_value(value)


def test_runs_are_found_back_keeps_the_place_and_a_phone_fits(dashboard, write):
    write("workflows/note.yaml", "steps: [{id: a, agent: echo, input: $input.text}]")
    write("workflows/ship.yaml", "steps: [{id: a, approval: 'Go?'}]")
    page = dashboard("runs", echo)
    for number in range(14):
        post(dashboard, page, "runs", workflow="note", input={"text": f"Théière {number}"})
    post(dashboard, page, "runs", workflow="ship", task="Release the kettle", run_id="r")
    rows, today = page.locator("tbody tr"), date.today()  # noqa: DTZ011 - the browser's own day
    for label, value, count in [
        ("Search", "KETTLE release", 1),
        ("Filter by workflow", "ship", 1),
        ("Filter by agent", "local:echo", 14),
        ("Filter by status", "waiting", 1),
        ("From", str(today + timedelta(1)), 0),
        ("To", str(today - timedelta(2)), 0),
    ]:
        control = field(page, label)
        choose = control.select_option if label.startswith("Filter") else control.fill
        for chosen, left in (("", 15), (value, count), ("", 15)):
            choose(chosen)
            expect(rows).to_have_count(left)

    page.set_viewport_size({"width": 375, "height": 600})
    field(page, "Search").fill("THÉIÈRE")
    expect(rows).to_have_count(14)
    link(rows.last, "note").click()
    expect(card(page, "Output")).to_contain_text("Théière 0")
    page.go_back()
    expect(field(page, "Search")).to_have_value("THÉIÈRE")
    expect(rows.last).to_contain_text("text: Théière 0")
    expect(link(rows.last, "note")).to_be_in_viewport()
    expect(link(rows.last, "note")).to_be_focused()

    for address in ("runs/r", "usage", "workflows/note", "runs"):
        page.goto(f"{dashboard.url}#/{address}")
        expect(page).to_have_title(re.compile(address[:4], re.IGNORECASE))
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        for part in page.locator("body, .sidebar, main, .page").all():
            assert part.evaluate("part => part.scrollWidth <= part.clientWidth"), address
    for each in page.get_by_role("navigation").get_by_role("link").all():
        expect(each).to_be_in_viewport(ratio=1)


def test_cost_is_shown_for_a_run_a_step_and_the_project(dashboard, write, scripted_model):
    @agent
    async def writer(context: Context) -> str:
        """Ask the model."""
        return await context.ask("Write.")

    write("workflows/draft.yaml", "steps: [{id: a, agent: writer}]")
    scripted_model.always("Three short words.")
    page = start(dashboard, "draft", writer, metadata={"tenant": "acme"})
    spent = re.compile(r"Tokens\d+ in, \d+ out.*Cost\$0\.00")
    expect(details(page)).to_contain_text(spent)
    node(page, "a").click()
    expect(details(page)).to_contain_text(spent)

    link(page, "Usage").click()
    row = page.locator("tbody tr").first
    expect(row.get_by_role("cell")).to_have_text(
        ["local:writer", "1", re.compile("^[1-9]"), re.compile("^[1-9]"), "$0.00"]
    )
    field(page, "Group by").select_option("Metadata")
    field(page, "Key").fill("tenant")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("acme")
    field(page, "Group by").select_option("Agent")
    link(page, "local:writer").click()
    expect(link(page, "draft")).to_be_visible()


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
def test_the_status_line_tells_of_the_model_in_use(dashboard):
    page = dashboard("runs")
    # The first answer imports the provider's client, which takes long on a busy machine.
    models = page.request.get(f"{dashboard.url}api/health", timeout=0).json()["models"]
    assert (models["server"]["reachable"], models["server"]["error"]) == (False, None)
    status = page.get_by_role("contentinfo")
    expect(status).to_contain_text("Model openai:scripted")
    expect(status.locator(".red")).to_have_count(0)
