"""What goes to a model and what comes back, whichever provider serves it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from callboard import Tool

_BYTES_PER_TOKEN = 3
"""English has about four, and code and other scripts have fewer."""


@dataclass(frozen=True)
class Said:
    """A message of plain text."""

    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True)
class Call:
    """A model's call of a tool. `arguments` is whatever it wrote, which may not be an object."""

    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class Result:
    """What a call gave."""

    call: Call
    text: str


@dataclass(frozen=True)
class Reply:
    """A model's turn."""

    text: str
    calls: Sequence[Call]
    input_tokens: int
    output_tokens: int
    cut_short: bool
    original: Any = field(repr=False)
    """The turn as its client must send it back, with the model's reasoning."""


Turn = Said | Reply | Result
Part = Literal["tools", "schema", "temperature"]


@dataclass(frozen=True)
class Request:
    """A conversation so far. With `schema`, the server is asked to hold the reply to it."""

    turns: Sequence[Turn]
    tools: Sequence[Tool] = ()
    schema: Mapping[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    def estimate(self) -> int:
        """Guess the number of tokens, erring on the high side."""
        calls = [call for turn in self.turns if isinstance(turn, Reply) for call in turn.calls]
        return estimate(
            *(turn.text for turn in self.turns),
            *(json.dumps(call.arguments) for call in calls),
            *(tool.description + json.dumps(dict(tool.parameters)) for tool in self.tools),
        )


def estimate(*texts: str) -> int:
    """Guess the number of tokens in some texts."""
    return sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_PER_TOKEN + 1


class Client(Protocol):
    """The way to one model. `str` gives the model's name."""

    async def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Send one request, and pass on its text as it arrives."""


class UnsupportedError(Exception):
    """The model cannot take a part of the request, and would answer without it."""

    def __init__(self, part: Part) -> None:
        self.part = part
