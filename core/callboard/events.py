"""The events of a run, emitted live or rebuilt from its journal."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from callboard.imports import resolve
from callboard.journal import keys
from callboard.journal.records import Record, RunHeader
from callboard.plugin.manager import Hook, PluginManager

logger = logging.getLogger("callboard.events")


class EventName(StrEnum):
    """The names of the events that Callboard emits. Each is equal to its string."""

    RUN_START = "run:start"
    RUN_WAIT = "run:wait"
    RUN_END = "run:end"
    RUN_SIGNAL = "run:signal"
    RUN_NOTE = "run:note"
    RUN_ASK = "run:ask"
    RUN_ANSWER = "run:answer"
    STEP_UPDATE = "step:update"
    HANDOFF_START = "handoff:start"
    HANDOFF_TEXT = "handoff:text"
    HANDOFF_TOOL = "handoff:tool"
    HANDOFF_NOTE = "handoff:note"
    HANDOFF_COMPLETE = "handoff:complete"
    EXECUTION_GRAPH = "execution:graph"


@dataclass(frozen=True)
class Event:
    """Something that happened in a run.

    Attributes:
        name: An `EventName`, or a name that an agent chose in `Context.emit`.
        run_id: The run.
        trace_id: The run's 32 hexadecimal digits, for tracing.
        time: Seconds since the epoch.
        data: JSON values that depend on the name. Do not change them.
    """

    name: str
    run_id: str
    trace_id: str
    time: float
    data: Mapping[str, Any]

    def to_json(self) -> dict[str, Any]:
        """Return the event with its data beside its other fields."""
        own = {"event": self.name, "run_id": self.run_id, "trace_id": self.trace_id}
        return {**own, "time": self.time, **self.data}


def event_of(
    header: RunHeader, name: str, data: Mapping[str, Any], at: float | None = None
) -> Event:
    """Build an event of a run, by default of now. Those about the whole run name its workflow."""
    named = {**data, "workflow": header.workflow} if name.startswith("run:") else data
    return Event(str(name), header.id, header.trace_id, time.time() if at is None else at, named)


@dataclass(frozen=True)
class EventListener:
    """Receives every event of the runs that a board executes.

    Attributes:
        name: Names the listener in `callboard plugins` and in diagnostics.
        handle: Takes an `Event`, and may be an import string. It runs on the run's own thread,
            so it must be quick. An exception becomes a diagnostic, and the run goes on.
    """

    name: str
    handle: Callable[[Event], None] | str


LISTENERS = Hook.of("callboard_event_listeners", EventListener)


class EventBus:
    """Sends events to listeners, subscribers and the log. None of them can fail a run."""

    def __init__(self, plugins: PluginManager) -> None:
        self._plugins = plugins
        self._subscribers: list[Callable[[Event], object]] = []
        self.text_buffers: dict[str, list[str]] = {}
        """The text that each background run has streamed so far, by its id."""
        self.followed: set[str] = set()
        """The runs that the board follows on a remote engine, which brings it their text."""

    @property
    def has_listeners(self) -> bool:
        """Whether anyone listens. If not, building an event is wasted work."""
        listeners = self._subscribers or self._plugins.collect(LISTENERS)
        return bool(listeners) or logger.isEnabledFor(logging.INFO)

    def has_readers(self, run_id: str) -> bool:
        """Say whether a subscriber or `Runs.stream` could receive a run's text."""
        return bool(self._subscribers) or run_id in self.text_buffers

    def buffer_text(self, run_id: str, text: str) -> None:
        """Keep a piece of text for `Runs.stream`, if the run is in the background."""
        if (chunks := self.text_buffers.get(run_id)) is not None:
            chunks.append(text)

    def subscribe(self, subscriber: Callable[[Event], object]) -> Callable[[], None]:
        """Call `subscriber` with each event, until the function returned is called."""
        self._subscribers.append(subscriber)
        return lambda: self._subscribers.remove(subscriber)

    def emit(self, header: RunHeader, name: str, data: Mapping[str, Any]) -> None:
        """Send an event to the log, the listeners and the subscribers."""
        event = event_of(header, name, data)
        self.notify_listeners(event)
        self.notify_subscribers(event)

    def notify_listeners(self, event: Event) -> None:
        """Send an event to the log and the listeners only."""
        subject = event.data.get("key", event.run_id)
        logger.info("%s %s", event.name, subject, extra={"event": event.to_json()})
        for added in self._plugins.collect(LISTENERS).values():
            with added.plugin.guard("listener-failed", f"The listener {added.record.name}"):
                resolve(added.record.handle)(event)

    def notify_subscribers(self, event: Event) -> None:
        """Send an event to subscribers only, as when a worker's listeners have had it."""
        for subscriber in tuple(self._subscribers):
            try:
                subscriber(event)
            except Exception:
                logger.exception("A subscriber failed on %s.", event.name)


def handoff_event(key: str, handoff: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return `handoff:complete` for a handoff that has its duration, and `handoff:start` before."""
    data = {"key": key, "attempt": keys.attempt_of(key), "to": handoff["agent"]}
    data |= {name: handoff.get(name) for name in ("from", "agent", "task", "reason")}
    if handoff.get("seconds") is None:
        return EventName.HANDOFF_START, data
    data |= {name: handoff.get(name) for name in ("status", "seconds", "error", "usage")}
    return EventName.HANDOFF_COMPLETE, data | {
        "success": handoff["status"] not in ("failed", "cancelled")
    }


def record_event(record: Record) -> tuple[str, dict[str, Any]] | None:
    """Return the event for a record that is not about a handoff."""
    key, kind, data = record
    if kind == "status":
        names = {"running": EventName.RUN_START, "waiting": EventName.RUN_WAIT}
        name = names.get(data["status"], EventName.RUN_END)
        return name, {field: data.get(field) for field in ("status", "output", "error")}
    if kind == "step" and "from" not in data:
        fields = {field: data.get(field) for field in ("kind", "status", "task", "error")}
        return EventName.STEP_UPDATE, {"key": key.partition(":")[0], **fields}
    return (EventName.RUN_SIGNAL, data) if kind == "signal" else None


def events_of(header: RunHeader, record: Record, started: set[str]) -> Iterator[Event]:
    """Yield a record's events. `started` holds the handoffs whose start has been yielded."""

    def handoff_events(key: str, handoff: Mapping[str, Any]) -> Iterator[Event]:
        if key not in started:
            started.add(key)
            name, data = handoff_event(key, {**handoff, "seconds": None})
            yield event_of(header, name, data, handoff["started"])
        for index, inner in enumerate(handoff.get("handoffs", ())):
            yield from handoff_events(f"{key}>{index}", inner)
        if "seconds" in handoff:
            name, data = handoff_event(key, handoff)
            yield event_of(header, name, data, handoff["started"] + handoff["seconds"])

    if found := record_event(record):
        yield event_of(header, *found, record.data.get("at") or record.data["started"])
    elif record.kind == "step":
        yield from handoff_events(record.key.partition(":")[0], record.data)
