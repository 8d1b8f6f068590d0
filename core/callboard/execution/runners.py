"""The records through which plugins run agents, and serve the agents that run."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from callboard.base.environment import Environment
from callboard.base.errors import OperationError
from callboard.base.imports import resolve
from callboard.base.trust import Need
from callboard.catalog.agent import Agent
from callboard.host.host import Hook, Host

if TYPE_CHECKING:
    from callboard.execution.context import Context

RunFunction = Callable[[Any, "Context"], Awaitable[Any]]


@dataclass(frozen=True)
class Runner:
    """Runs each agent whose descriptor names it. The agent is `context.agent`."""

    name: str
    run: RunFunction | str
    """Takes the checked input and the context. Returns a value, or a `Workflow` to expand."""


@dataclass(frozen=True)
class Service:
    """Something that a board's agents share. It is made on first use, and closed with the board."""

    name: str
    create: Callable[[Environment], Any] | str


@dataclass(frozen=True)
class TrustRule:
    """Tells `callboard trust` what a plugin would start or contact on an agent file's word.

    It is asked about the project's agents only. At run time, the plugin passes the same needs
    to `Context.trust`.
    """

    name: str
    needs: Callable[[Agent, Environment], Iterable[Need]] | str


class Expansion:
    """What a runner returns in place of a value, to have steps run under its own: a `Workflow`."""


RUNNERS = Hook.of("callboard_runners", Runner)
TRUST_RULES = Hook.of("callboard_trust_rules", TrustRule)
SERVICES = Hook.of("callboard_services", Service)


def runner_of(agent: Agent, host: Host) -> RunFunction:
    """Return the function that runs an agent."""
    if not isinstance(agent.runner, str) or ":" in agent.runner:
        function: RunFunction = resolve(agent.runner)
        return function
    if added := host.collect(RUNNERS).get(agent.runner):
        return resolve(added.record.run)
    error = OperationError(
        f"{agent.id} needs the '{agent.runner}' runner, which no installed plugin adds.",
        fix="Install a plugin that does, or choose a coded agent.",
    )
    error.retryable = False
    raise error


class Services:
    """The services of one board."""

    def __init__(self, environment: Environment, host: Host) -> None:
        self._environment = environment
        self._host = host
        self._made: dict[str, Any] = {}
        self._lock = threading.RLock()

    def get(self, name: str) -> Any:
        """Return a service, making it if need be."""
        with self._lock:
            if name not in self._made:
                added = self._host.collect(SERVICES).get(name)
                if added is None:
                    fix = "'callboard plugins' shows what is installed, disabled or broken."
                    raise OperationError(f"No plugin adds the service '{name}'.", fix=fix)
                self._made[name] = resolve(added.record.create)(self._environment)
            return self._made[name]

    async def close(self) -> None:
        """Call `close` on each service that has one, and wait for it if it is async."""
        while self._made:
            name, service = self._made.popitem()
            with self._host.collect(SERVICES)[name].plugin.guard("plugin-hook", f"Closing {name}"):
                if inspect.isawaitable(closing := getattr(service, "close", lambda: None)()):
                    await closing
