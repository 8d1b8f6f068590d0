"""A message is stored when it is sent, and its reply is whatever its run produces."""

import asyncio

import pytest

from callboard import Context, Service, agent, hookimpl
from callboard.testing import HttpError

STREAM = {"Accept": "text/event-stream"}


@pytest.fixture
def agents(team, gate):
    @agent
    async def poet(context: Context) -> str:
        """Write half a line, and the rest once the gate opens."""
        context.emit("handoff:text", text="Roses ")
        while not gate.is_set():
            await asyncio.sleep(0.01)
        context.emit("handoff:text", text="are red")
        await asyncio.sleep(0)
        return "Roses are red"

    @agent
    async def asker(context: Context) -> str:
        """Ask for a colour, and then go on writing until the gate opens."""
        colour = await context.wait_for("colour", message="Which colour?")
        context.emit("handoff:text", text=f"So, {colour}")
        while not gate.is_set():
            await asyncio.sleep(0.01)
        return f"It is {colour}."

    return poet, asker


@pytest.fixture
def server(agents, make_board, serve):
    return serve(make_board(*agents, engine="sqlite"))


@pytest.fixture
def send(http, read_events):
    """Send a message, hang up once it is stored, and return its conversation's and run's paths."""

    def send(message, path=None, **body):
        url = f"{path}/messages" if path else "/api/conversations"
        with http.stream("POST", url, json={"message": message, **body}, headers=STREAM) as sent:
            stored = next(e for e in read_events(sent.iter_lines()) if e["event"] == "stored")
        return f"/api/conversations/{stored['conversation']}", f"/api/runs/{stored['run_id']}"

    return send


def said(http, path):
    return [(each["content"], each.get("status")) for each in http.get(path).json()["messages"]]


def test_whoever_attaches_later_gets_the_text_so_far_and_the_rest(
    http, send, gate, read_events, eventually
):
    path, _ = send("A poem", agent="poet")
    eventually(lambda: said(http, path) == [("A poem", None), ("Roses ", "running")])

    with http.stream("GET", f"{path}/events") as stream:
        events = read_events(stream.iter_lines())
        first = next(events)
        gate.set()
        *between, last = events

    assert first["messages"][1]["content"] == "Roses "
    assert "".join(each.get("text", "") for each in between) in ("", "are red")
    assert (
        last["messages"][1].items() >= {"content": "Roses are red", "status": "succeeded"}.items()
    )


def test_a_stopped_reply_keeps_its_text_is_retold_and_is_retried_once(
    http, send, gate, scripted_model, eventually
):
    scripted_model.always("Roses.")
    path, run = send("A poem", agent="poet")
    eventually(lambda: said(http, path)[1][0])
    retry = {"message": "A poem", "agent": "poet", "replaces": run.rpartition("/")[2]}
    assert http.post(f"{path}/messages", json=retry).status_code == 409
    http.post(f"{run}/cancel")
    assert said(http, path) == [("A poem", None), ("Roses ", "stopped")]

    other, run = send("A poem", agent="poet")
    eventually(lambda: said(http, other)[1][0])
    http.post(f"{run}/cancel")
    http.post(f"{other}/messages", json={"message": "Make it shorter", "agent": "greeter"})
    heard = [each["content"] for each in scripted_model.requests[-1].messages[1:]]
    assert heard == ["A poem", "Roses ", "Make it shorter"]

    gate.set()
    assert [http.post(f"{path}/messages", json=retry).status_code for _ in "12"] == [200, 409]
    assert said(http, path) == [("A poem", None), ("Roses are red", "succeeded")]


def test_a_restarted_server_delivers_the_reply_once(
    server, http, send, agents, make_board, serve, gate, eventually
):
    path, _ = send("A poem", agent="poet")
    eventually(lambda: said(http, path)[1][0])
    server.stop()

    http = serve(make_board(*agents, engine="sqlite")).client()
    eventually(lambda: said(http, path)[1] == ("Roses ", "running"))
    gate.set()

    eventually(lambda: said(http, path) == [("A poem", None), ("Roses are red", "succeeded")])


def test_a_reply_that_waits_says_for_what_and_is_delivered_from_anywhere(
    http, agents, make_board, gate
):
    gate.set()
    problem = http.post("/api/conversations", json={"message": "Paint", "agent": "asker"}).json()
    path = f"/api/conversations/{problem['conversation']}"
    (waiting,) = http.get(path).json()["messages"][1]["waiting"]

    make_board(*agents, engine="sqlite").runs.send_sync(problem["run_id"], "colour", "red")

    assert (problem["status"], waiting["message"]) == (424, "Which colour?")
    assert said(http, path) == [("Paint", None), ("It is red.", "succeeded")]


def test_what_is_written_after_a_wait_is_kept_with_nobody_reading(
    server, http, send, make_board, eventually
):
    path, run = send("Paint", agent="asker")
    http.get(f"{run}?wait=60")
    http.post(f"{run}/send", json={"name": "colour", "data": "red"})
    eventually(lambda: said(http, path)[1] == ("So, red", "running"))

    http.post(f"{run}/cancel")

    stored, id = make_board().service("conversations"), path.rpartition("/")[2]
    wanted = {"content": "So, red", "status": "stopped"}
    eventually(lambda: stored.get(id)["messages"][1].items() >= wanted.items())


def test_a_failed_reply_is_delivered_when_its_run_is_resumed(http, scripted_model):
    scripted_model.reply(HttpError(400, "Out of order."), "Welcome.")
    problem = http.post("/api/conversations", json={"message": "Hi", "agent": "greeter"}).json()
    path = f"/api/conversations/{problem['conversation']}"
    assert "Out of order." in http.get(path).json()["messages"][1]["error"]

    http.post(f"/api/runs/{problem['run_id']}/resume?wait=60")

    assert said(http, path) == [("Hi", None), ("Welcome.", "succeeded")]
    assert http.get(path).json()["messages"][1]["error"] is None


def test_a_conversation_deleted_during_a_reply_stays_deleted(http, send, gate, make_board):
    (here, stopped), (elsewhere, finished) = (send("A poem", agent="poet") for _ in "12")

    http.delete(here)
    make_board().service("conversations").delete(elsewhere.rpartition("/")[2])
    gate.set()

    ends = [http.get(f"{run}?wait=60").json()["status"] for run in (stopped, finished)]
    assert ends == ["cancelled", "succeeded"]
    assert http.get("/api/conversations").json() == {"conversations": []}


def test_the_chosen_agent_belongs_to_the_conversation(http, send, scripted_model):
    scripted_model.always("Done.")
    path, run = send("Hello", agent="coder", keep_agent=True)
    http.get(f"{run}?wait=60")

    def answerer(**body):
        body["message"] = "Welcome our visitors"
        return http.post(f"{path}/messages", json=body).json()["agent"]

    assert http.get(path).json()["chosen_agent"] == "project:coder"
    assert [answerer(agent="greeter"), answerer()] == ["project:greeter", "project:coder"]
    assert http.post(f"{path}/agent", json={"agent": "nobody"}).status_code == 404
    assert http.post(f"{path}/agent", json={"agent": None}).json()["chosen_agent"] is None
    assert answerer() == "project:greeter"
    assert "visitors" in http.get(path).json()["messages"][-1]["reason"]


def test_the_judges_reason_is_kept_with_the_reply(http, scripted_model):
    scripted_model.reply({"agent": "project:coder", "reason": "It asks for code."}, "Done.")

    body = {"message": "Refactor this source code", "judge": True}
    id = http.post("/api/conversations", json=body).json()["conversation"]

    (_, reply) = http.get(f"/api/conversations/{id}").json()["messages"]
    assert (reply["content"], "It asks for code" in reply["reason"]) == ("Done.", True)


def test_a_bound_token_steers_and_follows_only_its_own(server, scripted_model):
    scripted_model.always("Welcome.")
    mine, other = (server.client(server.token("run", tags=["front"])) for _ in "12")
    reply = mine.post("/api/conversations", json={"message": "Welcome our visitors"}).json()
    path = f"/api/conversations/{reply['conversation']}"

    assert "visitors" in mine.get(path).json()["messages"][1]["reason"]
    assert mine.post(f"{path}/agent", json={"agent": "poet"}).status_code == 404
    assert other.post(f"{path}/agent", json={"agent": None}).status_code == 404
    assert other.get(f"{path}/events").status_code == 404


def test_a_service_that_has_only_the_released_methods_still_answers(make_board, serve, write):
    class Echo:
        def __init__(self, environment):
            pass

        async def send(self, board, message, *, context, tags, run_id):
            about = {"conversation": "c", "agent": "echo", "fallback": False}
            return about | {"reply": message, "run_id": run_id}

    class Plugin:
        @hookimpl
        def callboard_services(self):
            return [Service("conversations", Echo)]

    write("callboard.toml", '[plugins]\ndisable = ["chat"]')
    http = serve(make_board(plugins=[Plugin()])).client()

    assert http.post("/api/conversations", json={"message": "Hi"}).json()["reply"] == "Hi"
