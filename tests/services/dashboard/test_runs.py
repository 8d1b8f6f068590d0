"""Reading and finding runs, and what they cost."""

import re
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from callboard import Context, agent
from services.dashboard.page import (
    HOSTILE,
    button,
    card,
    details,
    echo,
    field,
    link,
    node,
    post,
    start,
)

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


def test_runs_are_found_back_keeps_the_place_and_a_phone_fits(dashboard, write):
    write("workflows/note.yaml", "steps: [{id: a, agent: echo, input: $input.text}]")
    page = dashboard("usage", echo)
    for number in range(14):
        post(dashboard, page, "runs", workflow="note", input={"text": f"Théière {number}"})
    post(dashboard, page, "runs", workflow="ship", task="Release the kettle", run_id="r")
    link(page, "Runs").click()
    rows, today = page.locator("tbody tr"), date.today()  # noqa: DTZ011 - the browser's own day
    expect(rows).to_have_count(15)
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
        for chosen, left in ((value, count), ("", 15)):
            choose(chosen)
            expect(rows).to_have_count(left)

    field(page, "Filter by status").select_option("failed")
    expect(page.get_by_text("No run matches")).to_be_visible()
    field(page, "Filter by status").select_option("")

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
