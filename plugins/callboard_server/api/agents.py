"""Listing and selecting agents."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

from fastapi import Query, Request, Response
from pydantic import Field

from callboard import Agent, Catalog
from callboard_server.api import shapes
from callboard_server.api.routing import (
    EVENT_STREAM,
    CatalogPage,
    Handler,
    Route,
    TheCaller,
    TheGateway,
    Viewer,
    event_stream,
    router,
    viewing,
)
from callboard_server.directory import disclosed
from callboard_server.guard import caller_of

routes = router("agents", "/api")
Capabilities = Annotated[Sequence[str], Query(description="All must match.")]
_ANSWERS_KEPT = 1024


@dataclass
class _Answer:
    body: bytes = b""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Memoised(Route):
    """Keeps answers by catalog: one never changes, and its answers go when it does."""

    def get_route_handler(self) -> Handler:
        """Wrap the handler, so that a repeated request is not even parsed."""
        handle = super().get_route_handler()
        kept: WeakKeyDictionary[Catalog, dict[object, _Answer]] = WeakKeyDictionary()

        async def memoised(request: Request) -> Response:
            answers = kept.setdefault(request.app.state.gateway.board.catalog, {})
            key = request.scope["query_string"], caller_of(request)
            if (answer := answers.get(key)) is None:
                if len(answers) >= _ANSWERS_KEPT:
                    answers.clear()
                answer = answers[key] = _Answer()
            async with answer.lock:  # After a reload, one request works it out for all.
                answer.body = answer.body or bytes((await handle(request)).body)
            return Response(answer.body, media_type="application/json")

        return memoised


async def best_agent(
    gateway: TheGateway,
    caller: Viewer,
    capability: Capabilities = (),
    language: str | None = None,
    task: str | None = None,
    fallback: bool = True,
) -> Any:
    """Return the best agent for a capability, a task, or both."""
    filters: dict[str, Any] = {"capabilities": capability, "language": language}
    choose = partial(gateway.directory.select, caller, task, **filters, limit=1, fallback=fallback)
    # Ranking by words can be slow. Filtering takes less than the trip to a thread would.
    choice = await asyncio.to_thread(choose) if task else choose()
    best = choice.require()
    return best.to_json() | {"fallback": choice.fallback, "reason": choice.why(best)}


routes.add_api_route(
    "/agents/best", best_agent, response_model=shapes.BestAgent, route_class_override=Memoised
)


@routes.get("/agents", response_model=list[shapes.ListedAgent])
def list_agents(
    gateway: TheGateway,
    caller: Viewer,
    page: CatalogPage,
    capability: Capabilities = (),
    language: str | None = None,
    all: Annotated[bool, Query(description="Add inactive and shadowed agents.")] = False,
) -> Any:
    """List agents by name, or best first for a capability."""
    found = gateway.directory.agents(caller, capabilities=capability, language=language, all=all)
    return [agent.to_json() | _for_clients(agent) for agent in page.of(found)]


@routes.get("/agents/{id:path}", response_model=shapes.AgentDetail)
def show_agent(gateway: TheGateway, caller: TheCaller, id: str) -> Any:
    """Return the agent with this id or short name."""
    agent = disclosed(caller, gateway.directory.agent(caller, id))
    return agent.to_json(detail=True) | _for_clients(agent)


def _for_clients(agent: Agent) -> dict[str, Any]:
    """Return what a client would otherwise work out with a copy of our rules."""
    return {"reference": agent.reference, "band": agent.band, "line": agent.line}


@routes.get("/v1/ai/agents", response_model=shapes.Assistants)
def list_assistants(gateway: TheGateway, caller: Viewer, page: CatalogPage) -> Any:
    """List agents by name, in the words of LangGraph Server."""
    found, default = gateway.directory.agents(caller), gateway.directory.default(caller)
    agents = [
        {"agentId": each.id, "graphId": each.id, "name": each.name, "description": each.description}
        for each in page.of(found)
    ]
    return {"agents": agents, "defaultAgentId": default.id if default in found else None}


class Selection(shapes.Body):
    """A task in words, filters, or both."""

    task: str | None = None
    capabilities: list[str] = []
    language: str | None = None
    tags: list[str] = []
    context: Literal["external", "internal"] | None = None
    limit: int = Field(default=5, ge=1, le=1000)
    fallback: bool = True
    """Whether the chat agent is best when nothing fits."""


@routes.post("/select", response_model=shapes.Choice)
def select(gateway: TheGateway, caller: TheCaller, body: Selection) -> Any:
    """Rank agents, and say why."""
    options = body.model_dump(exclude={"context", "tags"})
    return gateway.directory.select(viewing(caller, body.context, body.tags), **options).to_json()


@routes.get("/changes", response_class=Response, responses=EVENT_STREAM)
async def follow_catalog(gateway: TheGateway, caller: TheCaller) -> Response:
    """Stream the event `catalog` now and at each change, for a client to list agents again."""

    async def events() -> AsyncGenerator[dict[str, Any]]:
        async for _ in gateway.catalogs():
            yield {"event": "catalog", "agents": len(gateway.directory.agents(caller))}

    return event_stream(events())
