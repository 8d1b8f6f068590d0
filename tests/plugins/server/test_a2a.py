"""The official A2A client against a real server, in both protocols."""

import asyncio
from contextlib import AsyncExitStack
from uuid import uuid4

import httpx
import pytest
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers import get_data_parts, get_message_text, new_data_part
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    TaskState,
)
from a2a.utils import errors
from fastapi import FastAPI

from callboard import agent
from callboard_server import create_app

CARD = "/.well-known/agent-card.json"
COMPLETED, WORKING = TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_WORKING
WAITING, CANCELED = TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_CANCELED
both_protocols = pytest.mark.parametrize("protocol", ["1.0", "0.3"])


@pytest.fixture
def protocol():
    return "1.0"


@pytest.fixture
async def connect(protocol):
    async with AsyncExitStack() as stack:

        async def connect(url, token=None, **config):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            http = httpx.AsyncClient(headers=headers, timeout=60, trust_env=False, verify=False)
            card = await A2ACardResolver(
                await stack.enter_async_context(http), url
            ).get_agent_card()
            del card.supported_interfaces[protocol == "1.0"]
            assert [each.protocol_version for each in card.supported_interfaces] == [protocol]
            config = ClientConfig(**{"streaming": False, **config}, httpx_client=http)
            return await create_client(card, config)

        yield connect


@pytest.fixture
async def client(server, connect):
    return await connect(server.url)


def request(*parts, to=None, context=None, id=None, **metadata):
    parts = [Part(text=each) if isinstance(each, str) else each for each in parts]
    parts = [each if isinstance(each, Part) else new_data_part(each) for each in parts]
    message = Message(message_id=id or uuid4().hex, role=Role.ROLE_USER, parts=parts)
    message.MergeFrom(Message(task_id=to and to.id, context_id=context, metadata=metadata))
    return SendMessageRequest(message=message)


async def send(client, *parts, **options):
    [response] = [each async for each in client.send_message(request(*parts, **options))]
    return response.task


def output(task):
    assert task.status.state == COMPLETED, task
    [part] = task.artifacts[0].parts
    return part.text or get_data_parts([part])[0]


def skills(response):
    return {skill["id"].partition(":")[2] for skill in response.json()["skills"]}


def post(http, method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http.post("/a2a", json=body, headers={"A2A-Version": "1.0"})


def message(text, **fields):
    return {"messageId": uuid4().hex, "role": "ROLE_USER", "parts": [{"text": text}], **fields}


def test_the_card_has_the_external_agents_as_skills(server, http):
    response = http.get(CARD)
    assert {"greeter", "coder", "shout"} <= skills(response)
    assert skills(response).isdisjoint({"sharpie", "peek", "retired"})
    assert response.json()["url"] == f"{server.url}/a2a"
    assert "securitySchemes" not in response.json()
    internal = http.get(CARD, headers={"X-Agent-Visibility-Context": "internal"})
    assert "sharpie" in skills(internal)


def test_behind_a_proxy_the_card_has_the_address_that_was_used(make_board, serve):
    server = serve(make_board(), hosts=["agents.test"])
    headers = {"Host": "agents.test", "X-Forwarded-Proto": "https"}
    card = server.client(server.token("read")).get(CARD, headers=headers).json()
    assert card["url"] == "https://agents.test/a2a"


def test_a_malformed_request_logs_no_traceback(http, caplog):
    assert post(http, "SendMessage", message=7).json()["error"]["code"] == -32602
    assert "Traceback" not in caplog.text


def test_the_card_follows_the_catalog(http, write, eventually):
    unchanged = {"If-None-Match": http.get(CARD).headers["ETag"]}
    assert http.get(CARD, headers=unchanged).status_code == 304
    write("agents/poet.md", "---\nname: poet\ndescription: Rhymes.\n---\nRhyme.")
    eventually(lambda: http.get(CARD, headers=unchanged).status_code == 200)
    assert "poet" in skills(http.get(CARD))


def test_the_card_takes_a_token_and_shows_what_that_covers(server):
    token = server.token("read", tags=["front"])
    assert server.client().get(CARD).status_code == 401
    response = server.client(token).get(CARD)
    assert skills(response) == {"greeter", "shout"}
    assert response.json()["security"] == [{"token": []}]


async def test_a_mounted_server_gives_its_own_address(make_board, coded, serve, connect):
    inner = create_app(board := make_board(*coded))
    outer = FastAPI(lifespan=inner.router.lifespan_context)
    outer.mount("/team", inner)
    client = await connect(f"{serve(board, outer).url}/team")
    assert output(await send(client, "hi", skill="shout")) == "HI"


@both_protocols
async def test_a_message_names_a_skill_or_has_one_selected(client, http):
    task = await send(client, "quiet", skill="shout")
    assert output(task) == "QUIET"
    assert http.get(f"/api/runs/{task.id}").json()["output"] == "QUIET"
    assert output(await send(client, "Turn a text into capitals")) == "TURN A TEXT INTO CAPITALS"


@both_protocols
async def test_data_is_the_input_and_keeps_its_integers(make_board, serve, connect):
    @agent
    def kinds(values: list) -> dict:
        """Name the type of each value."""
        return {"kinds": [type(value).__name__ for value in values]}

    client = await connect(serve(make_board(kinds)).url)
    task = await send(client, {"values": [1, 1.5, "1", True]}, skill="kinds")
    assert output(task) == {"kinds": ["int", "float", "str", "bool"]}


async def test_an_integer_too_large_for_data_comes_as_json(make_board, serve, connect):
    @agent
    def large() -> int:
        """Give an odd number that no float holds."""
        return 2**53 + 1

    client = await connect(serve(make_board(large)).url)
    assert output(await send(client, {}, skill="large")) == str(2**53 + 1)


@both_protocols
async def test_a_stream_has_the_text_as_it_comes_then_the_output(server, connect, gate):
    gate.set()
    client = await connect(server.url, streaming=True)
    first, *updates, artifact, last = [
        each async for each in client.send_message(request("go", skill="hold"))
    ]
    assert first.task.status.state == WORKING
    said = [get_message_text(each.status_update.status.message) for each in updates]
    assert said[-2:] == ["op", "en"]
    assert artifact.artifact_update.artifact.parts[0].text == "open"
    assert last.status_update.status.state == COMPLETED


@both_protocols
async def test_a_task_can_be_followed_later(server, connect, gate):
    task = await send(await connect(server.url, polling=True), "go", skill="hold")
    client = await connect(server.url, streaming=True)
    updates = client.subscribe(SubscribeToTaskRequest(id=task.id))
    assert (await anext(updates)).task.status.state == WORKING
    gate.set()
    assert [each async for each in updates][-1].status_update.status.state == COMPLETED


@both_protocols
async def test_tasks_are_fetched_and_cancelled_after_a_restart(make_board, coded, serve, connect):
    before = serve(make_board(*coded, engine="sqlite"))
    done = await send(await connect(before.url), "a", skill="shout", context="talk")
    held = await send(await connect(before.url, polling=True), "b", skill="hold")
    await asyncio.to_thread(before.stop)

    client = await connect(serve(make_board(*coded, engine="sqlite")).url)
    fetched = await client.get_task(GetTaskRequest(id=done.id))
    assert (output(fetched), fetched.context_id) == ("A", "talk")
    assert (await client.cancel_task(CancelTaskRequest(id=held.id))).status.state == CANCELED
    with pytest.raises(errors.TaskNotCancelableError):
        await client.cancel_task(CancelTaskRequest(id=done.id))
    with pytest.raises(errors.TaskNotFoundError):
        await client.get_task(GetTaskRequest(id="nothing"))


@both_protocols
async def test_an_approval_is_input_required(client):
    task = await send(client, {"text": "go"}, workflow="ship")
    assert task.status.state == WAITING
    assert get_message_text(task.status.message).startswith("Ship it?")
    assert output(await send(client, "Yes.", to=task)) == "GO"

    task = await send(client, {"text": "go"}, workflow="ship")
    assert (await send(client, {"approve": False}, to=task)).status.state == CANCELED


async def test_only_a_plain_yes_or_no_answers_an_approval(client):
    task = await send(client, {"text": "go"}, workflow="ship")
    for parts in (["yes, but wait"], ["ok?"], [{"approve": "no"}], ["no", {"approve": True}]):
        with pytest.raises(errors.InvalidParamsError, match="still waits"):
            await send(client, *parts, to=task)
    assert (await client.get_task(GetTaskRequest(id=task.id))).status.state == WAITING


async def test_a_yes_that_comes_twice_approves_once(client, write):
    write("workflows/twice.yaml", "steps: [{id: a, approval: First}, {id: b, approval: Second}]")
    task = await send(client, {}, workflow="twice")
    for _ in range(2):
        again = await send(client, "yes", to=task, id="same")
        assert get_message_text(again.status.message).startswith("Second")


async def test_a_late_yes_does_not_approve_the_next_step_of_that_name(client, write):
    write("workflows/inner.yaml", "steps: [{id: sign, approval: B}]")
    write("workflows/twice.yaml", "steps: [{id: sign, approval: A}, {id: then, workflow: inner}]")
    task, answer = await send(client, {}, workflow="twice"), {"approve": True, "step": "sign"}
    await send(client, answer, to=task)
    with pytest.raises(errors.InvalidRequestError, match="approved 'sign' already"):
        await send(client, answer, to=task)


async def test_of_several_approvals_one_must_be_named(client, write):
    branches = "[{id: a, approval: First}, {id: b, approval: Second}]"
    write("workflows/both.yaml", f"steps: [{{id: both, parallel: {branches}}}]")
    task = await send(client, {}, workflow="both")
    with pytest.raises(errors.InvalidParamsError, match="2 steps are waiting"):
        await send(client, "yes", to=task)
    task = await send(client, {"approve": True, "step": "b"}, to=task)
    assert [each["message"] for each in task.status.message.metadata["waiting"]] == ["First"]


async def test_answering_takes_the_role_and_is_audited(server, connect):
    runner, reader = server.token("run"), server.token("read")
    task = await send(await connect(server.url, runner), {"text": "go"}, workflow="ship")
    refused = post(server.client(reader), "SendMessage", message=message("yes", taskId=task.id))
    assert refused.status_code == 403
    assert "role 'run'" in refused.json()["error"]["message"]

    await send(await connect(server.url, runner), "Looks right", {"approve": True}, to=task)
    [entry] = server.client(reader).get(f"/api/runs/{task.id}").json()["audit"]
    assert entry["by"] == "run-0"
    assert entry["comment"].startswith("Looks right")


async def test_a_bound_token_reaches_only_its_own_agents_and_tasks(server, connect):
    free = await connect(server.url, server.token("run"))
    bound = await connect(server.url, server.token("run", context="external"))
    with pytest.raises(errors.InvalidParamsError, match="no agent 'peek'"):
        await send(bound, "README.md", skill="peek")
    task = await send(free, "a", skill="shout", id="1")
    with pytest.raises(errors.TaskNotFoundError):
        await bound.get_task(GetTaskRequest(id=task.id))
    assert (await send(bound, "a", skill="shout", id="1")).id != task.id


async def test_a_repeated_message_is_the_same_task(client):
    first = await send(client, "a", skill="shout", id="1")
    assert (await send(client, "a", skill="shout", id="1")).id == first.id
    assert output(await send(client, "b", skill="shout", id="1")) == "B"


async def test_a_repeat_of_a_cancelled_message_starts_afresh(server, connect):
    client = await connect(server.url, polling=True)
    first = await send(client, "go", skill="hold", id="1")
    await client.cancel_task(CancelTaskRequest(id=first.id))
    second = await send(client, "go", skill="hold", id="1")
    assert (second.id != first.id, second.status.state) == (True, WORKING)


async def test_a_context_keeps_its_agent_and_its_turns(make_board, serve, connect):
    @agent
    def parrot(text: str, history: list | None = None) -> str:
        """Repeat the conversation."""
        return " ".join([*(turn["content"] for turn in history or ()), text])

    client = await connect(serve(make_board(parrot)).url)
    first = await send(client, "one", skill="parrot")
    second = await send(client, "two", context=first.context_id)
    assert (output(second), second.context_id) == ("one one two", first.context_id)


async def test_a_history_of_data_does_not_hold_itself(make_board, serve, connect):
    @agent
    def recall(number: int, history: list | None = None) -> list:
        """Give back what the user has sent."""
        return [turn["content"] for turn in history or () if turn["role"] == "user"]

    client = await connect(serve(make_board(recall)).url)
    for number in range(3):
        task = await send(client, {"number": number}, context="c", skill="recall")

    assert output(task) == ['{"number": 0}', '{"number": 1}']


async def test_a_failure_keeps_its_code(client):
    task = await send(client, "../outside.txt", skill="peek")
    assert task.status.state == TaskState.TASK_STATE_FAILED
    assert task.status.message.metadata["code"] == "PERMISSION_DENIED"


async def test_tasks_are_listed_in_pages(client):
    ids = [(await send(client, text, skill="shout", context="c")).id for text in "abc"]
    waiting = await send(client, {"text": "go"}, workflow="ship")
    first = await client.list_tasks(ListTasksRequest(context_id="c", page_size=2))
    rest = await client.list_tasks(
        ListTasksRequest(context_id="c", page_size=2, page_token=first.next_page_token)
    )
    assert [task.id for task in (*first.tasks, *rest.tasks)] == ids[::-1]
    assert (first.total_size, rest.next_page_token) == (3, "")
    assert [t.id for t in (await client.list_tasks(ListTasksRequest(status=WAITING))).tasks] == [
        waiting.id
    ]


async def test_a_bad_message_is_told_why_and_starts_nothing(client):
    for parts, options, why in [
        (["a"], {"skill": "shuot"}, "Did you mean shout"),
        (["a"], {"skill": 7}, "must be a text"),
        (["a"], {"skill": "shout", "workflow": "ship"}, "only one"),
        (["a"], {"skill": "shout", "allow": "exec"}, "cannot set 'allow'"),
        (["a"], {"skill": "shout", "context": "a b"}, "context id"),
        ([{"txet": "a"}], {"skill": "shout"}, "'text' is missing"),
        ([{"text": "a"}], {}, "does not say what to do"),
        ([Part(raw=b"a")], {"skill": "shout"}, "Files are not accepted"),
        ([Part(text="{", media_type="application/json")], {"skill": "shout"}, "valid JSON"),
    ]:
        with pytest.raises(errors.A2AError, match=why):
            await send(client, *parts, **options)
    assert not (await client.list_tasks(ListTasksRequest())).tasks


def test_push_notifications_are_refused(server, http):
    push = {"taskPushNotificationConfig": {"url": f"{server.url}/health"}}
    refused = post(http, "SendMessage", message=message("a"), configuration=push)
    assert refused.json()["error"]["code"] == -32003


def test_too_many_runs_are_a_429(make_board, coded, serve):
    http = serve(make_board(*coded), max_runs=1).client()
    options = {"metadata": {"skill": "hold"}, "configuration": {"returnImmediately": True}}
    first, second = (post(http, "SendMessage", message=message("a"), **options) for _ in range(2))
    assert (first.status_code, second.status_code) == (200, 429)
    assert second.headers["Retry-After"]


@both_protocols
async def test_metadata_goes_to_the_run_and_comes_back_with_the_task(client, http):
    key = "callboard/metadata"

    task = await send(client, "hi", skill="shout", **{key: {"tenant": 7}})

    assert dict(task.metadata[key]) == {"tenant": 7}
    assert [each["run_id"] for each in http.get("/api/runs?meta=tenant=7").json()["runs"]] == [
        task.id
    ]
    with pytest.raises(errors.A2AError, match="Metadata must be a mapping"):
        await send(client, "hi", skill="shout", **{key: "tenant"})


@both_protocols
async def test_a_task_that_waits_for_data_takes_it_once_and_only_if_it_fits(client, write):
    wait = "wait_for: bid, schema: {type: object, required: [amount]}"
    write("workflows/bids.yaml", f"steps: [{{id: a, {wait}}}, {{id: b, {wait}}}]")
    task = await send(client, "Begin", workflow="bids")
    [waiting] = task.status.message.metadata["waiting"]

    assert (waiting["kind"], waiting["event"]) == ("event", "bid")
    assert "Send 'bid' as a data part." in get_message_text(task.status.message)
    with pytest.raises(errors.InvalidParamsError, match="does not fit"):
        await send(client, "yes", to=task)
    for _ in range(2):
        assert (await send(client, {"amount": 1}, to=task, id="one")).status.state == WAITING
    assert output(await send(client, {"amount": 2}, to=task)) == {"amount": 2}


async def test_beside_an_approval_data_names_its_event(client, write):
    both = "[{id: sign, approval: Go?}, {id: bid, wait_for: bid}]"
    write("workflows/both.yaml", f"steps: [{{id: p, parallel: {both}}}]".replace("Go?", '"Go?"'))
    task = await send(client, "Begin", workflow="both")

    assert "metadata 'event'" in get_message_text(task.status.message)
    assert (await send(client, "no", to=task, event="bid")).status.state == WAITING
    assert output(await send(client, "yes", to=task))["bid"] == "no"
