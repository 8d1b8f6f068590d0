"""The record through which a plugin adds a subcommand."""

from __future__ import annotations

from dataclasses import dataclass

from callboard.host.host import Hook


@dataclass(frozen=True)
class Command:
    """A subcommand of `callboard`. `--help` lists it without importing it."""

    name: str
    help: str
    command: str
    """The import string of a click command."""


COMMANDS = Hook.of("callboard_commands", Command)
