"""The routes that start, read, stream and control runs."""

from typing import Annotated, Any, Self
from urllib.parse import quote

from fastapi import Header, Query, Request, Response
from pydantic import AliasChoices, Field, model_validator

from callboard import ValidationError
from callboard_server.api import schemas
from callboard_server.api.dependencies import CallerDep, FacadeDep
from callboard_server.api.pagination import HistoryPage
from callboard_server.api.routing import EVENT_STREAM, event_stream, router
from callboard_server.facade.runs import StartOptions, parse_trace_id

routes = router("runs", "/api/runs")
Wait = Annotated[
    float, Query(ge=0, le=600, description="Seconds to wait for the run to end or to wait.")
]
Time = Annotated[
    float | None, Query(ge=0, description="Bounds the start, in seconds since the epoch.")
]
Labels = Annotated[
    tuple[str, ...],
    Query(description="`KEY=VALUE`: only runs whose metadata has it. All must match."),
]


class NewRun(schemas.Body):
    """A workflow, an agent, or only a task, which the best agent takes."""

    workflow: str | None = None
    """A name, or a path inside the project."""
    agent: str | None = None
    task: str | None = None
    input: Any = None
    run_id: str | None = None
    """Sent again, it starts no second run."""
    metadata: schemas.Json | None = None
    """Labels to store with the run. The server's middleware may change them."""
    judge: bool | None = None
    """Whether a model picks among the best candidates. By default `judge` under `[task]`."""

    @model_validator(mode="after")
    def _require_one_target(self) -> Self:
        if self.workflow and self.agent:
            raise ValueError("name a workflow or an agent, not both")
        if not (self.workflow or self.agent or (self.task or "").strip()):
            raise ValueError("name a workflow or an agent, or give a task")
        return self


class Remark(schemas.Body):
    """What goes in the run's audit trail, beside the token's name."""

    comment: str | None = None


class Answer(Remark):
    """An answer to an approval."""

    step: str | None = None
    """Which step, when several are waiting."""
    key: str | None = None
    """In place of `step`, the `key` of the wait that was shown. If that is over, it is a 409."""


class SentData(schemas.Body):
    """Data for a run's `wait_for`."""

    name: str
    """The name that the run waits for."""
    data: Any = None
    key: str | None = None
    """The `key` of the wait that was shown. If that is over, it is a 409, and nothing is kept."""


class Rerun(schemas.Body):
    """Where a rerun starts."""

    step: str = Field(validation_alias=AliasChoices("step", "from"))
    """The id or the key of the first step to run again. It may also be sent as `from`."""


_NO_REMARK, _NO_ANSWER = Remark(), Answer()


@routes.post("", response_model=schemas.Run, status_code=201)
async def start_run(
    facade: FacadeDep,
    caller: CallerDep,
    body: NewRun,
    request: Request,
    response: Response,
    wait: Wait = 0,
    traceparent: Annotated[str, Header(description="The W3C trace that the run joins.")] = "",
) -> Any:
    """Start a run, which goes on in the background."""
    runs = facade.runs
    options = StartOptions(
        task=body.task,
        run_id=body.run_id,
        trace_id=parse_trace_id(traceparent),
        metadata=body.metadata,
    )
    if body.workflow:
        run = await runs.start_workflow(caller, body.workflow, body.input, **options)
    else:
        run = await runs.start_agent(
            caller, body.agent or None, body.input, judge=body.judge, **options
        )
    response.headers["Location"] = f"{request.url.path}/{quote(run.id)}"
    return runs.to_json(caller, await runs.wait(caller, run.id, wait))


@routes.get("", response_model=schemas.Runs)
async def list_runs(
    facade: FacadeDep,
    caller: CallerDep,
    page: HistoryPage,
    status: schemas.RunStatus | None = None,
    meta: Labels = (),
    words: Annotated[str, Query(description="Each is in the id, the workflow or the task.")] = "",
    workflow: str | None = None,
    agent: Annotated[str | None, Query(description="The id of one of its `agents`.")] = None,
    since: Time = None,
    until: Time = None,
) -> Any:
    """List the project's runs, newest first."""
    found = await facade.runs.list(
        caller,
        status=status,
        metadata=_parse(meta),
        words=words,
        workflow=workflow,
        agent=agent,
        since=since,
        until=until,
        **page.window,
    )
    return {"runs": page.of_window(found)}


@routes.get("/{run_id}", response_model=schemas.Run)
async def show_run(facade: FacadeDep, caller: CallerDep, run_id: str, wait: Wait = 0) -> Any:
    """Return a run with its steps, its graph and its audit trail."""
    return facade.runs.to_json(caller, await facade.runs.wait(caller, run_id, wait))


@routes.get("/{run_id}/events", response_class=Response, responses=EVENT_STREAM)
async def follow_run(facade: FacadeDep, caller: CallerDep, run_id: str) -> Response:
    """Stream a run's events from its start, until it ends or waits."""
    await facade.runs.get(caller, run_id)  # Once the stream has begun, it is too late for a 404.
    return event_stream(facade.events.stream(run_id))


@routes.post("/{run_id}/approve", response_model=schemas.Run)
async def approve_run(
    facade: FacadeDep, caller: CallerDep, run_id: str, body: Answer = _NO_ANSWER, wait: Wait = 0
) -> Any:
    """Approve a waiting step, and go on with the run. After a rejection, it is a 409."""
    await facade.runs.approve(caller, run_id, **body.model_dump())
    return facade.runs.to_json(caller, await facade.runs.wait(caller, run_id, wait))


@routes.post("/{run_id}/reject", response_model=schemas.Run)
async def reject_run(
    facade: FacadeDep, caller: CallerDep, run_id: str, body: Answer = _NO_ANSWER
) -> Any:
    """Reject a waiting step, which cancels the run. After an approval, it is a 409."""
    run = await facade.runs.reject(caller, run_id, **body.model_dump())
    return facade.runs.to_json(caller, run)


@routes.post("/{run_id}/send", response_model=schemas.Run)
async def send_to_run(
    facade: FacadeDep, caller: CallerDep, run_id: str, body: SentData, wait: Wait = 0
) -> Any:
    """Send data to a run's `wait_for`, and go on with the run. Data that comes early is kept."""
    await facade.runs.send(caller, run_id, body.name, body.data, key=body.key)
    return facade.runs.to_json(caller, await facade.runs.wait(caller, run_id, wait))


@routes.post("/{run_id}/rerun", response_model=schemas.Run, status_code=201)
async def rerun_run(
    facade: FacadeDep,
    caller: CallerDep,
    run_id: str,
    body: Rerun,
    request: Request,
    response: Response,
    wait: Wait = 0,
) -> Any:
    """Start a new run that keeps the results before a step, and runs the rest as it is today."""
    run = await facade.runs.rerun(caller, run_id, body.step)
    response.headers["Location"] = f"{request.url.path.rsplit('/', 2)[0]}/{quote(run.id)}"
    return facade.runs.to_json(caller, await facade.runs.wait(caller, run.id, wait))


@routes.post("/{run_id}/cancel", response_model=schemas.Run)
async def cancel_run(
    facade: FacadeDep, caller: CallerDep, run_id: str, body: Remark = _NO_REMARK
) -> Any:
    """Stop a run for good."""
    return facade.runs.to_json(
        caller, await facade.runs.cancel(caller, run_id, comment=body.comment)
    )


@routes.post("/{run_id}/resume", response_model=schemas.Run)
async def resume_run(facade: FacadeDep, caller: CallerDep, run_id: str, wait: Wait = 0) -> Any:
    """Go on with an interrupted run, or retry a failed one from its failed step."""
    await facade.runs.resume(caller, run_id)
    return facade.runs.to_json(caller, await facade.runs.wait(caller, run_id, wait))


def _parse(labels: Labels) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for key, equals, value in (each.partition("=") for each in labels):
        if not (key and equals) or parsed.setdefault(key, value) != value:
            raise ValidationError("meta: write KEY=VALUE, with one value for each key.")
    return parsed
