"""Talking to agents."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import Request

from callboard import CallboardError, Event
from callboard_server.api import shapes
from callboard_server.api.routing import (
    EVENT_STREAM,
    HistoryPage,
    TheCaller,
    TheGateway,
    event_stream,
    router,
)
from callboard_server.caller import Caller
from callboard_server.gateway import Gateway
from callboard_server.problems import document, respond

routes = router("conversations", "/api/conversations")
_AGENT_FAILED = 424
"""Failed Dependency: the request was sound, and so is the server."""


class Message(shapes.Body):
    """What the user says."""

    message: str
    agent: str | None = None
    """Who answers. By default the best external agent."""


@routes.get("", response_model=shapes.Conversations)
def list_conversations(gateway: TheGateway, caller: TheCaller, page: HistoryPage) -> Any:
    """List conversations, the latest first."""
    return {"conversations": page.of_window(gateway.conversations.list(caller, **page.window))}


@routes.post("", response_model=shapes.Reply, responses=EVENT_STREAM)
async def begin_conversation(
    gateway: TheGateway, caller: TheCaller, body: Message, request: Request
) -> Any:
    """Have a first message answered. `Accept: text/event-stream` streams the reply."""
    return await _send(gateway, caller, body, request, None)


@routes.post("/{id}/messages", response_model=shapes.Reply, responses=EVENT_STREAM)
async def continue_conversation(
    gateway: TheGateway, caller: TheCaller, id: str, body: Message, request: Request
) -> Any:
    """Have a further message answered. `Accept: text/event-stream` streams the reply."""
    return await _send(gateway, caller, body, request, id)


@routes.get("/{id}", response_model=shapes.ConversationDetail)
def show_conversation(gateway: TheGateway, caller: TheCaller, id: str) -> Any:
    """Return a conversation with its messages."""
    return gateway.conversations.get(caller, id)


@routes.delete("/{id}", status_code=204)
def delete_conversation(gateway: TheGateway, caller: TheCaller, id: str) -> None:
    """Erase a conversation. Its runs stay until they are pruned."""
    gateway.conversations.delete(caller, id)


async def _send(
    gateway: Gateway, caller: Caller, body: Message, request: Request, conversation: str | None
) -> Any:
    run_id, answer = await gateway.conversations.prepare(
        caller, body.message, conversation, body.agent
    )
    heard: asyncio.Queue[Event | None] = asyncio.Queue()

    async def converse() -> dict[str, Any]:
        try:
            with gateway.runs.listening(run_id, heard.put_nowait):
                return {"event": "reply", **await answer}
        except CallboardError as error:
            return {"event": "error", **document(error, _AGENT_FAILED, run_id=run_id)}
        finally:
            heard.put_nowait(None)

    # The reply is kept even if whoever asked has gone.
    outcome = asyncio.shield(gateway.spawn(converse()))

    async def events() -> AsyncGenerator[dict[str, Any]]:
        while event := await heard.get():
            yield event.to_json()
        yield await outcome

    if "text/event-stream" in request.headers.get("accept", ""):
        return event_stream(events())
    reply = await outcome
    return reply if reply.pop("event") == "reply" else respond(reply)
