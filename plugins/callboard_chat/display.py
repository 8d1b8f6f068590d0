"""Shows one reply as it comes: its text on stdout, and who is at work on stderr."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from callboard import Event, Report
from callboard.commands import Terminal
from callboard.names import printable


class Display:
    """Listens to the run that answers a message. What is in `noted` is not said again."""

    def __init__(self, terminal: Terminal, noted: set[str]) -> None:
        self._terminal = terminal
        self._noted = noted
        self._key: str | None = None
        self._streamed = ""
        self._mid_line = False

    def __call__(self, event: Event) -> None:
        """Take in an event. What a delegate writes is meant for its caller, and is not shown."""
        data = event.data
        if event.name == "handoff:start" and self._key is None:
            self._key = data["key"]
            self._say(f"agent: {data['agent']} ({data['reason']})", "green")
        elif event.name == "handoff:start":
            self._say(f"  {data['from']} asks {data['agent']}")
        elif event.name == "handoff:note" and data["message"] not in self._noted:
            self._noted.add(data["message"])
            self._say(f"note: {data['message']}", "cyan")
        elif event.name == "handoff:tool":
            self._say(f"  tool: {data['tool']}")
        elif event.name == "run:ask":
            self.end_line()
        elif event.name == "handoff:text" and data["key"] == self._key:
            with suppress(OSError):  # The reply is still kept, and `conclude` meets the same error.
                self._write(data["text"])

    def conclude(self, answer: Mapping[str, Any]) -> None:
        """Show whatever of the answer has not been streamed."""
        terminal = self._terminal
        if terminal.format == "json":
            print(json.dumps(answer), file=terminal.stdout, flush=True)
        elif terminal.format != "text":
            terminal.show(Report("reply", answer))
        elif not self._streamed.rstrip().endswith(answer["reply"].strip()):
            self.end_line()
            self._write(answer["reply"])

    def end_line(self) -> None:
        """Leave the cursor at the start of a line."""
        if self._mid_line:
            self._write("\n")

    def _write(self, text: str) -> None:
        if text and self._terminal.format == "text":
            print(printable(text), end="", file=self._terminal.stdout, flush=True)
            self._streamed += text
            self._mid_line = not text.endswith("\n")

    def _say(self, text: str, colour: str | None = None) -> None:
        self.end_line()
        self._terminal.say(text, colour)
