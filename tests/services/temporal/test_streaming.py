"""An agent's text reaches the board that follows its run, from a worker with another board."""

import asyncio

import httpx
import pytest
from temporalio.client import Client

from callboard import Context, agent, hookimpl
from callboard.middleware import Middleware
from callboard_server import create_app

pytestmark = pytest.mark.service


@pytest.fixture
def lines():
    return asyncio.Queue()


@pytest.fixture
def poet(lines):
    @agent
    async def poet(context: Context) -> str:
        """Write each line that comes, until one ends in a full stop."""
        poem = ""
        while not poem.endswith("."):
            context.emit("handoff:text", text=(line := await lines.get()))
            poem += line
        return poem

    return poet


async def until(condition):
    async with asyncio.timeout(90):
        while not await condition():
            await asyncio.sleep(0.05)


@pytest.mark.parametrize("is_own_worker", [False, True])
async def test_pieces_arrive_once_and_before_the_step_ends(
    make_board, employ, poet, lines, is_own_worker
):
    board, heard = make_board(poet, engine="temporal"), []
    employ(board if is_own_worker else make_board(poet, engine="temporal"))
    board.subscribe(lambda e: e.name == "handoff:text" and heard.append(e.data["text"]))
    run = await board.runs.run_agent("poet", wait=False)
    stream, poem = board.runs.stream(run.id), ["Roses ", "are rød", "."]

    async with asyncio.timeout(90):
        for line in poem:
            lines.put_nowait(line)
            assert await anext(stream) == line
        assert ([text async for text in stream], heard) == ([], poem)


async def test_text_beyond_the_limit_arrives_at_the_end_and_is_stored_once(
    make_board, employ, poet, lines, write, temporal, temporal_server
):
    write("callboard.toml", "[temporal]\nfan_out = 4096")  # Which leaves each step 1 KiB.
    board = make_board(poet, engine="temporal")
    employ(make_board(poet, engine="temporal"))
    stream = board.runs.stream((await board.runs.run_agent("poet", run_id="r", wait=False)).id)
    workflow = (await Client.connect(temporal_server)).get_workflow_handle(f"{temporal}/r")
    beats = {}

    async def has_beaten_thrice():
        (step,) = (await workflow.describe()).raw_description.pending_activities
        beats[step.last_heartbeat_time.ToNanoseconds()] = step.heartbeat_details.payloads[0].data
        return len(beats) > 2

    async with asyncio.timeout(90):
        lines.put_nowait("Roses ")
        assert await anext(stream) == "Roses "
        lines.put_nowait("red " * 300)
        await until(has_beaten_thrice)
        lines.put_nowait(".")
        assert [text async for text in stream] == ["red " * 300 + "."]

    assert [b"red" in each for each in beats.values()] == [False] * 3
    (step,) = (await board.runs.get("r")).steps
    assert [each["streamed"] for each in step.history.values()] == [{"output_at": 0}]


async def test_text_that_middleware_holds_back_stays_on_the_worker(
    make_board, employ, poet, lines, temporal, temporal_server
):
    async def redact(call, proceed):
        return (await proceed(call)).replace("secret", "[gone]")

    class Guard:
        @hookimpl
        def callboard_middleware(self):
            return [Middleware("redact", agent=redact)]

    board = make_board(poet, engine="temporal")
    employ(make_board(poet, engine="temporal", plugins=[Guard()]))
    lines.put_nowait("A secret")
    await board.runs.run_agent("poet", run_id="r", wait=False)
    workflow = (await Client.connect(temporal_server)).get_workflow_handle(f"{temporal}/r")
    beats = set()

    async def has_beaten_thrice():
        now = (await workflow.describe()).raw_description
        assert b"secret" not in now.SerializeToString()
        if lines.empty():
            beats.update(s.last_heartbeat_time.ToNanoseconds() for s in now.pending_activities)
        return len(beats) > 2

    await until(has_beaten_thrice)
    lines.put_nowait(".")

    assert [text async for text in board.runs.stream("r")] == ["A [gone]."]
    events = (await workflow.fetch_history()).events
    assert not any(b"secret" in each.SerializeToString() for each in events)


async def test_what_a_second_worker_repeats_is_not_sent_again(make_board, employ, poet, lines):
    board = make_board(poet, engine="temporal")
    first = employ(make_board(poet, engine="temporal"))
    stream = board.runs.stream((await board.runs.run_agent("poet", wait=False)).id)

    async with asyncio.timeout(90):
        lines.put_nowait("Roses ")
        assert await anext(stream) == "Roses "
        first.cancel()
        await asyncio.wait([first])
        employ(make_board(poet, engine="temporal"))
        lines.put_nowait("Roses are")
        assert await anext(stream) == "are"
        lines.put_nowait(".")
        assert [text async for text in stream] == ["."]


async def test_a_chat_reply_outlives_its_worker_and_keeps_its_text_when_stopped(
    make_board, employ, poet, lines
):
    app = create_app(make_board(poet, engine="temporal"))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")

    async def reply():
        (_, last) = (await http.get(f"/api/conversations/{sent['conversation']}")).json()[
            "messages"
        ]
        return last["status"], last["content"]

    async def write_on_a_new_worker(text):
        async def is_shown():
            return await reply() == ("running", text)

        lines.put_nowait(text)
        worker = employ(make_board(poet, engine="temporal"))
        await until(is_shown)
        return worker

    async with app.router.lifespan_context(app), client as http, asyncio.timeout(180):
        body = {"message": "A poem", "agent": "poet"}
        posting = asyncio.create_task(http.post("/api/conversations", json=body))

        async def is_stored():
            return (await http.get("/api/conversations")).json()["conversations"]

        await until(is_stored)
        sent = {"conversation": (await is_stored())[0]["id"]}
        first = await write_on_a_new_worker("Roses are")
        first.cancel()
        await asyncio.wait([first])
        await write_on_a_new_worker("Violets ")

        path = f"/api/conversations/{sent['conversation']}"
        run_id = (await http.get(path)).json()["messages"][1]["run_id"]
        await http.post(f"/api/runs/{run_id}/cancel")
        await posting

        assert await reply() == ("stopped", "Violets ")
