"""What the coded agents take and return. Their schemas are made from these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Turn:
    """An earlier turn of a conversation."""

    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True)
class Compiled:
    """C# that the compiler accepted, by path, and whether it is now in those files."""

    summary: str
    files: dict[str, str]
    written: bool
    attempts: int


@dataclass(frozen=True)
class GreenBuild:
    """A build that passed, the rounds of repairs that it took, and the files that they changed."""

    command: str
    repairs: int
    changed: list[str]


@dataclass(frozen=True)
class Gap:
    """A file's lines that no test runs, as in `4-7, 12`."""

    file: str
    percent: float
    lines: str


@dataclass(frozen=True)
class Coverage:
    """The share of statements that the tests run, and the files that lack most, worst first."""

    percent: float
    statements: int
    missing: int
    gaps: list[Gap]
