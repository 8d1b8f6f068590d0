"""MCP's tasks extension. A task is a run and has its id, so it outlives the server."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp.server.extension import Extension, MethodBinding
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolRequestParams,
    InputResponses,
    RequestParams,
)
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from callboard import CallboardError, Run
from callboard_server.auth.caller import Caller
from callboard_server.facade.board import BoardFacade
from callboard_server.mcp import elicitation, results
from callboard_server.mcp.following import Followed
from callboard_server.mcp.server import Identify, McpRequest

IDENTIFIER = "io.modelcontextprotocol/tasks"
_POLL_MILLISECONDS = 1000


class TaskStarted(MCPError):  # noqa: N818 - it is a tool's result, not an error
    """Raised by a tool to answer with a task, since the SDK lets no tool return one."""

    def __init__(self, run: Run) -> None:
        super().__init__(INTERNAL_ERROR, f"The run {run.id} has started.")
        self.run = run


class _TaskParams(RequestParams):
    task_id: str


class _UpdateParams(_TaskParams):
    input_responses: InputResponses


def takes_tasks(request: McpRequest) -> bool:
    """Say whether the client has declared that it can follow a task."""
    declared = request.session.client_capabilities
    is_modern = request.protocol_version in MODERN_PROTOCOL_VERSIONS
    return is_modern and IDENTIFIER in ((declared and declared.extensions) or {})


class Tasks(Extension):
    """Serves `tasks/get`, `tasks/update` and `tasks/cancel`."""

    identifier = IDENTIFIER

    def __init__(self, facade: BoardFacade, identify: Identify) -> None:
        self._facade, self._identify = facade, identify
        self._runs, self._sessions = facade.runs, facade.sessions

    def methods(self) -> Sequence[MethodBinding]:
        """Return the extension's methods."""
        return [
            self._method("tasks/get", _TaskParams, self._get),
            self._method("tasks/update", _UpdateParams, self._update),
            self._method("tasks/cancel", _TaskParams, self._cancel),
        ]

    async def intercept_tool_call(
        self, params: CallToolRequestParams, ctx: McpRequest, call_next: CallNext
    ) -> HandlerResult:
        """Answer with a task where a tool has started one."""
        try:
            return await call_next(ctx)
        except TaskStarted as started:
            return _working(started.run) | {"resultType": "task"}

    def _method(
        self, name: str, params_type: type[_TaskParams], act: Callable[..., Awaitable[Any]]
    ) -> MethodBinding:
        async def handle(request: McpRequest, params: _TaskParams) -> HandlerResult:
            try:
                return await act(request, self._identify(request), params) or {}
            except CallboardError as error:
                raise MCPError(INVALID_PARAMS, str(error), {"code": error.code}) from error

        return MethodBinding(name, params_type, handle, frozenset(MODERN_PROTOCOL_VERSIONS))

    async def _get(self, request: McpRequest, caller: Caller, params: _TaskParams) -> HandlerResult:
        run = await self._runs.get(caller, params.task_id)
        if run.interrupted and caller.has_role("run"):  # Its stdio server may have been killed.
            run = await self._runs.resume(caller, run.id)
        task = _working(run)
        if run.status == "cancelled":
            return task | {"status": "cancelled"}
        if run.ended:  # `failed` is for faults of the protocol. A tool's error is a result.
            session = await self._sessions.session_of(caller, run.id)
            followed = Followed(run.id, session, "result" if session else "outcome", seconds=0)
            report = followed.report(self._facade, caller, run)
            content = [{"type": "text", "text": results.as_json(report)}]
            result = {"content": content, "isError": bool(run.error), "resultType": "complete"}
            return task | {"status": "completed", "result": result}
        if open_ := elicitation.questions(request, caller, run):
            forms = {k: v.model_dump(by_alias=True, exclude_none=True) for k, v in open_.items()}
            return task | {"status": "input_required", "inputRequests": forms}
        return task

    async def _update(self, _: McpRequest, caller: Caller, params: _UpdateParams) -> None:
        run = await self._runs.get(caller, params.task_id)
        for key, answer in params.input_responses.items():
            await elicitation.deliver(self._runs, caller, run.id, key, answer)

    async def _cancel(self, _: McpRequest, caller: Caller, params: _TaskParams) -> None:
        await self._runs.cancel(caller, params.task_id)


def _working(run: Run) -> dict[str, Any]:
    waits = (f"{each.message} {results.how_to_continue(run, each)}" for each in run.waiting)
    return {
        "taskId": run.id,
        "status": "working",
        "statusMessage": " ".join([f"Run {run.id}: {run.status}.", *waits]),
        "createdAt": results.timestamp(run.created),
        "lastUpdatedAt": results.timestamp(run.updated),
        "ttlMs": None,
        "pollIntervalMs": _POLL_MILLISECONDS,
    }
