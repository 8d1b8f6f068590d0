"""The models of conversations and their replies."""

from __future__ import annotations

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from callboard import Waiting
from callboard_server.api.schemas.common import AsIs, Open

ReplyStatus = Literal["running", "waiting", "interrupted", "succeeded", "failed", "stopped"]


class Conversation(Open):
    """A conversation, as a list shows it. `agent` answered last."""

    id: str
    title: str
    agent: str
    turns: int
    created: float
    updated: float
    chosen_agent: NotRequired[str | None]


class ConversationMessage(Open):
    """A message. Only a reply has more than `role` and `content`, which is its text so far."""

    role: Literal["user", "assistant"]
    content: str
    agent: NotRequired[str]
    fallback: NotRequired[bool]
    run_id: NotRequired[str]
    status: NotRequired[ReplyStatus]
    reason: NotRequired[str | None]
    error: NotRequired[str | None]
    notes: NotRequired[list[str]]
    activity: NotRequired[str | None]
    waiting: NotRequired[list[Waiting]]


class ConversationDetail(Conversation):
    """A conversation with its messages, each with a `role` and a `content`."""

    messages: AsIs[list[ConversationMessage]]


class Conversations(TypedDict):
    """Conversations, the latest first."""

    conversations: list[Conversation]


class Reply(Open):
    """The answer to a message, and who gave it."""

    conversation: str
    agent: str
    fallback: bool
    reply: str
    run_id: str
