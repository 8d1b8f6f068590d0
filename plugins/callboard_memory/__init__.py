"""The service `memory`, and `callboard memory`: what a project's agents keep across runs."""

from __future__ import annotations

from callboard import Command, Service, hookimpl


@hookimpl
def callboard_services() -> list[Service]:
    """Add the service, which is imported when it is first used."""
    return [Service("memory", f"{__name__}.store:Store", check=f"{__name__}.store:retention_days")]


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard memory`."""
    summary = "List, search and delete what agents remember."
    return [Command("memory", summary, f"{__name__}.command:command")]
