import logging

import pytest

from callboard import Context, EventListener, Step, Workflow, agent, hookimpl


@agent
async def inner(context: Context) -> int:
    context.count_usage(input_tokens=3)
    return 1


@agent
async def outer(context: Context) -> int:
    context.count_usage(input_tokens=2)
    return await context.handoff("inner", task="count", reason="it knows")


@agent
async def broken() -> int:
    raise RuntimeError


WORKFLOW = Workflow(id="w", steps=[Step(id="a", agent="outer", task="lead", reason="first")])


def told(events):
    fields = ("key", "from", "to", "task", "reason", "success")
    return [(e.name, *map(e.data.get, fields)) for e in events if e.name.startswith("handoff")]


async def test_each_handoff_is_told_with_its_task_reason_and_trace_id(make_board, caplog):
    board, events = make_board(inner, outer, engine="sqlite"), []
    stop = board.subscribe(events.append)

    with caplog.at_level(logging.INFO, "callboard.events"):
        run = await board.run_workflow(WORKFLOW)

    assert told(events) == [
        ("handoff:start", "a", "user", "local:outer", "lead", "first", None),
        ("handoff:start", "a>0", "local:outer", "local:inner", "count", "it knows", None),
        ("handoff:complete", "a>0", "local:outer", "local:inner", "count", "it knows", True),
        ("handoff:complete", "a", "user", "local:outer", "lead", "first", True),
    ]
    assert {event.trace_id for event in events} == {run.trace_id}
    assert [record.event["event"] for record in caplog.records] == [e.name for e in events]
    [graph] = [event.data for event in events if event.name == "execution:graph"]
    assert (graph["node_count"], graph["edge_count"]) == (3, 2)
    assert run.usage == {"input_tokens": 5}

    stored = [event async for event in board.runs.events(run.id)]
    assert told(stored) == told(events)
    assert (stored[0].name, stored[-1].name) == ("run:start", "run:end")

    stop()
    count = len(events)
    await board.run_workflow(WORKFLOW)
    assert len(events) == count


async def test_no_listener_can_fail_a_run(make_board):
    class Nosy:
        @hookimpl
        def callboard_event_listeners(self):
            return [EventListener("nosy", lambda event: 1 / 0)]

    board = make_board(inner, outer, plugins=[Nosy()])
    board.subscribe(lambda event: 1 / 0)

    assert (await board.run_workflow(WORKFLOW)).status == "succeeded"
    assert [each.code for each in board.diagnostics] == ["listener-failed"]


@pytest.fixture
async def graph(make_board):
    spared = {"policy": "retry", "max_retries": 1, "backoff": 0, "fallback_agent": "inner"}
    steps = [
        Step(id="p", parallel=[Step(id="x", agent="outer"), Step(id="y", agent="inner")]),
        Step(id="l", loop={"max": 2}, steps=[Step(id="z", agent="inner")]),
        Step(id="f", agent="broken", error_handling=spared),
    ]
    run = await make_board(inner, outer, broken).run_workflow(Workflow(id="w", steps=steps))
    return run.to_json()["graph"]


def test_the_graph_shows_branches_rounds_retries_fallbacks_and_handoffs(graph):
    nodes = {node["key"]: node for node in graph["nodes"]}

    assert [nodes[key]["parent"] for key in ("p/x", "p/y", "l#2", "l#2/z")] == [
        "p",
        "p",
        "l",
        "l#2",
    ]
    assert (nodes["f@1"]["status"], nodes["f@1"]["note"]) == ("failed", "2 attempts")
    assert {(edge["source"], edge["target"], edge["kind"]) for edge in graph["edges"]} == {
        ("@user", "p", "next"),
        ("p/x", "p/x>0", "handoff"),
        ("p", "l", "next"),
        ("l#1", "l#2", "next"),
        ("l", "f@1", "next"),
        ("f@1", "f", "fallback"),
    }
