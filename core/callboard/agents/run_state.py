"""What all the agent calls of one run share."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Mapping
from typing import Any

from callboard.agents.consent import Consent
from callboard.agents.grants import Grant
from callboard.agents.middleware_stack import MiddlewareStack
from callboard.environment import Environment
from callboard.events import EventBus, EventName, event_of
from callboard.journal.records import RunHeader
from callboard.journal.resume import RunUsage
from callboard.plugin.manager import PluginManager
from callboard.plugin.services import ServiceRegistry


class RunState:
    """One run while this process executes it: its header, its usage and its user's consent."""

    def __init__(
        self,
        header: RunHeader,
        usage: RunUsage,
        environment: Environment,
        plugins: PluginManager,
        services: ServiceRegistry,
        events: EventBus,
        middleware: MiddlewareStack,
    ) -> None:
        self.header = header
        self.usage = usage
        self.usage_lock = threading.Lock()
        self.environment = environment
        self.limits = environment.limits
        self.plugins = plugins
        self.services = services
        self.events = events
        self.middleware = middleware
        self.loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self.consent = Consent(environment, Grant.from_json(header.grant), self.emit)
        self.remote_text: dict[str, list[str]] | None = None
        """On a worker, its call's `RemoteCall.text`."""

    def on_loop(self, function: Callable[..., None], *arguments: Any) -> None:
        """Call a function on the run's event loop: at once if this is its thread."""
        if threading.get_ident() == self._loop_thread:
            function(*arguments)
        elif not self.loop.is_closed():
            self.loop.call_soon_threadsafe(function, *arguments)

    def emit(self, name: str, data: Mapping[str, Any]) -> None:
        """Send an event of this run to the board's listeners."""
        if self.events.has_listeners:
            self.events.emit(self.header, name, data)

    def emit_text(self, key: str, text: str, **data: Any) -> None:
        """Send a piece of an agent's text to the listeners, and to `Runs.stream`."""
        data = {"key": key, "text": text, **data}
        if self.remote_text is not None:
            self.remote_text.setdefault(key, []).append(str(text))
            if self.header.id in self.events.followed:  # Its subscribers would get the text twice.
                self.events.notify_listeners(event_of(self.header, EventName.HANDOFF_TEXT, data))
                return
        self.events.buffer_text(self.header.id, text)
        self.emit(EventName.HANDOFF_TEXT, data)
