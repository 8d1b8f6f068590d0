"""Passes the events of a remote engine's run, and its agents' text, to a board's subscribers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from callboard.events import Event, EventBus, EventName, event_of, events_of, handoff_event
from callboard.journal.records import Record, RunHeader
from callboard.runs.backends.remote_text import unpack_text


@dataclass
class _Step:
    """A step whose agent is running."""

    record: Mapping[str, Any]
    is_announced: bool
    """Whether subscribers have had a `handoff:start` since the agent last began."""
    sent: dict[str, str] = field(default_factory=dict)
    """The text that they have had since then, by the key of the handoff that wrote it."""


class EventRelay:
    """Emits each event once, however many tasks are following the run.

    Args:
        header: The run's header.
        journal: Its records so far, whose events are not emitted.
        events: The board's bus.
    """

    def __init__(self, header: RunHeader, journal: Sequence[Record], events: EventBus) -> None:
        self._header = header
        self._events = events
        self._position = len(journal)
        self._started: set[str] = set()
        self._steps: dict[str, _Step] = {}
        for record in journal:
            [*events_of(header, record, self._started)]
            if key := _agent_step(record):
                self._steps[key] = _Step(record.data, is_announced=False)
                if not _is_running(record):
                    del self._steps[key]

    @property
    def wants_text(self) -> bool:
        """Whether an agent is running, and anyone would receive its text."""
        return bool(self._steps) and self._events.has_readers(self._header.id)

    def take(self, position: int, record: Record) -> None:
        """Emit the events of the record at this position in the journal, if it is the next."""
        if position != self._position:
            return
        self._position += 1
        events = [*events_of(self._header, record, self._started)]
        if key := _agent_step(record):
            step = self._steps.setdefault(key, _Step(record.data, is_announced=False))
            if events and _starts(events[0], key):
                step.is_announced = True
                self._events.notify_subscribers(events.pop(0))
            if not _is_running(record):
                self.take_text(key, unpack_text(key, record.data, step.sent))
                del self._steps[key]
        for event in events:
            self._events.notify_subscribers(event)

    def take_text(self, key: str, texts: Mapping[str, str]) -> bool:
        """Emit what is new in all that a step has written so far, and say whether anything is.

        A worker that takes over a step writes from the top. If its text differs from the lost
        worker's, a `handoff:start` tells subscribers to begin again.
        """
        if (step := self._steps.get(key)) is None:
            return False
        if not all(_agree(text, step.sent.get(writer, "")) for writer, text in texts.items()):
            step.is_announced, step.sent = False, {}
        added = {
            writer: new
            for writer, text in texts.items()
            if (new := text[len(step.sent.get(writer, "")) :])
        }
        if added and not step.is_announced:
            step.is_announced = True
            self._emit(*handoff_event(key, {**step.record, "seconds": None}))
        for writer, text in added.items():
            step.sent[writer] = texts[writer]
            self._events.buffer_text(self._header.id, text)
            self._emit(EventName.HANDOFF_TEXT, {"key": writer, "text": text})
        return bool(added)

    def _emit(self, name: str, data: Mapping[str, Any]) -> None:
        self._events.notify_subscribers(event_of(self._header, name, data))


def _agent_step(record: Record) -> str | None:
    """Return the key of the step that a record is about, if that step calls an agent."""
    return record.key.partition(":")[0] if record.kind == "step" and "from" in record.data else None


def _is_running(record: Record) -> bool:
    return record.key.endswith(":running") and record.data["status"] == "running"


def _starts(event: Event, key: str) -> bool:
    return event.name == EventName.HANDOFF_START and event.data["key"] == key


def _agree(text: str, other: str) -> bool:
    return text.startswith(other) or other.startswith(text)
