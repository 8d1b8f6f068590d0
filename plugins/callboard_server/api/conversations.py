"""The routes for conversations."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import Request

from callboard import CallboardError, Event
from callboard_server.api import schemas
from callboard_server.api.dependencies import CallerDep, FacadeDep
from callboard_server.api.pagination import HistoryPage
from callboard_server.api.routing import EVENT_STREAM, event_stream, router
from callboard_server.auth.caller import Caller
from callboard_server.error_responses import problem_details, problem_response
from callboard_server.facade.board import BoardFacade

routes = router("conversations", "/api/conversations")
_AGENT_FAILED = 424
"""Failed Dependency: the agent failed, not the request or the server."""


class Message(schemas.Body):
    """What the user says."""

    message: str
    agent: str | None = None
    """Who answers. By default the best external agent."""
    metadata: schemas.Json | None = None
    """Labels to store with this message's run. The server's middleware may change them."""
    judge: bool | None = None
    """Whether a model picks among the best candidates. By default `judge` under `[task]`."""


@routes.get("", response_model=schemas.Conversations)
async def list_conversations(facade: FacadeDep, caller: CallerDep, page: HistoryPage) -> Any:
    """List conversations, the latest first."""
    found = await facade.conversations.list(caller, **page.window)
    return {"conversations": page.of_window(found)}


@routes.post("", response_model=schemas.Reply, responses=EVENT_STREAM)
async def begin_conversation(
    facade: FacadeDep, caller: CallerDep, body: Message, request: Request
) -> Any:
    """Have a first message answered. `Accept: text/event-stream` streams the reply."""
    return await _send(facade, caller, body, request, None)


@routes.post("/{id}/messages", response_model=schemas.Reply, responses=EVENT_STREAM)
async def continue_conversation(
    facade: FacadeDep, caller: CallerDep, id: str, body: Message, request: Request
) -> Any:
    """Have a further message answered. `Accept: text/event-stream` streams the reply."""
    return await _send(facade, caller, body, request, id)


@routes.get("/{id}", response_model=schemas.ConversationDetail)
async def show_conversation(facade: FacadeDep, caller: CallerDep, id: str) -> Any:
    """Return a conversation with its messages."""
    return await facade.conversations.get(caller, id)


@routes.delete("/{id}", status_code=204)
async def delete_conversation(facade: FacadeDep, caller: CallerDep, id: str) -> None:
    """Erase a conversation. Its runs stay until they are pruned."""
    await facade.conversations.delete(caller, id)


async def _send(
    facade: BoardFacade, caller: Caller, body: Message, request: Request, conversation: str | None
) -> Any:
    run_id, answer = await facade.conversations.prepare(
        caller, body.message, conversation, body.agent, body.metadata, judge=body.judge
    )
    queue: asyncio.Queue[Event | None] = asyncio.Queue()

    async def converse() -> dict[str, Any]:
        try:
            with facade.events.subscribed(run_id, queue.put_nowait):
                return {"event": "reply", **await answer}
        except CallboardError as error:
            if not await facade.runs.find(caller, run_id):  # It was refused, and no agent failed.
                return {"event": "error", **problem_details(error)}
            return {"event": "error", **problem_details(error, _AGENT_FAILED, run_id=run_id)}
        finally:
            queue.put_nowait(None)

    # The reply is kept even if the client disconnects.
    outcome = asyncio.shield(facade.spawn(converse()))

    async def events(event: Event | None) -> AsyncGenerator[Event | dict[str, Any]]:
        while event:
            yield event
            event = await queue.get()
        yield await outcome

    if "text/event-stream" in request.headers.get("accept", ""):
        first = await queue.get()  # Once the stream has begun, it is too late for a 403.
        if first or (await outcome)["event"] == "reply":
            return event_stream(events(first))
    reply = await outcome
    return reply if reply.pop("event") == "reply" else problem_response(reply)
