from callboard.testing import HttpError

STREAM = {"Accept": "text/event-stream"}


def test_a_conversation_is_held_listed_and_erased(scripted_model, http):
    scripted_model.reply("Welcome.", "Done.")

    first = http.post("/api/conversations", json={"message": "Welcome our visitors"}).json()
    url = f"/api/conversations/{first['conversation']}"
    second = http.post(f"{url}/messages", json={"message": "Now code", "agent": "coder"}).json()

    assert (first["agent"], first["reply"]) == ("project:greeter", "Welcome.")
    assert (second["agent"], second["reply"]) == ("project:coder", "Done.")
    assert "Welcome." in scripted_model.requests[1].text
    assert len(http.get(url).json()["messages"]) == 4
    assert [each["turns"] for each in http.get("/api/conversations").json()["conversations"]] == [2]
    assert [http.delete(url).status_code, http.get(url).status_code] == [204, 404]


def test_a_reply_streams_and_says_who_gives_it(http, gate, read_events):
    gate.set()

    response = http.post(
        "/api/conversations", json={"message": "Go", "agent": "hold"}, headers=STREAM
    )

    events = list(read_events(response.iter_lines()))
    assert [each["text"] for each in events if "text" in each] == ["op", "en"]
    assert events[-1].items() >= {"event": "reply", "agent": "local:hold", "reply": "open"}.items()


def test_a_failed_reply_names_its_run_and_frees_its_slot(scripted_model, http, read_events):
    scripted_model.always(HttpError(400))
    body = {"message": "Hello", "agent": "greeter"}

    plain = http.post("/api/conversations", json=body)
    *_, last = read_events(http.post("/api/conversations", json=body, headers=STREAM).iter_lines())

    assert (plain.status_code, last["event"]) == (424, "error")
    assert http.get(f"/api/runs/{last['run_id']}").json()["status"] == "failed"
    assert http.get("/api/health").json()["runs"]["active"] == 0


def test_a_message_counts_against_the_limit_on_runs(make_board, coded, serve):
    http = serve(make_board(*coded), max_runs=1).client()
    body = {"message": "Go", "agent": "hold"}

    with http.stream("POST", "/api/conversations", json=body, headers=STREAM):
        assert http.post("/api/conversations", json=body).status_code == 429
        assert http.post("/api/runs", json={"agent": "hold"}).status_code == 429


def test_a_bound_token_has_only_its_own_conversations_and_agents(server):
    mine, other = (server.client(server.token("run", tags=["front"])) for _ in range(2))
    reply = mine.post("/api/conversations", json={"message": "capitals"}).json()
    url = f"/api/conversations/{reply['conversation']}"

    assert mine.post(f"{url}/messages", json={"message": "again"}).json()["reply"] == "AGAIN"
    assert mine.post(f"{url}/messages", json={"message": "x", "agent": "peek"}).status_code == 404
    assert len(mine.get("/api/conversations").json()["conversations"]) == 1
    assert other.get("/api/conversations").json() == {"conversations": []}
    assert other.get(url).status_code == other.delete(url).status_code == 404
    assert other.post(f"{url}/messages", json={"message": "x"}).status_code == 404


def test_the_fallback_answers_no_token_that_it_is_not_for(scripted_model, server):
    scripted_model.always("Hello.")
    inside, outside = server.token("run", "external"), server.token("run", tags=["none"])

    def ask(token):
        return server.client(token).post("/api/conversations", json={"message": "zzz"})

    assert ask(inside).json().items() >= {"agent": "project:greeter", "fallback": True}.items()
    assert ask(outside).status_code == 404
