"""Approving, rejecting and sending data to a run that waits."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from callboard.testing import HttpError, ToolCall
from services.dashboard.page import HOSTILE, button, card, details, field, node, post, start

pytestmark = pytest.mark.service


@pytest.fixture
def callboard(cli):
    """Run a command in a thread, as Playwright's event loop is running in this one."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda *arguments: thread.submit(cli, *arguments).result().out


def test_a_run_is_approved_fails_and_is_resumed(dashboard, scripted_model):
    scripted_model.reply(HttpError(400, "Not today."), "Shipped.", "Shipped again.")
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

    button(page, "Rerun from this step").click()
    button(page, "Rerun").click()
    expect(page.get_by_text("a rerun of")).to_be_visible()
    expect(node(page, "sign")).to_contain_text("reused")


def test_a_tool_call_is_approved_by_its_diff_and_joins_the_transcript(
    dashboard, callboard, scripted_model, write, project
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


def test_a_double_click_spares_the_next_card_and_a_late_answer_is_refused(dashboard, write):
    write("workflows/ship.yaml", f"steps: {[{'id': id, 'approval': 'Go?'} for id in 'abc']}")
    page = start(dashboard, "ship", input={"order": 7})
    expect(card(page, "Approval of a")).to_contain_text("order7")
    button(page, "Approve").click()
    next_approve = button(card(page, "Approval of b"), "Approve")
    next_approve.hover()
    expect(next_approve).to_be_enabled()

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    def approve_first(route):
        post(dashboard, page, "runs/r/approve", step="b")
        route.continue_()

    page.route("**/reject", approve_first, times=1)
    button(card(page, "Approval of b"), "Reject").click()
    expect(page.get_by_role("alert")).to_contain_text("approved 'b' first")
    expect(details(page)).to_contain_text("refused")
    button(card(page, "Approval of c"), "Reject").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ship cancelled")


def test_data_is_entered_in_a_form_and_goes_to_the_wait_of_that_card(dashboard, callboard, write):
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
          - {id: book, wait_for: receipt, schema: {type: object}, timeout: 2d}
          - {id: sign, approval: 'Go?'}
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

    post(dashboard, page, "runs/r/send", name="payment", data={"amount": 1})
    receipt = card(page, "Data for receipt")
    field(receipt, "Data").fill("[]")
    button(receipt, "Send").click()
    expect(receipt).to_contain_text("does not fit")
    field(receipt, "Data").fill('{"id": 9007199254740993}')
    button(receipt, "Send").click()
    expect(card(page, "Approval of sign")).to_be_visible()
    assert "9007199254740993" in callboard("runs", "show", "r", "--format", "json")

    button(page, "Cancel").click()
    button(page, "Cancel the run").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("pay cancelled")
