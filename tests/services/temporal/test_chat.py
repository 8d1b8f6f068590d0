"""A chat whose replies are written by a worker, which shares no process memory with the server."""

import asyncio
import json

import httpx
import pytest

from callboard import Context, agent
from callboard_server import create_app

pytestmark = pytest.mark.service


async def test_a_reply_waits_is_stopped_is_retried_and_is_resumed_elsewhere(make_board, employ):
    @agent
    async def asker(context: Context) -> str:
        """Ask for a colour."""
        return f"It is {await context.wait_for('colour')}."

    worker, elsewhere, board = (make_board(asker, engine="temporal") for _ in range(3))
    employ(worker)
    app, body = create_app(board), {"message": "Paint", "agent": "asker"}
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")

    async def last_reply(path):
        stream = (await http.get(f"{path}/events")).text
        (_, reply) = json.loads(stream.rpartition("data: ")[2])["messages"]
        return reply["status"], reply["content"]

    async with app.router.lifespan_context(app), client as http, asyncio.timeout(120):
        first = (await http.post("/api/conversations", json=body)).json()
        path = f"/api/conversations/{first['conversation']}"
        assert await last_reply(path) == ("waiting", "")

        await http.post(f"/api/runs/{first['run_id']}/cancel")
        assert await last_reply(path) == ("stopped", "")

        retried = await http.post(f"{path}/messages", json=body | {"replaces": first["run_id"]})
        await elsewhere.runs.send(retried.json()["run_id"], "colour", "red", wait=False)
        await elsewhere.runs.wait(retried.json()["run_id"])
        assert await last_reply(path) == ("succeeded", "It is red.")
