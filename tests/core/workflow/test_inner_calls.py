"""Calls inside a step are recorded as they finish, and replayed when it runs again."""

import asyncio
import sqlite3
from collections import Counter

import pytest
from pydantic import BaseModel

from callboard import Context, Middleware, Tool, Workflow, agent, hookimpl
from callboard.middleware import ModelCall, ModelReply
from callboard.runtime.replay import Replayer

contract = pytest.mark.contract


class Receipt(BaseModel):
    number: int


class DeclinedError(Exception):
    def __init__(self, *, card):
        super().__init__(f"{card} was declined")


class World:
    """Counts what really happened."""

    def __init__(self):
        self.done = Counter()
        self.hang_at = None
        self.hanging = asyncio.Event()

    async def do(self, what):
        if what == self.hang_at:
            self.hanging.set()
            await asyncio.Event().wait()
        self.done[what] += 1
        return f"{what} {self.done[what]}"

    async def ask(self, context, prompt):
        async def send(call):
            return ModelReply(await self.do(prompt), usage={"output_tokens": 10})

        call = ModelCall("m:1", None, [{"role": "user", "content": prompt}], (), context)
        return (await context.call_model(call, send)).text

    async def use(self, context, what):
        tool = Tool("do", "", {}, lambda arguments: self.do(arguments["what"]))
        return await context.call_tool(tool, {"what": what})

    def charge(self) -> Receipt:
        self.done["charge"] += 1
        return Receipt(number=self.done["charge"])


@pytest.fixture
def world(board):
    world = World()

    @agent
    async def helper(what: str, context: Context) -> list[str]:
        return [await world.ask(context, f"{what} ask"), await world.use(context, f"{what} use")]

    board.register(helper)
    return world


@pytest.fixture
def crash(board, world):
    """Start an agent, and interrupt its run in the middle of one call."""

    async def crash(function, at):
        world.hang_at = at
        run = await board.runs.run_agent(agent(function), wait=False)
        await world.hanging.wait()
        await board.runs.close()
        world.hang_at = None
        return await board.runs.get(run.id)

    return crash


@contract("memory", "sqlite")
@pytest.mark.parametrize("at", ["use", "a ask", "a use", "last"])
async def test_after_a_crash_only_the_call_in_flight_is_made_again(board, world, crash, at):
    async def work(context: Context) -> list:
        first = [await world.ask(context, "ask"), await world.use(context, "use")]
        return [*first, *await context.handoff("helper", "a"), await world.ask(context, "last")]

    stopped = await crash(work, at)
    billed = 10 * sum("use" not in what for what in world.done)
    run = await board.runs.resume(stopped.id)

    assert stopped.usage == {"output_tokens": billed}
    assert run.output == ["ask 1", "use 1", "a ask 1", "a use 1", "last 1"]
    assert run.usage == {"output_tokens": 30}


@contract("memory", "sqlite")
async def test_concurrent_handoffs_keep_their_keys_and_results_in_any_order(board, world, crash):
    keys, order = {}, ["a", "b", "c"]

    @agent
    async def branch(what: str, context: Context) -> str:
        keys.setdefault(what, set()).add(context.idempotency_key)
        await asyncio.sleep(0.02 * (what == "b"))
        return await world.use(context, what)

    async def work(context: Context) -> list:
        return sorted(await asyncio.gather(*(context.handoff(branch, each) for each in order)))

    stopped = await crash(work, "b")
    order.reverse()

    assert (await board.runs.resume(stopped.id)).output == ["a 1", "b 1", "c 1"]
    assert [len(each) for each in keys.values()] == [1, 1, 1]


@contract("memory", "sqlite")
async def test_a_crash_renews_no_budget_and_a_running_step_shows_its_input(board, world, crash):
    async def work(context: Context, size: int = 3) -> int:
        await world.ask(context, "first")
        await world.use(context, "hang")
        return context.run_usage["output_tokens"]

    stopped = await crash(work, "hang")

    assert stopped.steps[0].to_json()["input"] == {}
    assert (await board.runs.resume(stopped.id)).output == 10


@contract
async def test_a_wait_replays_everything_before_it(board, world):
    @agent
    async def work(context: Context) -> list:
        receipt = await context.once("charge", world.charge)
        said = await world.ask(context, "ask"), await context.handoff("helper", "a")
        return [receipt.number, *said, await context.wait_for("go"), context.results["helper"]]

    board.register(work)
    waiting = await board.runs.run_agent("work")
    run = await board.runs.send(waiting.id, "go", 5)

    assert (waiting.status, waiting.usage) == ("waiting", {"output_tokens": 20})
    assert run.output == [1, "ask 1", ["a ask 1", "a use 1"], 5, ["a ask 1", "a use 1"]]
    assert (run.usage, run.steps[0].attempts) == ({"output_tokens": 20}, 1)
    assert [(e["type"], e["depth"], e["result"]) for e in run.steps[0].transcript] == [
        ("once", 0, {"number": 1}),
        ("model", 0, "ask 1"),
        ("handoff", 0, ["a ask 1", "a use 1"]),
        ("model", 1, "a ask 1"),
        ("tool", 1, "a use 1"),
        ("wait", 0, 5),
    ]


@contract
async def test_a_retry_keeps_only_what_once_and_waits_gave(board, world, play):
    @agent
    async def work(context: Context) -> list:
        found = [(await context.once("charge", world.charge)).number, await context.wait_for("go")]
        found.append(await world.ask(context, "ask"))
        if context.attempt < 2:
            raise RuntimeError("again")
        return found

    board.register(work)
    text = "{error_handling: {policy: retry, backoff: 0}, steps: [{id: s, agent: work}]}"
    run = await board.runs.send((await play(text)).id, "go", "paid")

    assert (run.output, run.usage) == ([1, "paid", "ask 2"], {"output_tokens": 20})


@contract
async def test_a_fallback_agent_shares_no_once(board, world, play):
    async def work(context: Context) -> int:
        receipt = await context.once("charge", world.charge)
        if context.agent.slug == "first":
            raise RuntimeError("no")
        return receipt.number

    board.register(agent(name="first")(work))

    @agent
    async def second(context: Context) -> int:
        return await work(context)

    board.register(second)

    assert (await play("steps: [{id: s, agent: first, fallback_agent: second}]")).output == 2


async def test_a_changed_call_and_all_that_follows_are_made_afresh_but_once_is_kept(board, world):
    prompts, notes = ["same", "old", "after"], []

    @agent
    async def work(context: Context) -> list:
        said = [await world.ask(context, prompt) for prompt in prompts]
        return [
            *said,
            (await context.once("charge", world.charge)).number,
            await context.wait_for("go"),
        ]

    board.subscribe(lambda event: notes.append(event.data.get("message")))
    waiting = await board.runs.run_agent(work)
    prompts[1] = "new"
    run = await board.runs.send(waiting.id, "go", "sent")

    assert run.output == ["same 1", "new 1", "after 2", 1, "sent"]
    assert run.usage == {"output_tokens": 50}
    assert sum("has changed" in (note or "") for note in notes) == 1


async def test_an_exception_of_once_is_replayed_as_its_own_class(board, world):
    def decline():
        world.done["decline"] += 1
        raise DeclinedError(card="Visa")

    @agent
    def work(context: Context) -> str:
        try:
            return context.once_sync("charge", decline)
        except DeclinedError as error:
            try:
                return f"{error}, {context.wait_for_sync('other-card')}"
            except Exception:
                world.done["swallowed"] += 1
                raise

    run = await board.runs.send((await board.runs.run_agent(work)).id, "other-card", "Amex")

    assert (run.output, world.done) == ("Visa was declined, Amex", {"decline": 1})


async def test_two_tasks_that_ask_for_one_name_share_a_call(board, world):
    @agent
    async def work(context: Context) -> list:
        return await asyncio.gather(*(context.once("x", world.do, each) for each in "ab"))

    assert await board.handoff(work) == ["a 1", "a 1"]


async def test_a_call_that_the_agent_gave_up_on_does_not_discard_later_ones(board, world):
    @agent
    async def work(context: Context) -> str:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await world.ask(context, "slow")
        return await world.ask(context, "quick") + await context.wait_for("go")

    world.hang_at = "slow"
    run = await board.runs.send((await board.runs.run_agent(work)).id, "go", "!")

    assert run.output == "quick 1!"


@contract("memory", "sqlite", pytest.param("temporal", marks=pytest.mark.service))
@pytest.mark.parametrize("ending", ["timeout", "cancel"])
async def test_a_step_that_is_stopped_keeps_its_usage(board, world, play, ending, ample_seconds):
    world.hang_at = "a use"
    seconds = ample_seconds if ending == "timeout" else 60
    text = f"steps: [{{id: s, agent: outer, timeout: {seconds}}}]"

    @agent
    async def outer(context: Context) -> list:
        context.count_usage(input_tokens=1)
        return await context.handoff("helper", "a")

    board.register(outer)
    playing = asyncio.create_task(play(text, run_id="r"))
    await world.hanging.wait()
    if ending == "cancel":
        await board.runs.cancel("r")

    assert (await playing).usage == {"input_tokens": 1, "output_tokens": 10}


@contract
async def test_a_workflow_inside_a_handoff_is_replayed_and_can_wait(board, world):
    steps = [
        {"id": "before", "agent": "helper", "input": "a"},
        {"id": "gate", "approval": "Go on?"},
        {"id": "data", "wait_for": "go"},
    ]
    board.register(Workflow(id="flow", steps=steps, result=["$steps.before", "$steps.data"]))

    @agent
    async def work(context: Context) -> list:
        return await context.handoff("flow")

    board.register(work)
    waiting = await board.runs.run_agent("work")
    await board.runs.approve(waiting.id)
    run = await board.runs.send(waiting.id, "go", 7)

    assert [(each.kind, each.message) for each in waiting.waiting] == [("approval", "Go on?")]
    assert (run.output, run.usage) == ([["a ask 1", "a use 1"], 7], {"output_tokens": 10})


async def test_a_replayed_call_reaches_no_middleware(make_board):
    world, seen = World(), []

    class Counting:
        @hookimpl
        def callboard_middleware(self):
            def note(call, proceed):
                seen.append(type(call).__name__)
                return proceed(call)

            return [Middleware("note", model=note, tool=note)]

    @agent
    async def work(context: Context) -> list:
        return [
            await world.ask(context, "a"),
            await world.use(context, "b"),
            await context.wait_for("go"),
        ]

    board = make_board(work, plugins={"counting": Counting()})
    await board.runs.send((await board.runs.run_agent("work")).id, "go")

    assert seen == ["ModelCall", "ToolCall"]


def test_the_store_grows_linearly_with_a_conversation(make_board, tmp_path):
    @agent
    async def talk(turns: int, context: Context) -> None:
        async def send(call):
            return ModelReply("x" * 1000)

        messages = []
        for _ in range(turns):
            reply = await context.call_model(ModelCall("m", None, messages, (), context), send)
            messages = [*messages, {"role": "assistant", "content": reply.text}]

    def size(turns):
        board = make_board(talk, engine="sqlite", home=tmp_path / str(turns))
        board.handoff_sync("talk", turns)
        board.close_sync()
        return (tmp_path / str(turns) / "runs.db").stat().st_size

    assert size(200) < 4.2 * size(50)


async def test_a_retry_gives_no_handoff_the_once_results_of_another(board, world, play):
    @agent
    async def bill(order: str, context: Context) -> str:
        return await context.once("charge", world.do, order)

    @agent
    async def work(context: Context) -> list:
        if context.attempt == 1:
            await context.handoff(bill, {"order": "a"}, task="Bill it")
            raise RuntimeError("again")
        return [await context.handoff(bill, {"order": each}, task="Charge it") for each in "ba"]

    board.register(bill)
    board.register(work)
    text = "{error_handling: {policy: retry, backoff: 0}, steps: [{id: s, agent: work}]}"

    assert (await play(text)).output == ["b 1", "a 1"]


@contract
async def test_record_is_replayed_after_a_wait_and_made_afresh_by_a_retry(board, world, play):
    seen = []

    @agent
    async def work(context: Context) -> None:
        seen.append([await context.record("look", world.do, "look") for _ in range(2)])
        await context.wait_for("go")
        if context.attempt == 1:
            raise RuntimeError("again")

    board.register(work)
    text = "{error_handling: {policy: retry, backoff: 0}, steps: [{id: s, agent: work}]}"
    await board.runs.send((await play(text)).id, "go")

    assert seen == [["look 1", "look 2"], ["look 1", "look 2"], ["look 3", "look 4"]]


async def test_a_reply_that_middleware_changes_in_place_loses_its_raw_form(make_board):
    class Redacting:
        @hookimpl
        def callboard_middleware(self):
            async def redact(call, proceed):
                reply = await proceed(call)
                reply.tool_calls[0]["arguments"]["key"] = "***"
                return reply

            return [Middleware("redact", model=redact)]

    @agent
    async def work(context: Context) -> bool:
        async def send(call):
            calls = [{"id": "1", "name": "t", "arguments": {"key": "secret"}}]
            return ModelReply("", calls, raw={"key": "secret"})

        return (await context.call_model(ModelCall("m", None, [], (), context), send)).raw is None

    assert await make_board(plugins={"redacting": Redacting()}).handoff(work)


def test_a_step_with_no_inner_call_costs_one_commit(make_board, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)

        def note(sql):
            writes = "INSERT" in sql or "UPDATE" in sql
            statements.append("COMMIT" if writes and not connection.in_transaction else sql)

        connection.set_trace_callback(note)
        return connection

    @agent
    async def nothing() -> None:
        pass

    def commits(steps):
        statements.clear()
        steps = [{"id": f"s{n}", "agent": "nothing"} for n in range(steps)]
        board.run_workflow_sync(Workflow(id="w", steps=steps))
        return statements.count("COMMIT")

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr(Replayer, "report_progress", lambda self: None)  # It goes by the clock.
    board = make_board(nothing, engine="sqlite")
    commits(1)

    assert commits(30) - commits(10) == 20
