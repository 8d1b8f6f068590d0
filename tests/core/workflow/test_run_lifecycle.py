import asyncio
from datetime import timedelta

import pytest

from callboard import (
    Agent,
    ConflictError,
    NotFoundError,
    OperationError,
    Step,
    ValidationError,
    Workflow,
)

pytestmark = pytest.mark.contract

ASKS = """
    steps:
      - {id: a, agent: double}
      - {id: ok, approval: "Ship {{ steps.a }}?"}
      - {id: b, agent: double}
"""
STUCK = Workflow(id="w", steps=[Step(id="a", agent="double"), Step(id="b", agent="stuck")])


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.001)


async def listed(board, *runs):
    """Wait for the list to show these runs. Temporal's lags behind them."""
    async with asyncio.timeout(30):
        while [f"{each.id} {each.status}" for each in await board.runs.list()] != list(runs):
            await asyncio.sleep(0.05)


async def test_an_approval_waits_then_passes_its_input_on(play, board, kit):
    run = await play(ASKS, 1)
    assert (run.status, [(w.key, w.message) for w in run.waiting]) == (
        "waiting",
        [("ok", "Ship 2?")],
    )

    done = await board.runs.approve(run.id, comment="fine", by="ops")
    again = await board.runs.approve(run.id, step="ok", by="else")

    assert (done.status, done.output, done.waiting, kit.calls["double"]) == ("succeeded", 4, [], 2)
    [entry] = again.audit
    assert (entry["action"], entry["by"], entry["comment"]) == ("approve", "ops", "fine")
    assert (entry["step"], entry["message"], entry["at"] >= run.created) == ("ok", "Ship 2?", True)


async def test_a_rejection_cancels_the_run_for_good(play, board, kit, statuses):
    run = await play(ASKS, 1)

    rejected = await board.runs.reject(run.id, comment="no")

    assert (rejected.status, statuses(rejected)["ok"]) == ("cancelled", "cancelled")
    for attempt in (board.runs.resume, board.runs.reject, board.runs.cancel):
        assert (await attempt(run.id)).to_json() == rejected.to_json()
    with pytest.raises(ConflictError, match="rejected 'ok' first"):
        await board.runs.approve(run.id)
    assert (await board.runs.get(run.id)).status == "cancelled"
    assert kit.calls["double"] == 1


async def test_approvals_wait_side_by_side_in_branches_items_and_rounds(play, board, statuses):
    run = await play(
        """
        steps:
          - id: p
            parallel:
              - {id: each, for_each: [x, y], concurrency: 2, steps: [{id: item, approval: "{{ item }}?"}]}
              - {id: l, loop: {max: 2}, steps: [{id: again, approval: "{{ round }}?"}]}
              - {id: work, agent: double}
        """,
        1,
    )
    assert {each.key for each in run.waiting} == {"p/each[0]/item", "p/each[1]/item", "p/l#1/again"}
    assert (statuses(run)["p"], statuses(run)["p/work"]) == ("waiting", "succeeded")

    for vague in (None, "item", "ghost"):
        with pytest.raises(ValidationError, match="--step"):
            await board.runs.approve(run.id, step=vague)
    for step in ("again", "p/each[1]/item", "item", None):
        assert run.status == "waiting"
        run = await board.runs.approve(run.id, step=step)

    assert run.output == {
        "each": ["x", "y"],
        "l": {"rounds": 2, "met": False, "result": 1},
        "work": 2,
    }


async def test_an_approval_given_while_the_run_is_driven_is_not_lost(board, kit):
    gate = asyncio.Event()

    async def gated(input, context):
        await gate.wait()

    board.register(Agent(name="gated", runner=gated))
    branches = [Step(id="ok", approval="Go?"), Step(id="slow", agent="gated")]
    run = await board.runs.start(Workflow(id="w", steps=[Step(id="p", parallel=branches)]))
    async for event in board.runs.events(run.id):
        if event.data.get("status") == "waiting":
            break

    await board.runs.approve(run.id, wait=False)
    gate.set()

    assert (await board.runs.wait(run.id)).status == "succeeded"


async def test_an_expansion_can_wait_and_is_not_planned_twice(board, kit):
    plans = []

    async def planner(input, context):
        plans.append(input)
        return Workflow(
            id="path", steps=[Step(id="ok", approval="Go?"), Step(id="a", agent="double")]
        )

    board.register(Agent(name="planner", runner=planner))

    run = await board.runs.run_agent("planner", 2)
    done = await board.runs.approve(run.id)

    assert (run.waiting[0].key, done.output, plans) == ("planner/ok", 4, [2])


async def test_a_failed_run_resumes_from_its_failed_step_with_fresh_attempts(play, board, kit):
    run = await play(
        """
        steps:
          - {id: a, agent: double}
          - {id: passed, agent: flaky, error_handling: continue}
          - {id: b, agent: fragile, error_handling: {policy: retry, max_retries: 1, backoff: 0}}
        """,
        1,
    )
    still = await board.runs.resume(run.id)
    kit.broken = False
    done = await board.runs.resume(run.id, by="ops")

    assert [each.steps[2].attempts for each in (run, still, done)] == [2, 4, 5]
    assert (done.status, done.error, done.output) == ("succeeded", None, "mended")
    assert kit.calls == {"double": 1, "flaky": 1, "fragile": 5}
    assert (done.audit[-1]["action"], done.audit[-1]["by"]) == ("resume", "ops")


async def test_resuming_reopens_cancelled_siblings_and_sub_workflows(
    play, board, kit, write, statuses
):
    write("workflows/inner.yaml", "steps: [{id: a, agent: double}, {id: b, agent: fragile}]")
    text = "steps: [{id: p, parallel: [{id: slow, agent: stuck}, {id: sub, workflow: inner}]}]"
    run = await play(text, 1)
    kit.broken = False

    done = await board.runs.resume(run.id)

    assert done.output == {"slow": "free", "sub": "mended"}
    assert set(statuses(done).values()) == {"succeeded"}
    assert kit.calls == {"stuck": 2, "double": 1, "fragile": 2}


async def test_a_resumed_expansion_can_wait_for_an_approval(board):
    async def planner(input, context):
        return Workflow(id="p", steps=[Step(id="a", agent="flaky"), Step(id="ok", approval="Go?")])

    board.register(Agent(name="planner", runner=planner))
    failed = await board.runs.run_agent("planner")

    async with asyncio.timeout(30):
        resumed = await board.runs.resume(failed.id)

    assert (failed.status, [each.key for each in resumed.waiting]) == ("failed", ["planner/ok"])
    assert (await board.runs.approve(failed.id)).output == "steady"


async def test_resuming_after_a_groups_timeout_keeps_its_finished_steps(
    play, board, kit, ample_seconds
):
    body = "[{id: a, agent: double}, {id: b, agent: stuck}]"
    run = await play(f"steps: [{{id: g, timeout: {ample_seconds}, steps: {body}}}]", 1)
    kit.broken = False

    assert ((await board.runs.resume(run.id)).output, kit.calls["double"]) == ("free", 1)


async def test_editing_files_does_not_disturb_a_started_run(play, board, write):
    inner = write("workflows/inner.yaml", "steps: [{id: a, agent: double}]")
    run = await play("steps: [{id: ok, approval: Go}, {id: s, workflow: inner}]", 1)
    inner.unlink()
    write("workflows/main.yaml", "broken: [")
    board.register(Agent(name="double", source="rival"))

    assert (await board.runs.approve(run.id)).output == 2


async def test_a_run_id_given_twice_starts_no_second_run(play, board, kit):
    text = "steps: [{id: a, agent: double}]"
    first, second = await play(text, 1, run_id="r"), await play(text, 1, run_id="r")

    assert (first.to_json(), kit.calls["double"]) == (second.to_json(), 1)
    with pytest.raises(ValidationError, match="another workflow or input"):
        await play(text, 2, run_id="r")
    with pytest.raises(ValidationError, match="cannot be a run id"):
        await play(text, 1, run_id="../x")


@pytest.mark.contract("memory", "sqlite")  # On Temporal, the workers go on with it.
async def test_an_interrupted_run_resumes_at_the_step_in_flight(board, kit):
    driving = asyncio.create_task(board.run_workflow(STUCK, 1, run_id="r"))
    await until(lambda: kit.calls["stuck"])
    with pytest.raises(OperationError, match="being driven"):
        await board.runs.resume("r")
    driving.cancel()
    await asyncio.wait([driving])
    kit.broken = False

    assert (await board.runs.get("r")).interrupted
    assert (await board.run_workflow(STUCK, 1, run_id="r")).output == "free"
    assert kit.keys == ["r/a", "r/b", "r/b"]


async def test_start_returns_at_once_and_cancel_stops_the_agent(board, kit, statuses):
    run = await board.runs.start(STUCK, 1)
    await until(lambda: kit.calls["stuck"])

    cancelled = await board.runs.cancel(run.id)

    assert (run.status, cancelled.status, board.runs.active) == ("running", "cancelled", 0)
    assert statuses(cancelled) == {"a": "succeeded", "b": "cancelled"}


@pytest.mark.contract("memory", "sqlite")  # On Temporal, the workers go on with it.
async def test_closing_a_board_leaves_its_runs_resumable(board, kit):
    async with board:
        run = await board.runs.start(STUCK, 1)
        await until(lambda: kit.calls["stuck"])
    kit.broken = False

    assert (await board.runs.resume(run.id)).output == "free"


async def test_runs_are_listed_newest_first_and_only_ended_ones_are_pruned(play, board):
    for name in "ab":
        await play("steps: [{id: a, agent: double}]", 1, run_id=name)
    await play(ASKS, 1, run_id="c")
    await listed(board, "c waiting", "b succeeded", "a succeeded")

    assert [each.id for each in await board.runs.list(limit=2, offset=1)] == ["b", "a"]
    assert [each.id for each in await board.runs.list(status="waiting")] == ["c"]
    assert await board.runs.prune() == []
    assert await board.runs.prune(older_than=timedelta(), keep=1) == ["a"]
    await listed(board, "c waiting", "b succeeded")
    assert await board.runs.prune(older_than=timedelta()) == ["b"]
    assert (await board.runs.approve("c")).output == 4
    with pytest.raises(NotFoundError):
        await board.runs.get("a")


async def test_a_status_that_no_run_can_have_is_refused(board):
    with pytest.raises(ValidationError, match="Use one of running, waiting"):
        await board.runs.list(status="done")
