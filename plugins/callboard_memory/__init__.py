"""The service `memory`, and `callboard memory`: what a project's agents keep across runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import callboard
from callboard import Command, hookimpl

if TYPE_CHECKING:
    from callboard import Setting


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[memory]`."""
    from callboard_memory.options import SETTINGS

    return SETTINGS


@hookimpl
def callboard_services() -> list[callboard.Service]:
    """Add the service, which is imported when it is first used."""
    from callboard.services import MEMORY

    return [callboard.Service(MEMORY, f"{__name__}.service:MemoryService")]


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard memory`."""
    summary = "List, search and delete what agents remember."
    return [Command("memory", summary, f"{__name__}.command:command")]
