"""What A2A clients rely on when they follow, poll and list tasks."""

import time

import httpx
import pytest
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.types import GetTaskRequest, ListTasksRequest, SubscribeToTaskRequest, TaskState
from a2a.utils import errors

from callboard.runs.stores.sqlite import SqliteStore
from plugins.server import test_a2a
from plugins.server.test_a2a import CARD, COMPLETED, WAITING, both_protocols, output, send

protocol, connect, client = test_a2a.protocol, test_a2a.connect, test_a2a.client


async def pages(client, **filters):
    """Return the tasks of all pages, two to a page, and their stated count."""
    tasks, token = [], ""
    while True:
        page = await client.list_tasks(ListTasksRequest(page_size=2, page_token=token, **filters))
        tasks, token = [*tasks, *page.tasks], page.next_page_token
        if not token:
            assert page.total_size == len(tasks)
            return tasks


async def test_the_endpoint_answers_with_a_slash_too(server):
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        card = await A2ACardResolver(http, server.url).get_agent_card()
        for each in card.supported_interfaces:
            each.url += "/"
        config = ClientConfig(streaming=False, httpx_client=http)
        client = await create_client(card, config)
        assert output(await send(client, "hi", skill="shout")) == "HI"


def test_the_card_may_be_cached_by_its_own_caller(http):
    fresh = http.get(CARD)
    unchanged = http.get(CARD, headers={"If-None-Match": fresh.headers["ETag"]})
    for response in (fresh, unchanged):
        assert response.headers["Cache-Control"] == "private, max-age=60"
        assert "authorization, x-agent-visibility-context" in response.headers["Vary"]


@both_protocols
async def test_a_subscription_starts_with_the_question_and_goes_on_past_its_answer(
    server, connect, client
):
    task = await send(client, {"text": "go"}, workflow="ship")
    streaming = await connect(server.url, streaming=True)
    updates = streaming.subscribe(SubscribeToTaskRequest(id=task.id))

    first = (await anext(updates)).task.status
    await send(client, "yes", to=task)

    assert (first.state, first.message.message_id) == (WAITING, task.status.message.message_id)
    assert [each async for each in updates][-1].status_update.status.state == COMPLETED


@both_protocols
async def test_a_status_keeps_its_message_id_and_its_time_until_it_changes(client, write):
    write("workflows/twice.yaml", "steps: [{id: a, approval: Sure}, {id: b, approval: Sure}]")
    first = await send(client, {}, workflow="twice")
    polled = await client.get_task(GetTaskRequest(id=first.id))
    second = await send(client, "yes", to=first)
    failed = await send(client, "../outside.txt", skill="peek")

    assert polled.status == first.status
    assert second.status.message.message_id != first.status.message.message_id
    assert second.status.timestamp.ToNanoseconds() > first.status.timestamp.ToNanoseconds() > 0
    assert (await client.get_task(GetTaskRequest(id=failed.id))).status == failed.status


@pytest.mark.parametrize(
    ("engine", "context"), [("memory", None), ("sqlite", None), ("sqlite", "external")]
)
async def test_tasks_are_listed_by_their_latest_update(
    team, coded, make_board, serve, connect, engine, context
):
    server = serve(make_board(*coded, engine=engine))
    client = await connect(server.url, server.token("run", context))
    oldest = await send(client, {"text": "go"}, workflow="ship", context="c")
    a, b, c = [await send(client, text, skill="shout", context=text) for text in ("a", "cc", "c")]
    await send(client, "yes", to=oldest)

    async def ids(**filters):
        return [task.id for task in await pages(client, **filters)]

    assert await ids() == [oldest.id, c.id, b.id, a.id]
    assert await ids(context_id="c") == [oldest.id, c.id]
    assert await ids(status_timestamp_after=b.status.timestamp) == [oldest.id, c.id, b.id]
    assert await ids(status=TaskState.TASK_STATE_REJECTED) == []
    with pytest.raises(errors.InvalidParamsError, match="page token"):
        await client.list_tasks(ListTasksRequest(page_token="nan+1"))


async def test_a_page_reads_only_its_own_runs_even_if_they_share_a_time(
    coded, make_board, serve, connect, monkeypatch
):
    client = await connect(serve(make_board(*coded, engine="sqlite")).url)
    with monkeypatch.context() as patch:
        now = time.time()
        patch.setattr(time, "time", lambda: now)
        ids = [(await send(client, text, skill="shout")).id for text in "abcde"]
    read, summaries = [], SqliteStore.summaries

    def counted(store, wanted):
        read.append(len(found := summaries(store, wanted)))
        return found

    monkeypatch.setattr(SqliteStore, "summaries", counted)

    assert [task.id for task in await pages(client)] == ids[::-1]
    assert read == [3, 3, 1]


async def test_every_subscriber_gets_the_same_events(server, connect, gate):
    task = await send(await connect(server.url, polling=True), "go", skill="hold")
    client = await connect(server.url, streaming=True)
    streams = [client.subscribe(SubscribeToTaskRequest(id=task.id)) for _ in range(2)]
    for stream in streams:
        await anext(stream)
    gate.set()

    one, other = [[each async for each in stream][-4:] for stream in streams]

    assert one == other
    assert len({each.status_update.status.message.message_id for each in one[:2]}) == 2
