"""An answer that names the wait that was shown, and what else a run's page asks of the server."""

import asyncio

from callboard import agent


def start(http, workflow, **body):
    run = http.post("/api/runs?wait=60", json={"workflow": workflow, **body}).raise_for_status()
    return f"/api/runs/{run.json()['run_id']}", [each["key"] for each in run.json()["waiting"]]


def test_an_answer_to_a_wait_that_is_over_leaves_the_next_of_that_name_alone(http, write):
    write("workflows/inner.yaml", "steps: [{id: sign, approval: B}]")
    write("workflows/twice.yaml", "steps: [{id: sign, approval: A}, {id: then, workflow: inner}]")
    run, (key,) = start(http, "twice")
    http.post(f"{run}/approve?wait=60", json={"key": key}).raise_for_status()

    again, contrary = (http.post(f"{run}/{v}", json={"key": key}) for v in ("approve", "reject"))

    assert (again.status_code, contrary.status_code) == (409, 409)
    assert "approved 'sign' already" in again.json()["detail"]
    assert [each["key"] for each in http.get(run).json()["waiting"]] == ["then/sign"]


def test_data_for_a_wait_that_is_over_is_not_kept_for_the_next(http, write):
    write("workflows/pay.yaml", "steps: [{id: a, wait_for: pay}, {id: b, wait_for: pay}]")
    run, (key,) = start(http, "pay")
    body = {"name": "pay", "data": 1, "key": key}

    misnamed = http.post(f"{run}/send", json=body | {"name": "other"})
    sent = [http.post(f"{run}/send?wait=60", json=body) for _ in range(2)]

    assert [each.status_code for each in (misnamed, *sent)] == [409, 200, 409]
    assert [each["key"] for each in http.get(run).json()["waiting"]] == ["b"]


def test_waits_are_in_the_order_of_the_items_whichever_came_first(server, http, write):
    last_is_through = asyncio.Event()

    @agent
    async def stall(number: int) -> int:
        """Let the last item overtake the first."""
        if number == 0:
            await last_is_through.wait()
        elif number == 11:
            last_is_through.set()
        return number

    server.board.register(stall)
    steps = "[{id: stall, agent: stall, input: $item}, {id: sign, approval: Go}]"
    write(
        "workflows/all.yaml",
        f"steps: [{{id: all, for_each: {[*range(12)]}, concurrency: 12, steps: {steps}}}]",
    )

    assert start(http, "all")[1] == [f"all[{number}]/sign" for number in range(12)]


def test_usage_and_searches_keep_to_a_bound_tokens_runs(server):
    admin, bound = (server.client(server.token("run", *each)) for each in ([], ["external"]))
    for client in (admin, admin, bound):
        body = {"agent": "shout", "input": "hello", "metadata": {"team": "a"}}
        run = client.post("/api/runs?wait=60", json=body).raise_for_status().json()["run_id"]

    for client, count in ((admin, 3), (bound, 1)):
        assert client.get("/api/usage?by=meta.team").json()["rows"][0]["runs"] == count
        assert len(client.get("/api/runs?words=hello").json()["runs"]) == count
    assert admin.get("/api/usage?by=colour").status_code == 422
    assert admin.get(f"/api/runs/{run}/document").json() == {"text": None, "nodes": []}


def test_markdown_loses_no_text(http):
    def nodes(text):
        return http.post("/api/markdown", json={"text": text}).json()["nodes"]

    for text in ("<b>a</b> [a](b) ![a](b) <http://a.example>", "[a]: http://a.example"):
        assert nodes(text) == [{"tag": "p", "children": [text]}]
    deep = "> " * 200 + "bottom"
    assert nodes(deep) == [{"tag": "pre", "children": [deep]}]


def test_a_document_keeps_a_texts_lists_and_shows_its_links_as_text(http, write):
    text = "Found:\n\n- **one**\n- [two](http://a)"
    write(
        "workflows/w.yaml",
        "steps: [{id: a, approval: A}]\nresult: $input.text\noutput: {approach: output}",
    )
    run, _ = start(http, "w", input={"text": text})
    http.post(f"{run}/approve?wait=60").raise_for_status()

    assert http.get(f"{run}/document").json()["text"] == text.replace("](", "\\](")


def test_health_can_leave_the_models_unchecked(http):
    assert "models" not in http.get("/api/health?models=false").json()
