"""Starting, following and steering runs."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any, Self
from urllib.parse import quote

from fastapi import Header, Query, Request, Response
from pydantic import model_validator

from callboard_server.api import shapes
from callboard_server.api.routing import (
    EVENT_STREAM,
    HistoryPage,
    TheCaller,
    TheGateway,
    event_stream,
    router,
)
from callboard_server.runs import Starting, trace_id_in

routes = router("runs", "/api/runs")
Wait = Annotated[
    float, Query(ge=0, le=600, description="Seconds to wait for the run to end or need approval.")
]


class NewRun(shapes.Body):
    """A workflow, an agent, or only a task, which the best agent takes."""

    workflow: str | None = None
    """A name, or a path inside the project."""
    agent: str | None = None
    task: str | None = None
    input: Any = None
    run_id: str | None = None
    """Sent again, it starts no second run."""

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if self.workflow and self.agent:
            raise ValueError("name a workflow or an agent, not both")
        if not (self.workflow or self.agent or (self.task or "").strip()):
            raise ValueError("name a workflow or an agent, or give a task")
        return self


class Remark(shapes.Body):
    """What goes in the run's audit trail, beside the token's name."""

    comment: str | None = None


class Answer(Remark):
    """An answer to an approval."""

    step: str | None = None
    """Which step, when several are waiting."""


_NO_REMARK, _NO_ANSWER = Remark(), Answer()


@routes.post("", response_model=shapes.Run, status_code=201)
async def start_run(
    gateway: TheGateway,
    caller: TheCaller,
    body: NewRun,
    request: Request,
    response: Response,
    wait: Wait = 0,
    traceparent: Annotated[str, Header(description="The W3C trace that the run joins.")] = "",
) -> Any:
    """Start a run, which goes on in the background."""
    runs = gateway.runs
    options = Starting(task=body.task, run_id=body.run_id, trace_id=trace_id_in(traceparent))
    if body.workflow:
        run = await runs.start_workflow(caller, body.workflow, body.input, **options)
    else:
        run = await runs.start_agent(caller, body.agent or None, body.input, **options)
    response.headers["Location"] = f"{request.url.path}/{quote(run.id)}"
    return (await runs.wait(caller, run.id, wait)).to_json()


@routes.get("", response_model=shapes.Runs)
async def list_runs(
    gateway: TheGateway,
    caller: TheCaller,
    page: HistoryPage,
    status: shapes.RunStatus | None = None,
) -> Any:
    """List the project's runs, newest first."""
    found = await gateway.runs.list(caller, status=status, **page.window)
    return {"runs": page.of_window(found)}


@routes.get("/{run_id}", response_model=shapes.Run)
async def show_run(gateway: TheGateway, caller: TheCaller, run_id: str, wait: Wait = 0) -> Any:
    """Return a run with its steps, its graph and its audit trail."""
    return (await gateway.runs.wait(caller, run_id, wait)).to_json()


@routes.get("/{run_id}/events", response_class=Response, responses=EVENT_STREAM)
async def follow_run(gateway: TheGateway, caller: TheCaller, run_id: str) -> Response:
    """Stream a run's events from its start, until it ends or waits."""
    await gateway.runs.get(caller, run_id)  # Once the stream has begun, it is too late for a 404.

    async def events() -> AsyncGenerator[dict[str, Any]]:
        async with aclosing(gateway.runs.events(caller, run_id)) as happening:
            async for event in happening:
                yield event.to_json()

    return event_stream(events())


@routes.post("/{run_id}/approve", response_model=shapes.Run)
async def approve_run(
    gateway: TheGateway, caller: TheCaller, run_id: str, body: Answer = _NO_ANSWER, wait: Wait = 0
) -> Any:
    """Approve a waiting step, and go on with the run. A repeat changes nothing."""
    await gateway.runs.approve(caller, run_id, step=body.step, comment=body.comment)
    return (await gateway.runs.wait(caller, run_id, wait)).to_json()


@routes.post("/{run_id}/reject", response_model=shapes.Run)
async def reject_run(
    gateway: TheGateway, caller: TheCaller, run_id: str, body: Answer = _NO_ANSWER
) -> Any:
    """Reject a waiting step, which cancels the run. A repeat changes nothing."""
    run = await gateway.runs.reject(caller, run_id, step=body.step, comment=body.comment)
    return run.to_json()


@routes.post("/{run_id}/cancel", response_model=shapes.Run)
async def cancel_run(
    gateway: TheGateway, caller: TheCaller, run_id: str, body: Remark = _NO_REMARK
) -> Any:
    """Stop a run for good."""
    return (await gateway.runs.cancel(caller, run_id, comment=body.comment)).to_json()


@routes.post("/{run_id}/resume", response_model=shapes.Run)
async def resume_run(gateway: TheGateway, caller: TheCaller, run_id: str, wait: Wait = 0) -> Any:
    """Go on with an interrupted run, or retry a failed one from its failed step."""
    await gateway.runs.resume(caller, run_id)
    return (await gateway.runs.wait(caller, run_id, wait)).to_json()
