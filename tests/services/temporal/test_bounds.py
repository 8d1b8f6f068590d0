"""Temporal's limits are kept, and what does not fit is refused in clear words."""

import asyncio
import os
import time
from collections import Counter
from datetime import timedelta

import pytest
from temporalio.client import Client

from callboard import Context, LimitExceededError, Step, Workflow, agent
from temporal_fixtures import dev_server

pytestmark = pytest.mark.service


class Team:
    def __init__(self):
        self.calls = Counter()
        self.busy = self.most_busy = 0
        self.open = asyncio.Event()

    def agents(self):
        @agent
        async def add(n: int, context: Context) -> int:
            self.calls[context.idempotency_key] += 1
            return n + 1

        @agent
        async def gated(context: Context) -> str:
            self.calls["gated"] += 1
            self.busy += 1
            self.most_busy = max(self.most_busy, self.busy)
            try:
                await self.open.wait()
            finally:
                self.busy -= 1
            return "through"

        @agent
        async def hog(seconds: float) -> str:
            self.calls["hog"] += 1
            time.sleep(seconds)
            return "done"

        @agent
        async def text(size: int) -> str:
            return "é" * (size // 2)

        @agent
        async def length(text: str) -> int:
            return len(text)

        @agent
        async def look_back(context: Context) -> list:
            return [{name: len(text) for name, text in context.results.items()}, context.chain]

        return [add, gated, hog, text, length, look_back]


@pytest.fixture
def team():
    return Team()


@pytest.fixture
def board_with(make_board, write, team, employ):
    def board_with(settings=""):
        write("callboard.toml", f"[temporal]\n{settings}")
        board = make_board(*team.agents(), engine="temporal")
        employ(board)
        return board

    return board_with


def flow(*steps):
    return Workflow(id="w", steps=[{"id": f"s{n}", **step} for n, step in enumerate(steps)])


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def connect():
    return await Client.connect(os.environ["TEMPORAL_ADDRESS"])


async def test_a_step_outlasts_the_heartbeat_timeout_even_if_it_blocks_its_loop(board_with, team):
    board = board_with("heartbeat_timeout = 3")

    assert await board.handoff("hog", {"seconds": 5}) == "done"
    assert team.calls["hog"] == 1


async def test_nested_fan_outs_share_one_bound(board_with, team, temporal):
    board = board_with("fan_out = 5")
    inner = Step(id="i", for_each=[1, 2, 3, 4], concurrency=4, steps=[Step(id="g", agent="gated")])
    run = await board.runs.start(flow({"for_each": [1, 2, 3], "concurrency": 3, "steps": [inner]}))
    await until(lambda: team.busy == 5)
    now = await (await connect()).get_workflow_handle(f"{temporal}/{run.id}").describe()
    team.open.set()

    assert (await board.runs.wait(run.id)).output == [["through"] * 4] * 3
    assert (len(now.raw_description.pending_activities), team.most_busy) == (5, 5)


async def test_a_cancelled_step_stops_on_its_worker(board_with, team):
    board = board_with()
    run = await board.runs.start(flow({"agent": "gated"}))
    await until(lambda: team.busy)

    assert (await board.runs.cancel(run.id)).status == "cancelled"
    await until(lambda: not team.busy)


async def test_what_passes_one_payload_or_one_message_still_gets_through(board_with, capfd, caplog):
    sizes = {"for_each": [1_800_000] * 3, "steps": [{"id": "t", "agent": "text"}]}
    lengths = {"for_each": "$steps.s0", "concurrency": 3, "steps": [{"id": "l", "agent": "length"}]}

    run = await board_with().run_workflow(flow(sizes, lengths, {"agent": "look-back", "input": {}}))

    assert [step.output for step in run.steps if step.id == "l"] == [900_000] * 3
    assert run.output == [{"s0": 3, "s1": 3}, ["user"]]
    assert (capfd.readouterr(), "WARNING" in caplog.text) == (("", ""), False)


async def test_an_agent_sees_the_chain_that_led_to_it(board_with):
    steps = {"agent": "text", "input": 4}, {"agent": "text", "input": 6}

    run = await board_with().run_workflow(flow(*steps, {"agent": "look-back", "input": {}}))

    assert run.output == [{"s0": 2, "s1": 3}, ["user", "local:text", "local:text"]]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"agent": "text", "input": 3_000_000}, "input with its output has 3,000,"),
        ({"agent": "length", "input": "{{ 'x' * 3000000 }}"}, "input has 3,000,"),
    ],
)
async def test_a_step_too_large_for_a_payload_fails_alone(board_with, step, said, caplog):
    after = {"agent": "add", "input": 1}

    run = await board_with().run_workflow(flow(step | {"error_handling": "continue"}, after))

    assert (run.output, run.steps[0].error.code) == (2, "LIMIT_EXCEEDED")
    assert said in run.steps[0].error.message
    assert "WARNING" not in caplog.text


async def test_an_input_too_large_starts_no_run(board_with):
    with pytest.raises(LimitExceededError, match="The workflow with its input has"):
        await board_with().handoff("length", "x" * 3_000_000)


async def test_a_run_that_records_too_much_is_refused_and_can_go_on_with_more_room(
    board_with, make_board, write, team
):
    steps = [{"agent": "add", "input": 1}, *[{"agent": "text", "input": 30_000}] * 5]
    run = await board_with("history_bytes = 200_000").run_workflow(flow(*steps), run_id="r")
    write("callboard.toml", "[temporal]\npayload_bytes = 40_000")

    done = await make_board(engine="temporal").runs.resume("r")

    assert (run.status, run.error.code) == ("failed", "LIMIT_EXCEEDED")
    assert "over 80,000 bytes" in run.error.message
    assert (done.status, len(done.steps), team.calls) == ("succeeded", 6, {"r/s0": 1})


async def test_a_history_longer_than_the_server_allows_is_continued(
    board_with, team, tmp_path, monkeypatch
):
    limit = "--dynamic-config-value=limit.historyCount.error=200"
    twice = [{"id": "a", "agent": "add"}, {"id": "b", "agent": "add"}]
    each = {"for_each": list(range(20)), "concurrency": 3, "steps": twice}
    with dev_server(tmp_path, limit) as address:
        monkeypatch.setenv("TEMPORAL_ADDRESS", address)
        board = board_with("history_events = 200")

        run = await board.run_workflow(flow({"approval": "Go?"}, each), run_id="r")
        done = await board.runs.approve("r")
        stored = await board.runs.get("r")
        executions = await (await connect()).count_workflows()

    assert (run.status, done.output) == ("waiting", list(range(2, 22)))
    assert (stored.to_json(), len(done.audit)) == (done.to_json(), 1)
    assert (len(team.calls), set(team.calls.values()), executions.count > 2) == (40, {1}, True)


async def test_pruning_everywhere_spares_other_task_queues(board_with, monkeypatch):
    theirs = board_with()
    await theirs.run_workflow(flow({"agent": "add"}), 1, run_id="r")
    while not await theirs.runs.list(status="succeeded"):
        await asyncio.sleep(0.1)
    monkeypatch.setenv("TEMPORAL_TASK_QUEUE", f"{os.environ['TEMPORAL_TASK_QUEUE']}-ours")
    ours = board_with()
    await ours.run_workflow(flow({"approval": "Go?"}), run_id="r")

    assert await ours.runs.prune(older_than=timedelta(0), everywhere=True) == []
    assert (await ours.runs.get("r")).status == "waiting"


@pytest.mark.parametrize(("how", "status"), [("terminate", "failed"), ("cancel", "cancelled")])
async def test_a_run_that_is_ended_in_temporal_says_so(board_with, team, temporal, how, status):
    board = board_with()
    await board.runs.start(flow({"agent": "add"}, {"agent": "gated"}), 1, run_id="r")
    await until(lambda: team.busy)

    await getattr((await connect()).get_workflow_handle(f"{temporal}/r"), how)()
    ended = await board.runs.wait("r")
    team.open.set()
    resumed = await board.runs.resume("r")

    assert (ended.status, [step.status for step in ended.steps]) == (
        status,
        ["succeeded", "cancelled"],
    )
    assert (resumed.output, team.calls["r/s0"]) == ("through" if how == "terminate" else None, 1)
