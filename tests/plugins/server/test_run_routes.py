import threading
from datetime import timedelta

import httpx

from callboard import agent


def start(http, wait=30, **body):
    response = http.post("/api/runs", params={"wait": wait}, json=body)
    assert response.status_code == 201, response.text
    return response.json()


def test_an_agent_runs_by_name_or_by_being_best_for_the_task(http):
    named, chosen = start(http, agent="shout", input={"text": "a"}), start(http, task="capitals")

    assert (named["status"], named["output"]) == ("succeeded", "A")
    assert (chosen["output"], chosen["steps"][0]["agent"]) == ("CAPITALS", "local:shout")
    assert http.get(f"/api/runs/{named['run_id']}").json() == named


def test_approving_goes_on_and_rejecting_cancels(http):
    first, second = (start(http, workflow="ship", input={"text": "go"}) for _ in range(2))
    assert first["waiting"][0]["message"] == "Ship it?"

    approve = f"/api/runs/{first['run_id']}/approve?wait=30"
    approved = http.post(approve, json={"comment": "Fine."}).json()
    rejected = http.post(f"/api/runs/{second['run_id']}/reject").json()

    assert (approved["output"], approved["audit"][0]["comment"]) == ("GO", "Fine.")
    assert http.post(approve).json() == approved
    assert rejected["status"] == "cancelled"


def test_a_run_can_be_cancelled_in_mid_step(http):
    run = start(http, agent="hold", wait=0)

    assert (run["status"], run["interrupted"]) == ("running", False)
    assert http.post(f"/api/runs/{run['run_id']}/cancel").json()["status"] == "cancelled"


def test_a_failed_run_is_resumed_once_its_cause_is_mended(http, write):
    run = start(http, workflow="workflows/audit.yaml", input={"path": "late.txt"})
    assert run["status"] == "failed"
    write("late.txt", "here")

    assert http.post(f"/api/runs/{run['run_id']}/resume?wait=30").json()["output"] == "here"


def test_a_run_id_sent_again_starts_no_second_run_and_lists_page(http):
    for run_id in ("a", "b", "a", "c"):
        start(http, agent="shout", task="x", run_id=run_id)

    first = http.get("/api/runs?limit=2")
    rest = http.get(first.links["next"]["url"])

    assert [each["run_id"] for each in first.json()["runs"] + rest.json()["runs"]] == [*"cba"]
    assert not rest.links
    assert http.get("/api/runs?status=failed").json() == {"runs": []}


def test_events_stream_live_with_text_and_replay_afterwards(http, gate, read_events):
    url, live = f"/api/runs/{start(http, agent='hold', wait=0)['run_id']}/events", []

    with http.stream("GET", url) as response:
        for event in read_events(response.iter_lines()):
            live.append(event)
            if event["event"] == "handoff:start":
                gate.set()

    recorded = ["run:start", "handoff:start", "handoff:complete", "run:end"]
    assert [each["event"] for each in read_events(http.get(url).iter_lines())] == recorded
    names = [each["event"] for each in live]
    assert names == [*recorded[:2], "handoff:text", "handoff:text", *recorded[2:]]
    assert "".join(each.get("text", "") for each in live) == "open"


def test_past_the_limit_a_run_is_refused_until_there_is_room(make_board, coded, serve, gate):
    http = serve(make_board(*coded), max_runs=2).client()
    held = [start(http, agent="hold", wait=0)["run_id"] for _ in range(2)]

    refused = http.post("/api/runs", json={"agent": "hold"})
    gate.set()
    for run_id in held:
        http.get(f"/api/runs/{run_id}?wait=30")

    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert "2 runs" in refused.json()["detail"]
    assert start(http, agent="hold")["output"] == "open"


def test_bad_requests_say_what_is_wrong_and_start_nothing(http):
    for body, status, words in [
        ({}, 422, "name a workflow or an agent"),
        ({"agent": "shout", "workflow": "ship"}, 422, "not both"),
        ({"agent": "shout", "inputs": {}}, 422, "inputs"),
        ({"agent": "shout", "input": {"text": []}}, 422, "text"),
        ({"agent": "retired", "task": "x"}, 422, "inactive"),
        ({"agent": "nobody"}, 404, "no agent"),
        ({"workflow": "nothing"}, 404, "no workflow"),
    ]:
        response = http.post("/api/runs", json=body)
        assert (response.status_code, words in response.text) == (status, True), response.text
    for content in (b"{", b'{"task": NaN}', rb'{"task": "\ud800"}', b"[" * 100_000):
        assert http.post("/api/runs", content=content).status_code == 400
    assert http.get("/api/runs").json() == {"runs": []}


def test_a_request_cannot_grant_itself_rights_or_reach_outside_the_project(http, tmp_path, project):
    (outside := tmp_path / "outside.yaml").write_text("steps: [{id: a, agent: shout}]")
    (project / "link.yaml").symlink_to(outside)

    for body in [
        {"agent": "shout", "task": "x", "allow": ["exec"]},
        {"agent": "shout", "task": "x", "trust": True},
        *({"workflow": name} for name in (str(outside), "../outside.yaml", "link.yaml")),
    ]:
        assert http.post("/api/runs", json=body).status_code == 403, body
    assert http.get(f"/api/workflows/{outside}").status_code == 403
    assert http.post("/api/runs", json={"workflow": {"steps": []}}).status_code == 422
    run = start(http, agent="peek", input={"path": str(outside)})
    assert run["error"]["code"] == "PERMISSION_DENIED"


def test_machinery_cannot_be_called_by_a_request(make_board, serve):
    @agent(machinery=True)
    def cog() -> int:
        """Turn."""
        return 1

    assert (
        serve(make_board(cog)).client().post("/api/runs", json={"agent": "cog"}).status_code == 404
    )


def test_a_restart_resumes_this_projects_runs_only(make_board, coded, serve, gate, tmp_path):
    (other := tmp_path / "other").mkdir()
    projects = {"ours": tmp_path / "project", "theirs": other}
    for run_id, project in projects.items():
        server = serve(make_board(*coded, engine="sqlite", project=project))
        start(server.client(), agent="hold", run_id=run_id, wait=0)
        server.stop()
    gate.set()

    server = serve(make_board(*coded, engine="sqlite"))

    assert server.client().get("/api/runs/ours?wait=30").json()["output"] == "open"
    assert server.client().get("/api/runs/theirs").status_code == 404
    assert server.board.runs.get_sync("theirs").status == "running"


def test_a_wait_outlasts_the_queue_of_runs_to_resume(make_board, coded, serve, gate):
    server = serve(make_board(*coded, engine="sqlite"))
    for run_id in ("first", "second"):
        start(server.client(), agent="hold", run_id=run_id, wait=0)
    server.stop()
    server = serve(make_board(*coded, engine="sqlite"), max_runs=1)

    threading.Timer(0.3, gate.set).start()

    assert server.client().get("/api/runs/second?wait=30").json()["output"] == "open"


def test_a_killed_server_goes_on_without_repeating_a_step(
    install, write, serve_process, eventually
):
    install(
        "slow",
        """
        import os, time
        from callboard import agent, hookimpl

        @agent
        def note(word: str) -> str:
            "Note a word, and wait for a file of that name."
            with open("log", "a") as log:
                print(word, file=log)
            while not os.path.exists(word):
                time.sleep(0.02)
            return word

        @hookimpl
        def callboard_agents():
            return [note]
        """,
    )
    write(
        "workflows/two.yaml",
        "steps: [{id: a, agent: note, task: a}, {id: b, agent: note, task: b}]",
    )
    log, _ = write("log"), write("a")
    server, url = serve_process()
    httpx.post(f"{url}/api/runs", json={"workflow": "two", "run_id": "r"}, timeout=60)
    eventually(lambda: "b" in log.read_text())
    server.kill()
    server.wait()
    write("b")

    server, url = serve_process()

    assert httpx.get(f"{url}/api/runs/r?wait=30", timeout=60).json()["output"] == "b"
    assert log.read_text().split() == ["a", "b", "b"]
    server.terminate()
    assert "Traceback" not in server.communicate(timeout=30)[1]


def test_a_run_joins_the_trace_of_its_request(http):
    headers = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}

    run = http.post("/api/runs", json={"agent": "shout", "task": "x"}, headers=headers).json()

    assert run["trace_id"] == "ab" * 16


def test_a_bound_token_has_no_claim_on_a_later_run_with_the_id_of_its_own(server):
    client = server.client(server.token("run", "external"))
    client.post("/api/runs?wait=30", json={"agent": "shout", "task": "a", "run_id": "nightly"})
    assert client.get("/api/runs/nightly").json()["output"] == "A"

    server.board.runs.prune_sync(older_than=timedelta(0))
    server.board.runs.run_agent_sync("shout", task="private", run_id="nightly")

    assert client.get("/api/runs/nightly").status_code == 404
    assert client.get("/api/runs").json() == {"runs": []}


def test_metadata_is_stored_shown_and_filters_the_list(server):
    own, other = (server.client(server.token("run", tags=tags)) for tags in (["front"], []))
    labels = {"a": {"tenant": "a", "n": 7}, "b": {"tenant": "x=y"}, "c": {"tenant": "a"}}
    for (run_id, metadata), http in zip(labels.items(), (own, own, other), strict=True):
        body = {"agent": "shout", "task": "hi", "run_id": run_id, "metadata": metadata}
        assert http.post("/api/runs?wait=60", json=body).json()["metadata"] == metadata

    def listed(http, *meta):
        runs = http.get("/api/runs", params={"meta": meta}).json()["runs"]
        assert all(each["metadata"] == labels[each["run_id"]] for each in runs)
        return "".join(each["run_id"] for each in runs)

    assert [listed(other), listed(other, "tenant=a"), listed(own, "tenant=a")] == ["cba", "ca", "a"]
    assert [listed(other, "tenant=a", "n=7"), listed(other, "tenant=x=y")] == ["a", "b"]


def test_bad_metadata_is_refused(http):
    for metadata, status in [(["a"], 422), ({"": 1}, 422), ({"big": "x" * 20_000}, 413)]:
        body = {"agent": "shout", "task": "hi", "metadata": metadata}
        assert http.post("/api/runs", json=body).status_code == status
    for query in ("meta=tenant", "meta==a", "meta=tenant=a&meta=tenant=b"):
        assert "KEY=VALUE" in http.get(f"/api/runs?{query}").json()["detail"]
    assert http.get("/api/runs").json() == {"runs": []}
