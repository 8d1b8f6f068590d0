"""`Callboard`: the entry point for the command line, the server and programs that embed it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar, Unpack, overload

from callboard.agents.grants import Grant
from callboard.catalog.agent import Agent
from callboard.catalog.catalog import Catalog
from callboard.catalog.registry import Registry
from callboard.diagnostics import Diagnostic
from callboard.environment import Ask, Environment, Progress, StrPath
from callboard.errors import NotFoundError, ValidationError, naming_extras
from callboard.plugin.info import Plugin
from callboard.plugin.loader import Discover, GivenPlugins
from callboard.plugin.manager import PluginManager
from callboard.rendering import Renderers, Report
from callboard.selection.choice import Choice
from callboard.selection.pipeline import Pipeline
from callboard.selection.query import Query
from callboard.selection.revising import wants_judge
from callboard.threads import blocking, detached
from callboard.trust import TrustRequirement

if TYPE_CHECKING:
    from callboard.checking import Findings, WorkflowFindings
    from callboard.events import Event
    from callboard.runs.backends.remote_engine import RemoteEngine
    from callboard.runs.backends.worker import Worker
    from callboard.runs.manager import Runs
    from callboard.runs.view import Run
    from callboard.runtime.runtime import Runtime
    from callboard.services import ServiceKey
    from callboard.workflow.model import Workflow

T = TypeVar("T")
LOCAL_ENGINES = ("sqlite", "memory")


class HandoffOptions(TypedDict, total=False):
    """The keyword arguments of `Callboard.handoff`."""

    task: str | None
    reason: str | None
    timeout: float | None
    metadata: Mapping[str, Any] | None


class Callboard:
    """A catalog of agents, a way to choose among them, and a way to run them.

    It never prints or prompts, and shares nothing with another board but its files.

    Args:
        project: The project's folder. By default `CALLBOARD_PROJECT`, or found from the
            working folder upwards.
        sources: More places to read agents from, each `PATH` or `ID=PATH`. They come first.
        isolated: Keep only the agents of `sources` and those registered, with no overlays.
        user: Whether to read the user's own agent folders and settings.
        engine: `sqlite`, whose runs survive a crash, `memory`, or a plugin's, such as `temporal`.
            By default `CALLBOARD_ENGINE`, then the settings, then `sqlite`.
        home: Where to keep runs, trust and caches. By default `CALLBOARD_HOME`, or the user's
            data and cache folders.
        model: A model that overrides every agent's. By default `CALLBOARD_MODEL`.
        allow: Rights for runs beyond reading: `write`, `exec`, `net`.
        paths: Files and folders outside the project that runs may read.
        trust: Trust the project without `callboard trust`. By default `CALLBOARD_TRUST`.
        plugins: Modules or objects with hooks, or a mapping of them by name.
        discover: Whether to load the installed plugins too; `built-in` loads only Callboard's.
        progress: Told of slow work, such as a first download.
        ask: Asked before a right or a trust that is lacking is refused.
        metadata: Labels for every run that this board starts, under each run's own.
        approve: Rights whose every use by a tool waits for `runs.approve`, as with `--ask`.
        sandbox: Confine the commands, scripts and builds of every run to their agent's rights.
            `[tools] sandbox` in the settings turns it on too.
    """

    def __init__(
        self,
        project: StrPath | None = None,
        *,
        sources: Iterable[StrPath] = (),
        isolated: bool = False,
        user: bool = True,
        engine: str | None = None,
        home: StrPath | None = None,
        model: str | None = None,
        allow: Iterable[str] = (),
        paths: Iterable[StrPath] = (),
        trust: bool | None = None,
        plugins: GivenPlugins = (),
        discover: Discover = True,
        progress: Progress | None = None,
        ask: Ask | None = None,
        metadata: Mapping[str, Any] | None = None,
        approve: Iterable[str] = (),
        sandbox: bool = False,
    ) -> None:
        self._metadata = metadata or {}
        self.environment = Environment.find(
            project,
            home=home,
            user=user,
            trust=trust,
            model=model,
            progress=progress,
            ask=ask,
            sandbox=sandbox,
        )
        self.grant = Grant.of(
            self.environment.project, allow, paths, ask=approve, sandbox=self.environment.sandbox
        )
        """What a run may touch, unless it is given another grant."""
        self.engine = engine or self.environment.engine or LOCAL_ENGINES[0]
        """The name of the engine that has this board's runs."""
        self._plugins = PluginManager(self.environment, plugins, discover=discover)
        self._registry = Registry(self.environment, self._plugins, sources, isolated=isolated)
        self._pipeline = Pipeline(self.environment, self._plugins)
        self._renderers = Renderers(self._plugins)
        if self.engine not in LOCAL_ENGINES and self.engine not in self.remote_engines():
            names = ", ".join([*LOCAL_ENGINES, *self.remote_engines()])
            raise ValidationError(
                f"There is no engine '{self.engine}'.", fix=f"Use one of {names}."
            )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close_sync()

    async def close(self) -> None:
        """Interrupt the background runs, which stay resumable, and close files and services."""
        if "runs" in vars(self):
            await self.runs.close()
        if "_runtime" in vars(self):
            await self._runtime.services.close()

    # The catalog

    @property
    def catalog(self) -> Catalog:
        """Every agent, as of the last reload."""
        return self._registry.catalog

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The problems of the settings, the sources and the plugins so far."""
        return [*self.catalog.diagnostics, *self._plugins.diagnostics]

    def agents(
        self,
        *,
        capabilities: Iterable[str] = (),
        language: str | None = None,
        tags: Iterable[str] = (),
        context: str | None = None,
        all: bool = False,
    ) -> list[Agent]:
        """Return the agents that pass every filter.

        Args:
            capabilities: Capabilities that an agent must all have.
            language: A language that it must know. An agent that names none knows all.
            tags: Tags that it must all have.
            context: `internal` or `external`: only the agents visible there. None is no filter.
            all: Include inactive, shadowed and unlisted agents.

        Returns:
            The agents by name, or best first if a capability is given.
        """
        query = Query.of(None, capabilities, language, tags, context, inactive=all)
        isolated = self._registry.isolated
        return self._pipeline.filter(self.catalog, query, all=all, isolated=isolated)

    def agent(self, name: str) -> Agent:
        """Return one agent.

        Args:
            name: Its id, its short name, or the path of its file.

        Raises:
            NotFoundError: No agent has that name.
            ValidationError: Several agents have that short name.
        """
        return self._registry.find(name)

    def get(self, name: str) -> Agent | None:
        """Return the agent with this id, short name or path, or None if there is none."""
        try:
            return self._registry.find(name)
        except NotFoundError:
            return None

    def register(self, agent: Callable[..., Any] | Agent | Workflow) -> Agent:
        """Add an agent to this board's catalog, under the source `local`.

        Args:
            agent: An `@agent` function, an `Agent`, or a `Workflow` to call as an agent.

        Returns:
            The agent as the catalog has it.

        Raises:
            ValidationError: It is none of those, or its id is taken.
        """
        return self._registry.register(agent.as_agent() if hasattr(agent, "as_agent") else agent)

    def reload(self) -> Catalog:
        """Read the files that have changed, and return the new catalog."""
        return self._registry.reload()

    def watch(self) -> AsyncIterator[Catalog]:
        """Yield the catalog now and after each change on disk, reloading it meanwhile."""
        with naming_extras():
            from callboard.catalog.watcher import watch

        return watch(self._registry)

    def check(self, cases: StrPath | None = None, *, pedantic: bool = False) -> Findings:
        """Lint the settings, the plugins, the catalog and the workflows, as `callboard check` does.

        Args:
            cases: A file of routing cases to evaluate too.
            pedantic: Make warnings of the notes that lint rules give.
        """
        from callboard.checking import check

        return check(self._runtime, cases, pedantic=pedantic)

    def plugins(self) -> list[Plugin]:
        """Return every plugin, with what it adds and its problems. This calls all their hooks."""
        from callboard.checking import call_every_hook

        call_every_hook(self._plugins)
        return list(self._plugins.all)

    def untrusted(self, workflows: Iterable[StrPath] = ()) -> list[TrustRequirement]:
        """Return what the project's files name that the user has not trusted yet.

        Args:
            workflows: Workflow files to look at besides the project's own.
        """
        from callboard.checking import trust_requirements

        trust = self.environment.trust
        return [
            each for each in trust_requirements(self._runtime, workflows) if not trust.covers(each)
        ]

    # Selection

    def select(
        self,
        task: str | None = None,
        *,
        capabilities: Iterable[str] = (),
        language: str | None = None,
        tags: Iterable[str] = (),
        context: str | None = None,
        limit: int | None = 5,
        fallback: bool = True,
        among: Callable[[Agent], bool] | None = None,
        judge: bool | None = None,
    ) -> Choice:
        """Rank the agents for a task, for filters, or for both.

        Args:
            task: The job, in words.
            capabilities: Capabilities that an agent must all have.
            language: A language that it must know. An agent that names none knows all.
            tags: Tags that it must all have.
            context: `internal` or `external`: only the agents visible there. None is no filter.
            limit: The most candidates to return. None is all.
            fallback: Return the fallback agent when no other fits.
            among: Only the agents for which this is true, the fallback included.
            judge: Have a model pick among the first candidates. By default `[task] judge`. This
                blocks until the model answers, so in async code pass False and await `route`.

        Returns:
            The candidates, best first, and the reason for each one's place or rejection.
        """
        query = Query.of(task, capabilities, language, tags, context)
        choice = self._pipeline.select(
            self.catalog, query, limit=limit, fallback=fallback, among=among
        )
        if not wants_judge(choice, judge):
            return choice
        # In a thread of its own, since the caller's may have an event loop running.
        ask_judge = partial(blocking(self.route), choice, check_input=False, judge=True)
        return detached(ask_judge).result()

    async def route(
        self,
        choice: Choice,
        *,
        check_input: bool = True,
        judge: bool | None = None,
        grant: Grant | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Choice:
        """Settle who gets a choice's task, as `callboard run` does.

        Args:
            choice: What `select` returned with `judge=False`.
            check_input: Pass over the agents that `accepts` rules out.
            judge: Have a model pick among the first twelve, in a run of its own. By default
                `[task] judge`.
            grant: Where the paths that the task names must be. By default the board's grant.
            run_id: The id of the run to come, so that a repeated request gets the same verdict.
            metadata: Labels to store with the judge's run.

        Returns:
            A choice whose `notes` say who was passed over, and whether the judge failed.
        """
        from callboard.runs.routing import route

        return await route(
            self.runs,
            choice,
            grant or self.grant,
            check_input=check_input,
            judge=judge,
            run_id=run_id,
            metadata=metadata,
        )

    def accepts(self, agent: Agent, task: str, *, grant: Grant | None = None) -> bool:
        """Tell whether a task's words, with any path or code in them, fill an agent's input.

        A read-only agent that takes only a path or code does not accept a request for a change.
        """
        from callboard.agents.requests import missing_input

        return missing_input(agent, task, grant or self.grant) is None

    # Workflows and runs

    def workflow(self, name: StrPath) -> Workflow:
        """Return the workflow with this name or path.

        Raises:
            NotFoundError: There is no such workflow.
            ValidationError: Its file cannot be read.
        """
        return self._runtime.workflows.find(name)

    def workflows(self) -> tuple[list[Workflow], list[Diagnostic]]:
        """Return the workflows of the project and the plugins, and why any could not be read."""
        found = self._runtime.workflows.everything()
        problems = [each for each in found if isinstance(each, Diagnostic)]
        return [each for each in found if not isinstance(each, Diagnostic)], problems

    def check_workflow(self, workflow: Workflow | StrPath) -> WorkflowFindings:
        """Validate a workflow, given as an object, a name or a path, without running it."""
        from callboard.checking import check_workflow

        return check_workflow(self._runtime, workflow)

    def remote_engines(self) -> dict[str, RemoteEngine]:
        """Return the engines that plugins add, by name."""
        from callboard.runs.backends.remote_engine import ENGINES

        return {name: added.record for name, added in self._plugins.collect(ENGINES).items()}

    def worker(self) -> Worker:
        """Return a worker for a remote engine, which has this board's agents and grant."""
        from callboard.runs.backends.worker import Worker

        return Worker(self._runtime, self.grant)

    @cached_property
    def runs(self) -> Runs:
        """Starts, follows and steers this board's runs."""
        from callboard.runs.manager import Runs

        environment, registry = self.environment, self._registry
        arguments = {
            "project": str(environment.project),
            "sources": [f"{source.id}={source.path}" for source in registry.given],
            "isolated": registry.isolated,
            "user": environment.user_home is not None,
            "model": environment.model,
        }
        return Runs(self._runtime, self.engine, self.grant, arguments, self._metadata)

    async def run_workflow(
        self,
        workflow: Workflow | StrPath,
        input: Any = None,
        *,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Run:
        """Run a workflow until it ends or waits. `run_workflow_sync` is the blocking form.

        Args:
            workflow: A `Workflow`, a name or a path.
            input: Its input, as values that can be stored as JSON.
            run_id: Makes the call idempotent: an id that exists means that run, not a new one.
            metadata: Labels to store with the run, which its agents read as `context.metadata`.

        Returns:
            The run. A step that fails gives a failed run, not an exception.

        Raises:
            ValidationError: The workflow or its input is not valid, so nothing ran.
        """
        return await self.runs.run(workflow, input, run_id=run_id, metadata=metadata)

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
        timeout: float | None = None,  # noqa: ASYNC109 - recorded as the agent's failure
        metadata: Mapping[str, Any] | None = None,
    ) -> Any:
        """Run one agent and return its output. `handoff_sync` is the blocking form.

        Args:
            agent: The agent, its name, or its `@agent` function. For a function, the output has
                the type that it declares. Otherwise it is JSON values.
            input: Its input, as values that can be stored as JSON.
            task: What to do, in words. It fills the agent's one required text parameter.
            reason: Why this agent was chosen, for the run's record.
            timeout: The seconds that it may take.
            metadata: Labels to store with the run, which the agent reads as `context.metadata`.

        Raises:
            CallboardError: The agent failed. The subclass says how.
        """
        run = await self.runs.run_agent(
            agent, input, task=task, reason=reason, timeout=timeout, metadata=metadata
        )
        if not callable(agent):
            return run.result()
        from callboard.agents.decorator import as_declared

        return as_declared(self._registry.find_function(agent), run.result())

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Call `listener` with each event of this board's runs.

        Returns:
            A function that ends the subscription.
        """
        return self._runtime.events.subscribe(listener)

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
        return self._runtime.services.get(name)

    def render(
        self,
        subject: Report | Run,
        format: str = "text",
        *,
        width: int | None = None,
        explain: bool = False,
    ) -> str:
        """Present a run or another report through a renderer.

        Args:
            subject: What to present.
            format: The renderer's name, as `--format` takes it.
            width: The terminal's columns, for text that is to be shown in one.
            explain: Include the reasons, as `--explain` does.

        Raises:
            ValidationError: No renderer of that name can present it.
        """
        return self._renderers.present(subject, format, width, explain=explain)

    def require_format(self, format: str, kind: str) -> None:
        """Raise `ValidationError` unless the renderer `format` can present this kind of report."""
        self._renderers.require(format, kind)

    def close_sync(self) -> None:
        """Do what `close` does, from code that is not async."""
        if "_runtime" in vars(self):  # A board that has only listed has nothing open.
            blocking(self.close)()

    if TYPE_CHECKING:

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
        def handoff_sync(self, agent: Any, input: Any = None, **options: Any) -> Any:
            """Do what `handoff` does, from code that is not async."""

    else:
        handoff_sync = blocking(handoff)
    run_workflow_sync = blocking(run_workflow)

    @cached_property
    def _runtime(self) -> Runtime:
        from callboard.runtime.runtime import Runtime

        return Runtime(self.environment, self._plugins, self._registry, self._pipeline)
