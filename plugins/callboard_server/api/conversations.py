"""The routes for conversations."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from fastapi import Request, Response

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
    """Who answers. By default the conversation's chosen agent, or the best external one."""
    metadata: schemas.Json | None = None
    """Labels to store with this message's run. The server's middleware may change them."""
    judge: bool | None = None
    """Whether a model picks among the best candidates. By default `judge` under `[task]`."""
    keep_agent: bool = False
    """Make `agent`, or the lack of one, the conversation's choice for later messages too."""
    replaces: str | None = None
    """To retry: the `run_id` of the last reply, which was stopped or failed."""


class ChosenAgent(schemas.Body):
    """Who answers a conversation's messages."""

    agent: str | None
    """Null has the best agent selected for each message."""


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


@routes.get("/{id}/events", response_class=Response, responses=EVENT_STREAM)
async def follow_conversation(facade: FacadeDep, caller: CallerDep, id: str) -> Response:
    """Stream a conversation as it stands, and then its changes until no reply is being written."""
    conversation = await facade.conversations.get(caller, id)  # Later is too late for a 404.

    async def events() -> AsyncGenerator[Event | dict[str, Any]]:
        try:
            async with aclosing(facade.conversations.follow(caller, conversation)) as changes:
                async for change in changes:
                    yield change
        except CallboardError as error:
            yield {"event": "error", **problem_details(error)}

    return event_stream(events())


@routes.post("/{id}/agent", response_model=schemas.ConversationDetail)
async def choose_agent(facade: FacadeDep, caller: CallerDep, id: str, body: ChosenAgent) -> Any:
    """Choose the agent that answers a conversation's further messages."""
    await facade.conversations.choose(caller, id, body.agent)
    return await facade.conversations.get(caller, id)


@routes.delete("/{id}", status_code=204)
async def delete_conversation(facade: FacadeDep, caller: CallerDep, id: str) -> None:
    """Erase a conversation, and stop its unfinished replies. Its runs stay until pruned."""
    await facade.conversations.delete(caller, id)


async def _send(
    facade: BoardFacade, caller: Caller, body: Message, request: Request, conversation: str | None
) -> Any:
    options = body.model_dump(include={"judge", "keep_agent", "replaces"})
    run_id, start = await facade.conversations.prepare(
        caller, body.message, conversation, body.agent, body.metadata, **options
    )
    queue: asyncio.Queue[Event | schemas.Json | None] = asyncio.Queue()

    async def converse() -> schemas.Json:
        started: schemas.Json = {}
        try:
            with facade.events.subscribed(run_id, queue.put_nowait):
                started = await start
                queue.put_nowait({"event": "stored", **started})
                return {"event": "reply", **await facade.conversations.finish(started)}
        except CallboardError as error:
            if not await facade.runs.find(caller, run_id):  # It was refused, and no agent failed.
                return {"event": "error", **problem_details(error)}
            about = {"run_id": run_id, "conversation": started.get("conversation")}
            return {"event": "error", **problem_details(error, _AGENT_FAILED, **about)}
        finally:
            queue.put_nowait(None)

    # The reply is kept even if the client disconnects.
    outcome = asyncio.shield(facade.spawn(converse()))

    async def events(event: Event | schemas.Json | None) -> AsyncGenerator[Event | schemas.Json]:
        while event:
            yield event
            event = await queue.get()
        yield await outcome

    if "text/event-stream" in request.headers.get("accept", ""):
        first = await queue.get()  # Once the stream has begun, it is too late for a 403.
        if first:
            return event_stream(events(first))
    reply = await outcome
    return reply if reply.pop("event") == "reply" else problem_response(reply)
