"""Starting workflows from their forms, and following their graphs."""

import asyncio
import json
import re

import pytest
from playwright.sync_api import expect

from callboard import Context, agent
from services.dashboard.page import (
    button,
    card,
    details,
    echo,
    expect_complaint,
    field,
    link,
    node,
)

pytestmark = pytest.mark.service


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
    expect(card(page.locator(".page"), "Output")).to_be_visible()  # Its arrival resizes the graph.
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
    page = dashboard("workflows/team:fix-issue", double, boss)
    graph = page.get_by_role("group", name="Graph")
    expect(graph.get_by_text("select digestion")).to_be_visible()
    expect(graph.get_by_text("select", exact=True)).to_have_count(0)
    page.goto(f"{dashboard.url}#/workflows/sums")
    expect(page.get_by_role("heading", level=1)).to_contain_text("sums")
    button(page, "Start").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sums succeeded")
    expect(card(page, "Output")).to_be_visible()
    node(page, "ask>0").click()
    expect(details(page)).to_contain_text(re.compile("too busy.*21.*42", re.DOTALL))
    expect(node(page, "risk@1")).to_contain_text("failed")
    expect(node(page, "all[39]/one")).to_contain_text("failed")
    button(page, "Show 15 more").click()
    node(page, "all[38]/one").click()
    expect(details(page)).to_contain_text("76")
    expect(node(page, "all[38]/one")).to_be_in_viewport()


def test_a_click_on_a_step_counts_although_the_run_goes_on_under_it(dashboard, slow, gate):
    page = dashboard("runs", slow)
    page.request.post(f"{dashboard.url}api/runs", data={"agent": "slow", "run_id": "r"})
    page.goto(f"{dashboard.url}#/runs/r")
    node(page, "slow").hover()
    page.mouse.down()
    gate.set()
    expect(page.get_by_role("heading", level=1)).to_have_text("slow succeeded")
    page.mouse.up()
    expect(details(page)).to_contain_text("Finished.")
    expect(node(page, "slow")).to_contain_text("succeeded")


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
    again = link(page, "Edit and start again")
    for there, back in ((again.click, page.go_back), (page.go_back, page.go_forward)):
        there()
        for label, value in filled.items():
            expect(field(page, label)).to_have_value(value)
        back()
        expect(card(page, "Output")).to_be_visible()
