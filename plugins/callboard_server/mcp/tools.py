"""The MCP tools. Their docstrings are sent to the client's model as descriptions."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.request_state import RequestStateSecurity
from mcp.types import ToolAnnotations
from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from callboard import (
    CallboardError,
    NotFoundError,
    PermissionDeniedError,
    Run,
    ValidationError,
    __version__,
)
from callboard_server.auth.caller import CONTEXT_VARIABLE, METADATA_KEY, TAGS_VARIABLE, Caller
from callboard_server.auth.placeholders import expanded
from callboard_server.errors import StateError, unknown_as_invalid
from callboard_server.facade.board import BoardFacade
from callboard_server.facade.catalog import SelectOptions
from callboard_server.mcp import results
from callboard_server.mcp.following import Answer, Call, Followed, Follower
from callboard_server.mcp.server import CatalogServer, Identify
from callboard_server.mcp.tasks import Tasks, TaskStarted, takes_tasks

MAX_WAIT_SECONDS = 3600
_DIALOG_SECONDS = 24 * 3600
"""How long the answer to a dialog is accepted. The SDK's ten minutes are too few for a person."""

Wait = Annotated[
    int | None,
    Field(ge=0, le=MAX_WAIT_SECONDS, description="After this long, the run goes on unwatched."),
]
Limit = Annotated[int, Field(ge=1, le=200)]
Offset = Annotated[int, Field(ge=0)]
Mode = Annotated[
    Literal["sync", "async_poll"],
    Field(description="sync waits for the result; async_poll returns at once."),
]
SessionName = Annotated[str | None, Field(max_length=200, description="Same as session_id.")]
Judge = Annotated[bool | None, Field(description="Have a model pick among the best agents.")]
AsyncMode = Annotated[bool, Field(description="Same as mode async_poll.")]

_INSTRUCTIONS = (
    "A catalog of agents and workflows. Use find_agents to choose an agent for a task, and "
    "start_agent_session to have it do the task. Listings come in pages."
)


class Handoff(BaseModel):
    """Work for one agent."""

    model_config = ConfigDict(extra="forbid")

    to: str = Field(validation_alias=AliasChoices("to", "agent", "targetAgent"))
    task: str | None = None
    input: Any = None
    reason: str | None = None
    sender: str | None = Field(None, alias="from", description="Who hands over.")
    context: dict[str, Any] | None = Field(None, description="Background, kept with the reason.")

    def why(self) -> str | None:
        """Return the reason, the sender and the context as one text for the run's record."""
        sender = self.sender and f"from {self.sender}"
        background = results.as_json(self.context) if self.context else None
        return "; ".join(filter(None, [self.reason, sender, background])) or None


def with_environment_filter(caller: Caller) -> Caller:
    """Default the caller's context and tags from the environment variables."""
    tags = () if caller.requested.tags else [expanded(os.environ.get(TAGS_VARIABLE))]
    return caller.with_filter(tags=tags).with_default_context(
        expanded(os.environ.get(CONTEXT_VARIABLE)) or "external"
    )


def create_server(facade: BoardFacade, identify: Identify) -> CatalogServer:
    """Return a server whose tools are the same whatever the catalog holds."""
    tools = Tools(facade, lambda call: identify(call.request_context))
    server = CatalogServer(
        facade,
        identify,
        instructions=_INSTRUCTIONS,
        version=__version__,
        extensions=[Tasks(facade, identify)],
        request_state_security=RequestStateSecurity.ephemeral(ttl=_DIALOG_SECONDS),
    )

    def add(tool: Callable[..., Awaitable[Answer]], name: str = "", *, reads: bool = False) -> None:
        server.add_tool(
            _with_tool_errors(tools.resumable(tool)),
            name or tool.__name__,
            description=" ".join((inspect.getdoc(tool) or "").split()),
            annotations=ToolAnnotations(read_only_hint=reads),
            structured_output=False,
        )

    add(tools.find_agents, reads=True)
    add(tools.list_agent_blueprints, reads=True)
    add(tools.start_agent_session)
    add(tools.resume_agent_session)
    add(tools.get_agent_session_status, reads=True)
    add(tools.get_agent_session_result, reads=True)
    add(tools.list_agent_sessions, reads=True)
    add(tools.stop_agent_session)
    add(tools.orchestrate, "agent-orchestrator")
    return server


class Tools:
    """The tools. Those for sessions accept the argument names of older and newer clients."""

    def __init__(self, facade: BoardFacade, identify: Callable[[Call], Caller]) -> None:
        self._facade = facade
        self._board = facade.board
        self._catalog = facade.catalog
        self._runs = facade.runs
        self._sessions = facade.sessions
        self._identify = identify

    def resumable(self, tool: Callable[..., Awaitable[Answer]]) -> Callable[..., Awaitable[Answer]]:
        """Wrap a tool, so that a call that is repeated with the user's answer starts no new run."""

        @wraps(tool)
        async def wrapper(call: Call, **arguments: Any) -> Answer:
            if state := call.request_state:
                return await Follower(self._facade, call, self._identify(call)).resume(state)
            return await tool(call, **arguments)

        return wrapper

    async def find_agents(
        self,
        call: Call,
        task: str,
        capability: str | None = None,
        language: str | None = None,
        limit: Annotated[int, Field(ge=1, le=20)] = 5,
        judge: Judge = None,
    ) -> str:
        """Find the agents that best fit a task described in words, with the reasons."""
        options = SelectOptions(capabilities=[capability or ""], language=language, limit=limit)
        choice = await self._runs.select(self._identify(call), task, judge=judge, **options)
        candidates = [
            results.agent_summary(each.agent) | {"score": each.score, "reasons": each.reasons}
            for each in choice.candidates
        ]
        best = choice.best and choice.best.id
        found = {"best": best, "fallback": choice.fallback, "agents": candidates}
        more = {
            key: getattr(choice, key) for key in ("judged", "judge_reason", "notes", "workflows")
        }
        return results.as_json(found | {key: value for key, value in more.items() if value})

    async def list_agent_blueprints(
        self,
        call: Call,
        response_format: Literal["markdown", "json"] = "markdown",
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> str:
        """List the agents by name, a page at a time. To choose one, find_agents is quicker."""
        show = partial(results.blueprint, self._board.catalog)
        agents = self._catalog.agents(self._identify(call))
        listing = results.page("agents", agents, show, limit, offset)
        return results.as_json(listing) if response_format == "json" else results.markdown(listing)

    async def start_agent_session(
        self,
        call: Call,
        *,
        prompt: str | None = None,
        agent_name: str | None = None,
        parameters: Annotated[
            dict[str, Any] | None, Field(description="The input, for an agent with a schema.")
        ] = None,
        mode: Mode = "sync",
        session_name: Annotated[
            str | None, Field(max_length=200, description="An id of your choice for the session.")
        ] = None,
        agent_blueprint_name: Annotated[
            str | None, Field(description="Same as agent_name.")
        ] = None,
        async_mode: AsyncMode = False,
        project_dir: Annotated[str | None, Field(description="Only the server's own.")] = None,
        wait_seconds: Wait = None,
        judge: Judge = None,
    ) -> Answer:
        """Give an agent a task in a new session. With no agent_name, the best fit takes it."""
        caller = self._identify(call)
        self._require_own_project(project_dir)
        prompt, input = _prompt_and_input(prompt, parameters)
        agent = agent_name or agent_blueprint_name or None
        session, run = await self._sessions.start(
            caller, session_name, agent, prompt, input, _metadata(call), judge=judge
        )
        seconds = wait_seconds if mode == "sync" and not async_mode else 0
        return await self._answer(call, session, run, seconds)

    async def resume_agent_session(
        self,
        call: Call,
        *,
        session_id: str | None = None,
        prompt: str | None = None,
        mode: Mode = "sync",
        parameters: Annotated[dict[str, Any] | None, Field(description="Only a prompt.")] = None,
        session_name: SessionName = None,
        async_mode: AsyncMode = False,
        wait_seconds: Wait = None,
    ) -> Answer:
        """Send a further prompt to a finished session, whose agent is given the earlier turns."""
        caller, session = self._identify(call), _session(session_id, session_name)
        prompt, input = _prompt_and_input(prompt, parameters)
        if not prompt or input:
            raise ValidationError("A session is resumed with a prompt, and nothing else.")
        run = await self._sessions.resume(caller, session, prompt, _metadata(call))
        seconds = wait_seconds if mode == "sync" and not async_mode else 0
        return await self._answer(call, session, run, seconds)

    async def get_agent_session_status(
        self,
        call: Call,
        session_id: str | None = None,
        wait_seconds: Annotated[int, Field(ge=0, le=MAX_WAIT_SECONDS)] = 0,
        session_name: SessionName = None,
    ) -> Answer:
        """Say whether a session or a run is running, waiting, finished, failed or stopped.

        With wait_seconds, answer as soon as it is no longer running, and ask the user for
        what it waits for.
        """
        caller, session = self._identify(call), _session(session_id, session_name)
        try:
            run = await self._sessions.latest(caller, session)
        except NotFoundError:
            return results.as_json({"session_id": session, "status": "not_existent"})
        followed = Followed(run.id, session, "status", wait_seconds)
        return await Follower(self._facade, call, caller).follow(followed)

    async def get_agent_session_result(
        self, call: Call, session_id: str | None = None, session_name: SessionName = None
    ) -> Answer:
        """Return the last answer of a finished session or run."""
        session = _session(session_id, session_name)
        run = await self._sessions.latest(self._identify(call), session)
        if run.status == "running":
            fix = "Call get_agent_session_status with wait_seconds."
            raise StateError(f"The session '{session}' is still running.", fix=fix)
        return await self._answer(call, session, run, 0)

    async def list_agent_sessions(self, call: Call, limit: Limit = 25, offset: Offset = 0) -> str:
        """List the sessions, the last used first, each with its agent, prompt and status."""
        total, found = await self._sessions.page(self._identify(call), limit, offset)
        more = {"next_offset": offset + limit} if offset + limit < total else {}
        shown = [results.session_summary(session, run) for session, run in found]
        return results.as_json({"total": total, "sessions": shown, **more})

    async def stop_agent_session(
        self, call: Call, session_id: str | None = None, session_name: SessionName = None
    ) -> str:
        """Stop what a session or a run is doing or waiting for. A session can then be resumed."""
        session = _session(session_id, session_name)
        run = await self._sessions.stop(self._identify(call), session)
        return results.as_json(results.status(session, run))

    async def orchestrate(
        self,
        call: Call,
        action: Literal["list-agents", "list-workflows", "handoff", "workflow"],
        *,
        request: Annotated[Handoff | None, Field(description="For handoff.")] = None,
        workflow: Annotated[
            str | dict[str, Any] | None,
            Field(description="For workflow: its id, or {steps: [{id, agent, task, input}]}."),
        ] = None,
        input: Annotated[Any, Field(description="For workflow: its input.")] = None,
        limit: Limit = 25,
        offset: Offset = 0,
        wait_seconds: Wait = None,
    ) -> Answer:
        """List agents or workflows with their inputs, hand work to an agent, or run a workflow."""
        caller = self._identify(call)
        match action:
            case "list-agents":
                agents = self._catalog.agents(caller)
                listing = results.page("agents", agents, results.agent_summary, limit, offset)
                return results.as_json(listing)
            case "list-workflows":
                found, _ = await asyncio.to_thread(self._catalog.workflows, caller)
                listing = results.page("workflows", found, results.workflow_summary, limit, offset)
                return results.as_json(listing)
            case "handoff" if request:
                with unknown_as_invalid():
                    run = await self._runs.start_agent(
                        caller,
                        request.to,
                        request.input,
                        task=request.task,
                        reason=request.why(),
                        metadata=_metadata(call),
                    )
            case "workflow" if workflow:
                run = await self._runs.start_workflow(
                    caller, workflow, input, metadata=_metadata(call)
                )
            case _:
                missing = "request: {to, task, input}" if action == "handoff" else "workflow"
                raise ValidationError(f"The action {action} needs the argument {missing}.")
        return await self._answer(call, None, run, wait_seconds)

    async def _answer(
        self, call: Call, session: str | None, run: Run, seconds: int | None
    ) -> Answer:
        """Wait for a run or, if the client can follow a task and set no time, give it one."""
        if seconds is None and takes_tasks(call.request_context):
            raise TaskStarted(run)
        seconds = self._facade.options.wait_seconds if seconds is None else seconds
        followed = Followed(run.id, session, "result" if session else "outcome", seconds)
        return await Follower(self._facade, call, self._identify(call)).follow(followed)

    def _require_own_project(self, folder: str | None) -> None:
        project = self._board.environment.project
        if folder and ("\0" in folder or Path(os.path.realpath(project / folder)) != project):
            fix = "Leave out project_dir, or start a server in that project."
            raise PermissionDeniedError("This server works in its own project only.", fix=fix)


def _with_tool_errors(tool: Callable[..., Awaitable[Answer]]) -> Callable[..., Awaitable[Answer]]:
    """Re-raise our errors as `ToolError`, since the SDK hides the text of any other."""

    @wraps(tool)
    async def wrapper(*arguments: Any, **keywords: Any) -> Answer:
        try:
            return await tool(*arguments, **keywords)
        except CallboardError as error:
            raise ToolError(f"{error.code} {error}") from error

    return wrapper


def _metadata(call: Call) -> Any:
    """Return the run's metadata. It is not an argument, or the client's model would choose it."""
    return (call.request_context.meta or {}).get(METADATA_KEY)


def _session(session_id: str | None, session_name: str | None) -> str:
    if session := session_id or session_name:
        return session
    raise ValidationError("No session is named.", fix="Pass session_id.")


def _prompt_and_input(
    prompt: str | None, parameters: dict[str, Any] | None
) -> tuple[str | None, dict[str, Any] | None]:
    """Later clients send `{"prompt": ...}` as the parameters of an agent that has no schema."""
    match parameters:
        case {"prompt": str(text), **rest} if not rest and not prompt:
            return text, None
    return prompt or None, parameters
