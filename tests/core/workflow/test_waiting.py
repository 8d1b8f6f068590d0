"""A run waits for data or for an approval, holding no process."""

import asyncio
from contextlib import suppress

import pytest
from pydantic import BaseModel, field_validator

from callboard import (
    ConflictError,
    Context,
    TimedOutError,
    ToolDefinition,
    ValidationError,
    Waiting,
    agent,
    hookimpl,
    tool,
)

contract = pytest.mark.contract
PAYMENT = "{id: payment, wait_for: payment, schema: {type: object, required: [amount]}, message: Waiting for the bank}"
GATE = "{id: gate, approval: Ship it?}"


class Payment(BaseModel):
    amount: int

    @field_validator("amount")
    @classmethod
    def even(cls, amount):
        if amount % 2:
            raise ValueError("must be even")
        return amount


@contract
async def test_a_step_waits_for_data_that_fits(board, play):
    run = await play(f"steps: [{PAYMENT}]", {"order": 7})
    (waiting,) = run.to_json()["waiting"]

    with pytest.raises(ValidationError, match="'amount' is missing"):
        await board.runs.send(run.id, "payment", {"sum": 5})
    with pytest.raises(ValidationError, match="waits for data"):
        await board.runs.approve(run.id)
    assert (waiting["kind"], waiting["message"], waiting["input"]) == (
        "event",
        "Waiting for the bank",
        {"order": 7},
    )
    assert waiting["schema"]["required"] == ["amount"]
    assert (await board.runs.send(run.id, "payment", {"amount": 5})).output == {"amount": 5}
    with pytest.raises(ConflictError, match="takes no more data"):
        await board.runs.send(run.id, "payment", {"amount": 5})


@contract
async def test_early_data_is_checked_and_kept_and_each_wait_takes_its_own(board, play):
    run = await play(f"steps: [{GATE}, {{id: each, for_each: [1, 2], steps: [{PAYMENT}]}}]")

    with pytest.raises(ValidationError, match="does not fit"):
        await board.runs.send(run.id, "payment", [])
    for amount in (1, 2):
        assert (await board.runs.send(run.id, "payment", {"amount": amount})).status == "waiting"
    assert (await board.runs.approve(run.id)).output == [{"amount": 1}, {"amount": 2}]


@contract
async def test_an_agent_gets_an_instance_and_waits_on_if_its_validator_objects(board):
    @agent
    async def work(context: Context) -> int:
        return (await context.wait_for("payment", schema=Payment, timeout="2d")).amount

    board.register(work)
    run = await board.runs.run_agent("work")

    with pytest.raises(ValidationError, match="not of type 'integer'"):
        await board.runs.send(run.id, "payment", {"amount": "x"})
    assert (await board.runs.send(run.id, "payment", {"amount": 1})).status == "waiting"
    assert (await board.runs.send(run.id, "payment", {"amount": 2})).output == 2


@contract("memory")
async def test_a_wait_leaves_no_cancellation_behind_for_the_steps_after_it(board, play):
    @agent
    async def patient(context: Context) -> str:
        return await context.wait_for("go")

    @agent
    async def counting() -> int:
        return asyncio.current_task().cancelling()

    board.register(patient)
    board.register(counting)
    # The data is there before the wait, so the same task goes on to the next step.
    run = await play(
        f"steps: [{GATE}, {{id: a, agent: patient, timeout: 60}}, {{id: b, agent: counting}}]"
    )
    await board.runs.send(run.id, "go", "now")

    run = await board.runs.approve(run.id)
    assert [step.output for step in run.steps[1:]] == ["now", 0]


@contract
async def test_concurrent_waits_show_together_and_calls_in_flight_finish(board):
    calls = []

    async def slow():
        await asyncio.sleep(0.3)
        calls.append("slow")

    @agent
    async def work(context: Context) -> list:
        return await asyncio.gather(
            context.wait_for("a"), context.wait_for("b"), context.once("slow", slow)
        )

    board.register(work)
    run = await board.runs.run_agent("work")

    assert ([each.name for each in run.waiting], calls) == (["a", "b"], ["slow"])
    assert [each.name for each in (await board.runs.send(run.id, "b", 2)).waiting] == ["a"]
    assert ((await board.runs.send(run.id, "a", 1)).output, calls) == ([1, 2, None], ["slow"])


@pytest.fixture
async def overdue(board, play):
    """A run whose agent waited for `late` until after the deadline."""

    @agent
    async def patient(context: Context) -> str:
        try:
            return await context.wait_for("late", timeout=0.5)
        except TimedOutError as error:
            return error.message

    board.register(patient)
    run = await play("steps: [{id: a, agent: patient}]")
    await asyncio.sleep(0.6)
    return run.id


@contract
async def test_a_deadline_fires_by_the_next_resume_and_late_data_is_refused(board, overdue):
    assert (await board.runs.resume(overdue)).output == "Nothing was sent as 'late' within 0.5 s."
    with pytest.raises(ConflictError):
        await board.runs.send(overdue, "late", "data")


@contract
async def test_late_data_never_ends_a_wait(board, overdue):
    # Temporal's timer may have ended the wait by now, and then the data is kept for a later one.
    refusal = suppress if board.engine == "temporal" else pytest.raises
    with refusal(ConflictError):
        await board.runs.send(overdue, "late", "data")

    assert (await board.runs.resume(overdue)).output == "Nothing was sent as 'late' within 0.5 s."


@contract("memory", "sqlite")
async def test_data_sent_after_a_timeout_is_kept_for_a_later_wait_unless_it_names_its_own(
    board, play
):
    first = "{id: first, wait_for: x, timeout: 0.5, error_handling: continue}"
    run = await play(f"steps: [{first}, {GATE}, {{id: second, wait_for: x}}]")
    await asyncio.sleep(0.6)
    await board.runs.resume(run.id)

    with pytest.raises(ConflictError):
        await board.runs.send(run.id, "x", "stale", step=Waiting("first", "", "event", name="x"))
    await board.runs.send(run.id, "x", "kept")

    assert (await board.runs.approve(run.id)).output == "kept"


@contract("memory", "sqlite")
async def test_a_wait_that_timed_out_waits_afresh_when_its_run_is_resumed(board, play):
    run = await play("steps: [{id: w, wait_for: x, timeout: 1}]")
    await asyncio.sleep(1)

    assert (await board.runs.resume(run.id)).error.code == "TIMEOUT"
    assert (await board.runs.resume(run.id)).status == "waiting"
    assert (await board.runs.send(run.id, "x", 1)).output == 1


@contract
async def test_a_waiting_item_keeps_its_slot(board, play, kit):
    body = f"[{{id: deploy, agent: echo}}, {GATE}, {{id: finish, agent: echo}}]"
    run = await play(
        f"steps: [{{id: each, for_each: [staging, prod], concurrency: 1, steps: {body}}}]"
    )

    assert ([each.input for each in run.waiting], kit.calls["echo"]) == (["staging"], 1)
    assert [each.input for each in (await board.runs.approve(run.id)).waiting] == ["prod"]
    assert (await board.runs.approve(run.id)).output == ["staging", "prod"]


@contract
async def test_a_waiting_branch_keeps_its_slot(play, kit):
    await play(
        f"steps: [{{id: p, concurrency: 1, parallel: [{GATE}, {{id: b, agent: echo, input: 1}}]}}]"
    )

    assert kit.calls["echo"] == 0


@contract
async def test_a_contrary_second_answer_is_refused_and_audited(board, play):
    run = await play(f"steps: [{GATE}, {PAYMENT}]")
    await board.runs.approve(run.id, by="first")

    with pytest.raises(ConflictError, match=f"first approved 'gate' first.*runs cancel {run.id}"):
        await board.runs.reject(run.id, step="gate", by="second")
    run = await board.runs.send(run.id, "payment", {"amount": 1}, by="bank")

    assert run.status == "succeeded"
    assert [(e["action"], e["by"], e.get("refused")) for e in run.audit] == [
        ("approve", "first", None),
        ("reject", "second", True),
        ("send", "bank", None),
    ]


class Desk:
    def __init__(self):
        self.done = []

    @tool(right="write")
    async def save(self, text: str, context: Context) -> str:
        context.path("a.txt", write=True)
        self.done.append(text)
        return "saved"

    @tool(approval=True, preview=lambda amount: f"refund {amount}")
    async def refund(self, amount: int) -> str:
        self.done.append(amount)
        return "refunded"

    @hookimpl
    def callboard_tools(self):
        return [self.save, self.refund]


@agent
async def clerk(calls: list, context: Context) -> list:
    tools = context.environment.collect("callboard_tools", ToolDefinition)
    return [
        await context.call_tool(tools[name].record.bind(context), given) for name, given in calls
    ]


async def test_each_tool_call_under_ask_waits_for_its_own_approval(make_board):
    desk = Desk()
    board = make_board(clerk, plugins={"desk": desk}, allow=["write"], approve=["write"])
    calls = [["save", {"text": "a"}], ["save", {"text": "a"}], ["refund", {"amount": 5}]]
    run, seen = await board.runs.run_agent("clerk", {"calls": calls}), []
    while run.waiting:
        (waiting,) = run.waiting
        seen.append((waiting.kind, waiting.input["arguments"], [*desk.done]))
        run = await board.runs.approve(run.id, step="clerk")

    assert seen == [
        ("tool", {"text": "a"}, []),
        ("tool", {"text": "a"}, ["a"]),
        ("tool", {"amount": 5}, ["a", "a"]),
    ]
    assert (run.output, run.audit[-1]["message"]) == (
        ["saved", "saved", "refunded"],
        "local:clerk wants to refund 5.",
    )


async def test_an_approval_does_not_cover_other_arguments(make_board):
    desk, amounts = Desk(), [5]

    @agent
    async def fickle(context: Context) -> list:
        return await clerk([["refund", {"amount": amounts[0]}]], context)

    board = make_board(fickle, plugins={"desk": desk})
    run = await board.runs.run_agent("fickle")
    amounts[0] = 5000
    run = await board.runs.approve(run.id)

    assert ([each.input["arguments"] for each in run.waiting], desk.done) == (
        [{"amount": 5000}],
        [],
    )
    assert ((await board.runs.reject(run.id)).status, desk.done) == ("cancelled", [])


async def test_consent_at_a_terminal_survives_a_resume(make_board):
    @agent
    async def work(context: Context) -> bool:
        await context.permit("net", "It wants to fetch.")
        await context.wait_for("go")
        return "net" in context.grant.rights

    run = await make_board(work, engine="sqlite", ask=lambda question: True).runs.run_agent("work")

    assert (await make_board(work, engine="sqlite").runs.send(run.id, "go")).output is True


def test_the_command_sends_data(cli, write):
    write("w.yaml", f"steps: [{PAYMENT}]")
    waiting = cli("workflow", "run", "w.yaml", "--run-id", "r")
    refused = cli("runs", "send", "r", "payment", "--data", "{amount: 5}")
    sent = cli("runs", "send", "r", "payment", "--data", '{"amount": 5}', "--format", "json")

    assert (waiting.status, refused.status, sent.status) == (3, 2, 0)
    assert "callboard runs send r payment --data JSON" in waiting.err
    assert ("--data is not JSON" in refused.err, sent.json["output"]) == (True, {"amount": 5})


@pytest.mark.parametrize("text", ["", " \n", "# later\n"])
@pytest.mark.parametrize("name", ["in.json", "in.yaml", "in.toml"])
def test_an_empty_input_file_is_refused(cli, write, name, text):
    write("w.yaml", f"steps: [{GATE}]")
    write(name, text.encode())

    assert cli("workflow", "run", "w.yaml", "--input-file", name).status == 2


@pytest.mark.parametrize("annotation", [dict, None])
async def test_output_keys_that_collide_as_json_are_refused(board, annotation):
    def clash():
        return {"inner": [{1: "a", "1": "b"}]}

    clash.__annotations__ = {"return": annotation} if annotation else {}

    with pytest.raises(ValidationError, match="two keys that are both '1'"):
        await board.handoff(agent(clash))


async def test_an_agent_that_does_not_ask_is_told_why_ask_is_not_enough(make_board):
    @agent
    def blunt(context: Context) -> str:
        return str(context.path("a.txt", write=True))

    run = await make_board(blunt, approve=["write"]).runs.run_agent("blunt")

    assert "use --allow write, not --ask" in str(run.error.to_error())
