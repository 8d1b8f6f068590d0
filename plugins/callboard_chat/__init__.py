"""The service `conversations`, and `callboard chat`: talk to whichever agent fits each message."""

from __future__ import annotations

from typing import TYPE_CHECKING

import callboard
from callboard import Command, hookimpl

if TYPE_CHECKING:
    from callboard import Setting


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[chat]`."""
    from callboard_chat.options import SETTINGS

    return SETTINGS


@hookimpl
def callboard_services() -> list[callboard.Service]:
    """Add the service, which is imported when it is first used."""
    from callboard.services import CONVERSATIONS

    return [callboard.Service(CONVERSATIONS, f"{__name__}.service:ConversationService")]


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `callboard chat`."""
    summary = "Talk to your agents. The best one answers each message."
    return [Command("chat", summary, f"{__name__}.command:command")]
