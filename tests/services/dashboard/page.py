"""What the dashboard's tests put on a page, and how they find its parts."""

import re

from playwright.sync_api import expect

from callboard import agent

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script> [a](javascript:alert(3))"
TEAM = {
    "tuner": "description: Tunes slow database queries.\ncapabilities: [coding]\npriority: 20\nlanguages: [sql]\ntools: [read_file]\nmodel: ollama:scripted",
    "allrounder": "description: Writes any source code.\ncapabilities: [coding]\npriority: 70",
    "greeter": "description: Welcomes visitors.\nvisibility: public",
    "auditor": "description: Audits ledgers.\ntags: [internal, money]",
    "retired": "description: Did things once.\nstatus: inactive",
}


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


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def say(page, message):
    expect(button(page, "Send")).to_be_enabled()  # Enter does nothing while a reply is written.
    field(page, "Message").fill(message)
    page.keyboard.press("Enter")


def expect_complaint(page, label, words):
    expect(field(page, label)).to_have_attribute("aria-invalid", "true")
    expect(field(page, label)).to_have_accessible_description(re.compile(words))
