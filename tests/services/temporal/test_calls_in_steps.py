"""The calls inside a step are in the history as they finish, whatever becomes of the worker."""

import asyncio
import os
import threading
from collections import Counter

import pytest
from temporalio import activity
from temporalio.client import Client

from callboard import Context, Workflow, agent
from callboard.middleware import ModelCall, ModelReply
from temporal_fixtures import dev_server

pytestmark = pytest.mark.service


class Model:
    """Bills ten tokens for each reply, and says how often it has had that prompt."""

    def __init__(self):
        self.replies = Counter()

    @property
    def billed(self):
        return {"output_tokens": 10 * self.replies.total()}

    async def ask(self, context, prompt, before=None):
        async def send(call):
            if before:
                await before()
            self.replies[prompt] += 1
            return ModelReply(f"{prompt} {self.replies[prompt]}", usage={"output_tokens": 10})

        call = ModelCall("m:1", None, [{"role": "user", "content": prompt}], (), context)
        return (await context.call_model(call, send)).text


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def board_of(make_board, write, employ):
    def board_of(function, settings=""):
        write("callboard.toml", f"[temporal]\n{settings}")
        board = make_board(agent(name="work")(function), engine="temporal")
        employ(board)
        return board

    return board_of


async def test_a_step_longer_than_a_history_goes_on_in_the_next(
    board_of, model, tmp_path, monkeypatch
):
    async def work(name: str, context: Context) -> list:
        async def talk():
            return [await model.ask(context, f"{name}{n}") for n in range(22)]

        said, data = await asyncio.gather(talk(), context.wait_for("go"))
        return [*said, data]

    each = {"id": "e", "for_each": ["a", "b"], "concurrency": 2}
    flow = Workflow(id="w", steps=[each | {"steps": [{"id": "s", "agent": "work"}]}])
    limits = ["history.maximumSignalsPerExecution=39", "limit.historyCount.error=200"]
    with dev_server(tmp_path, *(f"--dynamic-config-value={each}" for each in limits)) as address:
        monkeypatch.setenv("TEMPORAL_ADDRESS", address)
        board = board_of(work, "history_events = 200")

        waiting = await board.run_workflow(flow, run_id="r")
        await board.runs.send("r", "go", 1)
        run = await board.runs.send("r", "go", 1)
        stored = await board.runs.get("r")
        executions = await (await Client.connect(address)).count_workflows()

    assert (len(waiting.waiting), waiting.usage) == (2, {"output_tokens": 440})
    assert run.output == [[*(f"{name}{n} 1" for n in range(22)), 1] for name in "ab"]
    assert (run.usage, {step.attempts for step in run.steps}) == (model.billed, {1})
    assert (stored.to_json(), executions.count > 2) == (run.to_json(), True)


async def test_a_worker_that_only_seemed_lost_is_billed_for_and_never_replayed(
    board_of, model, monkeypatch
):
    taken_over, first_is_done, runs = asyncio.Event(), asyncio.Event(), []
    is_silent, heartbeat = threading.Event(), activity.heartbeat
    monkeypatch.setattr(
        activity,
        "heartbeat",
        lambda: None if is_silent.is_set() and activity.info().attempt == 1 else heartbeat(),
    )

    async def fall_silent():
        is_silent.set()
        while not taken_over.is_set():
            try:
                await taken_over.wait()
            except asyncio.CancelledError:  # The SDK has seen the timeout too.
                asyncio.current_task().uncancel()

    async def work(context: Context) -> list:
        runs.append(is_first := not runs)
        said = [await model.ask(context, "early")]
        if is_first:
            try:
                return [await model.ask(context, "contested", fall_silent)]
            finally:
                first_is_done.set()
        is_silent.clear()
        taken_over.set()
        await first_is_done.wait()
        return [*said, await model.ask(context, "contested"), await context.wait_for("go")]

    board = board_of(work, "heartbeat_timeout = 2")
    run = await board.runs.send((await board.runs.run_agent("work")).id, "go", "sent")

    assert run.output == ["early 1", "contested 2", "sent"]
    assert run.usage == model.billed == {"output_tokens": 30}


@pytest.mark.parametrize("ending", ["cancel", "timeout"])
async def test_what_a_step_spends_until_it_hears_that_it_must_stop_is_recorded(
    board_of, model, ending
):
    stopped = asyncio.Event()

    async def work(context: Context) -> None:
        try:
            while True:
                await model.ask(context, f"{model.replies.total()}", lambda: asyncio.sleep(0.02))
        finally:
            stopped.set()

    board, inside = board_of(work), [{"id": "s", "agent": "work"}]
    outer = {"id": "o", "steps": inside, "timeout": 6 if ending == "timeout" else 600}
    await board.runs.start(Workflow(id="w", steps=[outer]), run_id="r")
    while not model.replies:
        await asyncio.sleep(0.01)
    run = await (board.runs.cancel("r") if ending == "cancel" else board.runs.wait("r"))
    await stopped.wait()

    assert (run.ended, run.usage) == (True, model.billed)


async def test_a_deadline_fires_with_nobody_there(board_of, temporal):
    async def work(context: Context) -> None:
        await context.wait_for("never", timeout=1)

    board = board_of(work)
    run = await board.runs.run_agent("work")
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"])
    async with asyncio.timeout(60):
        while not (await client.get_workflow_handle(f"{temporal}/{run.id}").describe()).close_time:
            await asyncio.sleep(0.1)

    assert (await board.runs.get(run.id)).error.code == "TIMEOUT"
