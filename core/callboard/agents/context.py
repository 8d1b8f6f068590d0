"""`Context`: what a running agent knows and can use."""

from __future__ import annotations

import asyncio
import concurrent.futures
import copy
from collections import ChainMap
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypedDict, TypeVar, Unpack, overload

from callboard.agents import consent, inner_calls, waiting
from callboard.agents.copy_on_read import CopyOnRead
from callboard.agents.decorator import as_declared
from callboard.agents.handoff import Chain, Handoff
from callboard.agents.inner_handoffs import hand_off
from callboard.agents.once import run_once
from callboard.agents.schemas import TypedSchema
from callboard.agents.tools import as_tool
from callboard.events import EventName
from callboard.journal import keys
from callboard.selection.query import Query
from callboard.services import MEMORY, MODELS, TOOLS, ServiceKey
from callboard.threads import refuse_on_loop

if TYPE_CHECKING:
    from callboard.agents.grants import Grant
    from callboard.agents.invocation import Invocation
    from callboard.catalog.agent import Agent
    from callboard.environment import Environment, StrPath
    from callboard.middleware import ModelCall, ModelReply, Proceed
    from callboard.selection.choice import Choice
    from callboard.services import AskOptions, Memory, Model, PromptOptions, Tool
    from callboard.trust import TrustRequirement

P = ParamSpec("P")
T = TypeVar("T")
Duration = float | str | timedelta


class HandoffOptions(TypedDict, total=False):
    """The keyword arguments of `Context.handoff`."""

    task: str | None
    reason: str | None
    timeout: float | None
    rights: Iterable[str] | None


class Context:
    """What a running agent knows and can use.

    An `@agent` function gets one by declaring a `Context` parameter. Only Callboard creates them.
    """

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation

    @property
    def agent(self) -> Agent:
        """The running agent's own descriptor."""
        return self._invocation.agent

    @property
    def input(self) -> Any:
        """A copy of the agent's input, bound to its schema."""
        return copy.deepcopy(self._invocation.input)

    @property
    def task(self) -> str | None:
        """What the agent is asked to do, in words."""
        return self._invocation.handoff.task

    @property
    def reason(self) -> str | None:
        """Why the work was handed to this agent."""
        return self._invocation.handoff.reason

    @property
    def request(self) -> Any:
        """What started the run: its task, or else its input."""
        header = self._invocation.run.header
        return header.task or copy.deepcopy(header.input)

    @property
    def chain(self) -> tuple[str, ...]:
        """`user`, then the id of each agent that the work passed through on its way here."""
        return self._invocation.handoff.chain.agents()

    @property
    def results(self) -> Mapping[str, Any]:
        """Earlier outputs: of steps by their id, and of handoffs by their agent's short name."""
        return CopyOnRead(self._results())

    @property
    def metadata(self) -> Mapping[str, Any]:
        """The run's metadata, such as its tenant. A resume and a handoff keep it."""
        return CopyOnRead(self._invocation.run.header.metadata)

    @property
    def run_id(self) -> str:
        """The id of the run."""
        return self._invocation.run.header.id

    @property
    def trace_id(self) -> str:
        """32 hexadecimal digits, which every event of the run carries."""
        return self._invocation.run.header.trace_id

    @property
    def attempt(self) -> int:
        """The number of this attempt at the step, from 1."""
        return keys.attempt_of(self._invocation.handoff.key)

    @property
    def idempotency_key(self) -> str:
        """A key that is the same for every attempt at this step, to deduplicate side effects."""
        return f"{self.run_id}/{keys.path_of(self._invocation.handoff.key)}"

    @property
    def environment(self) -> Environment:
        """The project, the settings and the user's trust."""
        return self._invocation.run.environment

    @property
    def grant(self) -> Grant:
        """What this agent may touch: its rights, and the folders within its reach."""
        grant, approved = self._invocation.grant, self._invocation.frame.approved
        return replace(grant, rights=grant.rights | approved) if approved else grant

    def path(self, path: StrPath, *, write: bool = False) -> Path:
        """Resolve a path under the agent's grant.

        Args:
            path: Absolute, or relative to where the run was started.
            write: Whether the agent means to change the file.

        Returns:
            The real path, with links followed.

        Raises:
            PermissionDeniedError: It is outside the grant, or the agent lacks the right.
        """
        return self.grant.path(path, write=write)

    async def permit(self, right: str, doing: str) -> None:
        """Require a right, asking the user for it if the run is interactive.

        In a run that was started with `--ask` for this right, it waits for `runs approve`.

        Args:
            right: `read`, `write`, `exec` or `net`.
            doing: A sentence that tells the user what the agent wants to do.

        Raises:
            PermissionDeniedError: The run lacks the right and the user did not grant it.
        """
        await consent.permit(self._invocation, right, doing)

    async def require_approval(self, doing: str) -> None:
        """Suspend the step until a person approves an action. A rejection cancels the run.

        Args:
            doing: What the agent wants to do. The approval holds for this text only.
        """
        await waiting.require_approval(self._invocation, doing, None)

    @overload
    async def once(
        self, name: str, function: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T: ...
    @overload
    async def once(
        self, name: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T: ...
    async def once(
        self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """Call a function, unless this step has a result for `name` already.

        The result is recorded, and replayed after a crash, a wait or a retry. A crash during the
        call itself repeats it, so give the other side `idempotency_key` too.

        Args:
            name: Identifies the call within this agent's step. In a loop, make it unique.
            function: A sync or async function. A sync one runs in a thread.
            *args: Its positional arguments.
            **kwargs: Its keyword arguments.

        Returns:
            Its result, as the type that its return annotation declares, or else as JSON values.
        """
        return await run_once(
            self._invocation, name, partial(function, *args, **kwargs), lasting=True
        )

    def once_sync(
        self, name: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do what `once` does, from an agent that is not async."""
        result: T = self._blocking("once", partial(self.once, name, function, *args, **kwargs))
        return result

    async def record(
        self, name: str, function: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Await a function whose result changes, such as a build, and that a prompt depends on.

        The result is recorded, and replayed after a crash or a wait, as a tool's is. Unlike with
        `once`, a retry calls the function again, and so does each further call with this name.
        """
        work = partial(function, *args, **kwargs)
        result: T = await run_once(self._invocation, name, work, lasting=False)
        return result

    @overload
    async def wait_for(
        self,
        name: str,
        *,
        schema: type[T],
        timeout: Duration | None = None,
        message: str | None = None,
    ) -> T: ...
    @overload
    async def wait_for(
        self,
        name: str,
        *,
        schema: Mapping[str, Any] | None = None,
        timeout: Duration | None = None,
        message: str | None = None,
    ) -> Any: ...
    async def wait_for(
        self,
        name: str,
        *,
        schema: Any = None,
        timeout: Duration | None = None,
        message: str | None = None,
    ) -> Any:
        """Return the data that is sent to the run under `name`, by `runs send`.

        Until it comes the step is suspended, and holds no process: the agent is cancelled, and
        later runs again from the top, with its recorded calls replayed.

        Args:
            name: The event's name. Each wait for it takes the next data sent.
            schema: A JSON Schema or a type, such as a pydantic model, that the data must fit.
            timeout: Seconds, a `timedelta`, or a duration such as `2d`.
            message: What people see while the run waits.

        Raises:
            TimedOutError: Nothing was sent in time.
        """
        return await waiting.wait_for_event(self._invocation, name, schema, timeout, message)

    def wait_for_sync(self, name: str, **options: Any) -> Any:
        """Do what `wait_for` does, from an agent that is not async."""
        return self._blocking("wait_for", partial(self.wait_for, name, **options))

    async def trust(self, need: TrustRequirement) -> None:
        """Require the user's trust in something that a project's file names.

        The user is asked if the run is interactive.

        Raises:
            PermissionDeniedError: The project is not trusted with `need`.
        """
        if not await self._invocation.run.consent.grant_trust(need):
            raise need.refusal()

    @property
    def model(self) -> Model:
        """The model service. `ask` is short for calling it."""
        return self.service(MODELS)

    @overload
    async def ask(self, prompt: str, *, schema: type[T], **options: Unpack[PromptOptions]) -> T: ...
    @overload
    async def ask(self, prompt: str, **options: Unpack[AskOptions]) -> Any: ...
    async def ask(self, prompt: str, **options: Any) -> Any:
        """Send a prompt to a language model, and count its tokens against the run.

        Args:
            prompt: The user's message.
            **options: See `AskOptions`. `schema` may also be a type, such as a pydantic model.

        Returns:
            Text, or with `schema` a value that fits it, which for a type is an instance of it.

        Raises:
            OperationError: No model could be reached, or it gave no usable answer.
            LimitExceededError: The agent's turns ran out, or the prompt or the answer is too long.
            RunLimitError: The run's budget ran out.
        """
        if "tools" in options:
            options["tools"] = [as_tool(each, self) for each in options["tools"] or ()]
        if isinstance(schema := options.get("schema"), Mapping | None):
            return await self.model.ask(self, prompt, **options)
        typed = TypedSchema(schema)
        options["schema"] = typed.json_schema
        return typed.parse(await self.model.ask(self, prompt, **options), "The model's answer")

    async def call_model(
        self,
        call: ModelCall,
        send: Proceed[ModelCall, ModelReply],
        *,
        choose_model: Callable[[], Awaitable[str]] | None = None,
    ) -> ModelReply:
        """Pass one request through the middleware, and count its tokens. Agents use `ask`.

        This is for a plugin that implements the model service.

        Args:
            call: The request.
            send: Makes the request, as the middleware has left it.
            choose_model: Returns the name to use for `call.model`. A reply that is replayed does
                without it, and so needs no server.
        """
        return await inner_calls.call_model(self._invocation, call, send, choose_model)

    async def call_tool(self, tool: Tool, arguments: Mapping[str, Any]) -> str:
        """Call a tool for a model, through the middleware.

        Returns:
            What to tell the model. If the tool failed or was refused, it starts with `Error: `.

        Raises:
            RunLimitError: The tool reached a limit of the run.
        """
        text, _ = await inner_calls.call_tool(self._invocation, tool, arguments)
        return text

    def tools(self) -> AbstractAsyncContextManager[Sequence[Tool]]:
        """Open the tools that this agent may use: `async with context.tools() as tools`."""
        return inner_calls.recording_calls(self._invocation, self.service(TOOLS).open(self))

    @property
    def memory(self) -> Memory:
        """What the project's agents remember across runs."""
        return self.service(MEMORY)

    @overload
    def service(self, name: ServiceKey[T]) -> T: ...
    @overload
    def service(self, name: str) -> object: ...
    def service(self, name: str) -> object:
        """Return a plugin's service.

        Args:
            name: Its `ServiceKey`, which gives the result its type, or its name as a string.

        Raises:
            OperationError: No plugin provides it.
        """
        service = self._invocation.run.services.get(name)
        return service.for_context(self) if hasattr(type(service), "for_context") else service

    def agents(
        self,
        *,
        capabilities: Iterable[str] = (),
        language: str | None = None,
        tags: Iterable[str] = (),
        context: str | None = "internal",
    ) -> list[Agent]:
        """Return the active agents that this one can see, its workflow's own included.

        Args:
            capabilities: Capabilities that an agent must all have.
            language: A language that it must know. An agent that names none knows all.
            tags: Tags that it must all have.
            context: `internal` or `external`: only the agents visible there. None is no filter.
        """
        return self._invocation.lookup.agents(Query.of(None, capabilities, language, tags, context))

    def find(self, name: str) -> Agent:
        """Return the agent that `handoff` would run for this name, or raise `NotFoundError`."""
        return self._invocation.lookup.find(name, self.agent)

    @property
    def scope(self) -> Mapping[str, Agent]:
        """The agents that the workflow defines around this step, by slug."""
        return dict(self._invocation.lookup.scoped)

    def select(
        self,
        task: str | None = None,
        *,
        capabilities: Iterable[str] = (),
        language: str | None = None,
        tags: Iterable[str] = (),
        context: str | None = "internal",
        limit: int | None = 5,
    ) -> Choice:
        """Rank the agents that this one can see. No fallback agent is returned.

        Args:
            task: The job, in words.
            capabilities: Capabilities that an agent must all have.
            language: A language that it must know. An agent that names none knows all.
            tags: Tags that it must all have.
            context: `internal` or `external`: only the agents visible there. None is no filter.
            limit: The most candidates to return. None is all.
        """
        query = Query.of(task, capabilities, language, tags, context)
        return self._invocation.lookup.select(query, limit=limit, fallback=False)

    @overload
    async def handoff(
        self,
        agent: Callable[..., Awaitable[T]],
        input: Any = None,
        **options: Unpack[HandoffOptions],
    ) -> T: ...
    @overload
    async def handoff(
        self, agent: Callable[..., T], input: Any = None, **options: Unpack[HandoffOptions]
    ) -> T: ...
    @overload
    async def handoff(
        self, agent: str | Agent, input: Any = None, **options: Unpack[HandoffOptions]
    ) -> Any: ...
    async def handoff(
        self,
        agent: str | Agent | Callable[..., Any],
        input: Any = None,
        *,
        task: str | None = None,
        reason: str | None = None,
        timeout: float | None = None,
        rights: Iterable[str] | None = None,
    ) -> Any:
        """Run another agent inside this step, and return its output.

        Args:
            agent: The agent, its name, or its `@agent` function. For a function, the output has
                the type that it declares. Otherwise it is JSON values.
            input: Its input, as values that can be stored as JSON.
            task: What to do, in words.
            reason: Why it is handed the work, for the run's record.
            timeout: The seconds that it may take.
            rights: The most rights that it gets. It never gets more than this agent has.

        Raises:
            CallboardError: That agent failed. The subclass says how.
        """
        invocation = self._invocation
        handoff = Handoff(
            key=invocation.handoff.key,
            input=input,
            task=task,
            reason=reason,
            timeout=timeout,
            results=self._results(),
            chain=Chain(self.agent.id, invocation.handoff.chain),
            callers=(*invocation.handoff.callers, self.agent.id),
            rights=tuple(invocation.grant.narrowed(rights).ceiling),
        )
        if not callable(agent):
            return await hand_off(invocation, agent, handoff)
        found = invocation.lookup.registry.find_function(agent)
        return as_declared(found, await hand_off(invocation, found, handoff))

    @overload
    def handoff_sync(
        self,
        agent: Callable[..., Awaitable[T]],
        input: Any = None,
        **options: Unpack[HandoffOptions],
    ) -> T: ...
    @overload
    def handoff_sync(
        self, agent: Callable[..., T], input: Any = None, **options: Unpack[HandoffOptions]
    ) -> T: ...
    @overload
    def handoff_sync(
        self, agent: str | Agent, input: Any = None, **options: Unpack[HandoffOptions]
    ) -> Any: ...
    def handoff_sync(
        self, agent: str | Agent | Callable[..., Any], input: Any = None, **options: Any
    ) -> Any:
        """Do what `handoff` does, from an agent that is not async."""
        return self._blocking("handoff", partial(self.handoff, agent, input, **options))

    def emit(self, name: str, **data: Any) -> None:
        """Send an event to whoever follows the run.

        Args:
            name: An `EventName`, such as `HANDOFF_TEXT` for streamed text, or a name of your own.
            **data: The event's data, as JSON values.
        """
        invocation = self._invocation
        if name != EventName.HANDOFF_TEXT or "text" not in data:
            invocation.run.emit(name, {"key": invocation.handoff.key, **data})
        elif invocation.run.middleware.holds_text:
            invocation.text_was_held = True
        else:
            invocation.run.emit_text(**{"key": invocation.handoff.key, **data})

    def count_usage(self, **counts: int) -> None:
        """Add to the step's usage, such as `input_tokens` and `output_tokens`."""
        self._invocation.count_usage(counts)

    def count_reply(self, reply: ModelReply) -> None:
        """Count the tokens and the cost of a reply that did not come back through `call_model`."""
        self._invocation.count_usage(reply.usage, reply.model, reply.cost)

    @property
    def run_cost(self) -> float:
        """The US dollars that the whole run has spent so far, on models whose price is known."""
        return self._invocation.run.usage.cost

    @property
    def run_usage(self) -> Mapping[str, int]:
        """The usage of the whole run so far."""
        return dict(self._invocation.run.usage.tokens)

    def _blocking(self, name: str, work: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        refuse_on_loop(name)
        self._invocation.require_running()
        try:
            return asyncio.run_coroutine_threadsafe(work(), self._invocation.run.loop).result()
        except concurrent.futures.CancelledError:  # An agent's `except Exception` would take it.
            raise asyncio.CancelledError from None

    def _results(self) -> Mapping[str, Any]:
        return ChainMap(self._invocation.outputs, self._invocation.handoff.results)  # type: ignore[arg-type]
