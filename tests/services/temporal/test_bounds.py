"""Temporal's limits are kept, and what does not fit is refused in clear words."""

import asyncio
import os
import re
import stat
import time
from collections import Counter
from datetime import timedelta

import pytest
from temporalio.client import Client
from temporalio.service import WorkflowService

from callboard import Context, OperationError, Step, Workflow, agent
from callboard_temporal import listing
from callboard_temporal.connection import Connection
from temporal_fixtures import dev_server

pytestmark = pytest.mark.service

SLOW_TASK = re.compile("TMPRL110[14]")
"""The SDK's warnings of a slow workflow task, which say only that the machine is busy."""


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
    warnings = [x for x in caplog.text.splitlines() if "WARNING" in x and not SLOW_TASK.search(x)]
    assert (capfd.readouterr(), warnings) == (("", ""), [])


async def test_an_agent_sees_the_chain_that_led_to_it(board_with):
    steps = {"agent": "text", "input": 4}, {"agent": "text", "input": 6}

    run = await board_with().run_workflow(flow(*steps, {"agent": "look-back", "input": {}}))

    assert run.output == [{"s0": 2, "s1": 3}, ["user", "local:text", "local:text"]]


def files_of(board):
    return [*(board.environment.data_folder / "temporal").glob("*/*/*")]


async def listed(board, count, **conditions):
    """Return the ids in a list, once Temporal's index has caught up."""
    async with asyncio.timeout(60):
        while len(runs := await board.runs.list(**conditions)) != count:
            await asyncio.sleep(0.1)
    return [run.id for run in runs]


async def test_large_values_go_by_reference_through_a_resume_a_rerun_and_a_prune(board_with, team):
    board, body = board_with("history_bytes = 2_000_000"), [{"id": "t", "agent": "text"}]
    twelve = {"for_each": [1_000_000 + 2 * n for n in range(12)], "concurrency": 12, "steps": body}
    steps = {"agent": "text", "input": 5_000_000}, {"agent": "length"}
    failed = await board.run_workflow(flow(twelve, *steps, {"agent": "gated", "timeout": 0.2}))
    team.open.set()

    resumed = await board.runs.resume(failed.id)
    rerun = await board.runs.rerun(failed.id, "s2")
    modes = {stat.S_IMODE(each.stat().st_mode) for f in files_of(board) for each in (f, f.parent)}
    await listed(board, 2, status="succeeded")
    pruned = await board.runs.prune(older_than=timedelta(0), keep=1)

    assert (failed.error.code, resumed.output, modes) == ("TIMEOUT", "through", {0o600, 0o700})
    assert (pruned, {f.parent.name.rpartition("%2F")[2] for f in files_of(board)}) == (
        [failed.id],
        {rerun.id},
    )
    for run in (resumed, await board.runs.get(rerun.id)):
        outputs = {step.key: step.output for step in run.steps}
        assert [len(outputs[f"s0[{n}]/t"]) for n in range(12)] == [*range(500_000, 500_012)]
        assert (len(outputs["s1"]), outputs["s2"]) == (2_500_000, 2_500_000)


async def test_with_no_shared_folder_only_what_does_not_fit_stays_on_one_machine(
    board_with, make_board, team, tmp_path
):
    worker = board_with()
    client = make_board(*team.agents(), engine="temporal", home=tmp_path / "elsewhere")
    notes = []
    client.subscribe(lambda event: notes.append(event.data.get("message") or ""))

    assert (len(await client.handoff("text", 1_000_000)), files_of(worker)) == (500_000, [])
    await client.runs.start(flow({"agent": "length"}), "x" * 3_000_000, run_id="r")
    with pytest.raises(OperationError, match=r"cannot be read from .* Set payload_folder"):
        await worker.runs.get("r")
    await until(lambda: any("A worker cannot go on" in n and "payload_folder" in n for n in notes))


async def test_machines_that_share_a_folder_see_each_others_values(
    board_with, make_board, team, tmp_path, monkeypatch
):
    monkeypatch.setenv("CALLBOARD_PAYLOAD_FOLDER", str(tmp_path / "shared"))
    board_with()
    client = make_board(*team.agents(), engine="temporal", home=tmp_path / "elsewhere")
    steps = {"wait_for": "text"}, {"agent": "length"}
    await client.run_workflow(flow(*steps), "x" * 3_000_000, run_id="r")

    assert (await client.runs.send("r", "text", "y" * 3_000_000)).output == 3_000_000

    (kept,) = tmp_path.glob("shared/*/*")
    (kept.parent / "forgotten%2Frun").mkdir()
    connection = Connection(client.environment)
    await connection.delete_forgotten_payloads(idle_seconds=60)
    assert len([*kept.parent.iterdir()]) == 2
    await connection.delete_forgotten_payloads(idle_seconds=0)
    assert [*kept.parent.iterdir()] == [kept]


async def test_a_list_is_newest_first_and_fetches_only_its_page(board_with, team, monkeypatch):
    board, fetched, fetch = board_with(), [], WorkflowService.list_workflow_executions
    await board.run_workflow(flow({"approval": "Go?"}), run_id="ends-last")
    await board.run_workflow(flow({"approval": "Go?"}), run_id="waits")
    for name in ("resumed", "fails"):
        await board.run_workflow(flow({"agent": "gated", "timeout": 0.05}), run_id=name)
    for n in range(12):
        await board.run_workflow(flow({"agent": "add"}), 1, run_id=f"n{n}", metadata={"n": n % 2})
    team.open.set()
    await board.runs.resume("resumed")
    await board.runs.approve("ends-last")
    await listed(board, 14, status="succeeded")
    monkeypatch.setattr(listing, "_PAGE_SIZE", 2)

    assert await listed(board, 5, offset=11) == ["n0", "fails", "resumed", "waits", "ends-last"]
    assert await listed(board, 1, status="failed") == ["fails"]
    assert await listed(board, 1, status="waiting") == ["waits"]
    assert await listed(board, 2, metadata={"n": 0}, limit=2, offset=1) == ["n8", "n6"]

    async def counted(service, request, **options):
        page = await fetch(service, request, **options)
        fetched.extend(page.executions)
        return page

    monkeypatch.setattr(WorkflowService, "list_workflow_executions", counted)
    assert await listed(board, 2, limit=2) == ["n11", "n10"]
    assert 2 < len(fetched) <= 7


async def test_a_run_that_records_too_much_is_refused_and_can_go_on_with_more_room(
    board_with, make_board, write, team
):
    steps = [{"agent": "add", "input": 1}, *[{"agent": "text", "input": 30_000}] * 5]
    run = await board_with("journal_bytes = 80_000").run_workflow(flow(*steps), run_id="r")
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
