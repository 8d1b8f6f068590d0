"""The service `conversations`, and `callboard chat`: talk to whichever agent fits each message."""

from __future__ import annotations

from callboard import Command, Service, hookimpl


@hookimpl
def callboard_services() -> list[Service]:
    """Add the service, which is imported when it is first used."""
    check = f"{__name__}.options:Options.read"
    return [Service("conversations", f"{__name__}.conversations:Conversations", check=check)]


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard chat`."""
    summary = "Talk to your agents. The best one answers each message."
    return [Command("chat", summary, f"{__name__}.command:command")]
