"""What agents have written of their replies so far. A run's journal has only the whole reply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from callboard import Callboard, Event, EventName
from callboard_support.sqlite import storable


@dataclass
class Draft:
    """One execution of a run, from when it starts or is resumed until it ends or waits."""

    chunks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    activity: str | None = None
    is_over: bool = False

    @property
    def text(self) -> str:
        """The reply so far."""
        return storable("".join(self.chunks))


class Drafts:
    """The draft of each run that a board executes, for as long as anyone is `listening`."""

    def __init__(self) -> None:
        self.by_run: dict[str, Draft] = {}
        self._listeners = 0
        self._unsubscribe: Callable[[], None] = lambda: None

    @contextmanager
    def listening(self, board: Callboard) -> Iterator[None]:
        """Collect drafts. Blocks that overlap share a subscription, so no text is heard twice."""
        if not self._listeners:
            self._unsubscribe = board.subscribe(self._hear)
        self._listeners += 1
        try:
            yield
        finally:
            self._listeners -= 1
            if not self._listeners:
                self._unsubscribe()
                self.by_run.clear()

    def _hear(self, event: Event) -> None:
        data = event.data
        # What a delegate or a step of a sub-workflow writes is meant for the agent that asked.
        is_own = not {">", "/"} & {*str(data.get("key"))}
        if event.name == EventName.HANDOFF_START and is_own:
            self.by_run[event.run_id] = Draft()
        elif event.name == EventName.RUN_NOTE:  # Such as that no worker has taken the run.
            self.by_run.setdefault(event.run_id, Draft()).activity = data.get("message")
        elif (draft := self.by_run.get(event.run_id)) is None:
            return
        elif event.name == EventName.HANDOFF_TEXT and is_own:
            draft.chunks.append(str(data.get("text", "")))
            draft.activity = "Writing"
        elif event.name == EventName.HANDOFF_START:
            draft.activity = f"Asking {data.get('agent')}"
        elif event.name == EventName.HANDOFF_TOOL:
            draft.activity = f"Using {data.get('tool')}"
        elif event.name == EventName.HANDOFF_NOTE and "message" in data:
            draft.notes.append(storable(str(data["message"])))
        elif event.name in (EventName.RUN_END, EventName.RUN_WAIT):
            draft.is_over = True
