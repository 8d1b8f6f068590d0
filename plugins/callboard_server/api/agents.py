"""Listing and selecting agents."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

from fastapi import Query, Request, Response
from pydantic import Field
from typing_extensions import TypedDict

from callboard import Agent, Catalog, OperationError
from callboard.services import MODEL_LOOKUP
from callboard_contracts.examples import EXAMPLES
from callboard_server.api import schemas
from callboard_server.api.dependencies import CallerDep, FacadeDep, FilteredCallerDep, apply_filters
from callboard_server.api.pagination import CatalogPage
from callboard_server.api.routing import EVENT_STREAM, Handler, Route, event_stream, router
from callboard_server.auth.caller import Caller
from callboard_server.auth.middleware import caller_of
from callboard_server.editing.server_templates import server_templates
from callboard_server.facade.board import BoardFacade
from callboard_server.facade.catalog import SelectOptions, redacted

routes = router("agents", "/api")
Capabilities = Annotated[Sequence[str], Query(description="All must match.")]
_MAX_CACHED_RESPONSES = 1024


class Assistant(TypedDict):
    """An agent, in the words of LangGraph Server."""

    agentId: str
    graphId: str
    name: str
    description: str | None


class Assistants(TypedDict):
    """The agents by name, and the one that answers when nothing fits."""

    agents: list[Assistant]
    defaultAgentId: str | None


@dataclass
class _CachedResponse:
    body: bytes = b""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class CachedRoute(Route):
    """Caches responses by catalog. A catalog is immutable, so a reload drops the cache."""

    def get_route_handler(self) -> Handler:
        """Wrap the handler, so that a repeated request is not even parsed."""
        handle = super().get_route_handler()
        cache: WeakKeyDictionary[Catalog, dict[object, _CachedResponse]] = WeakKeyDictionary()

        async def with_cache(request: Request) -> Response:
            responses = cache.setdefault(request.app.state.facade.board.catalog, {})
            key = request.scope["query_string"], caller_of(request)
            if (cached := responses.get(key)) is None:
                if len(responses) >= _MAX_CACHED_RESPONSES:
                    responses.clear()
                cached = responses[key] = _CachedResponse()
            async with cached.lock:  # After a reload, one request works it out for all.
                cached.body = cached.body or bytes((await handle(request)).body)
            return Response(cached.body, media_type="application/json")

        return with_cache


async def best_agent(
    facade: FacadeDep,
    caller: FilteredCallerDep,
    capability: Capabilities = (),
    language: str | None = None,
    task: str | None = None,
    fallback: bool = True,
) -> Any:
    """Return the best agent for a capability, a task, or both."""
    options = SelectOptions(capabilities=capability, language=language, limit=1, fallback=fallback)
    choose = partial(facade.catalog.select, caller, task, **options)
    # Ranking by words can be slow. Filtering takes less than the trip to a thread would.
    choice = await asyncio.to_thread(choose) if task else choose()
    best = choice.require()
    return best.to_json() | {"fallback": choice.fallback, "reason": choice.why(best)}


routes.add_api_route(
    "/agents/best", best_agent, response_model=schemas.BestAgent, route_class_override=CachedRoute
)


@routes.get("/agents", response_model=list[schemas.ListedAgent])
def list_agents(
    facade: FacadeDep,
    caller: FilteredCallerDep,
    page: CatalogPage,
    capability: Capabilities = (),
    language: str | None = None,
    all: Annotated[bool, Query(description="Add inactive, shadowed and unlisted ones.")] = False,
) -> Any:
    """List agents by name, or best first for a capability."""
    found = facade.catalog.agents(caller, capabilities=capability, language=language, all=all)
    return [agent.to_json() | _derived_fields(facade, agent) for agent in page.of(found)]


@routes.get("/agents/{id:path}", response_model=schemas.AgentDetail)
async def show_agent(facade: FacadeDep, caller: CallerDep, id: str) -> Any:
    """Return the agent with this id or short name, and the model that would answer for it."""
    agent, model = await asyncio.to_thread(facade.catalog.agent, caller, id), None
    with suppress(OperationError):  # The plugin that talks to models may be switched off.
        model = await facade.board.service(MODEL_LOOKUP).model_for(agent)
    detail = await asyncio.to_thread(redacted(caller, agent).to_json, detail=True)
    return (
        detail | await asyncio.to_thread(_derived_fields, facade, agent) | {"resolved_model": model}
    )


@routes.get("/mcp-servers", response_model=list[str])
def list_mcp_servers(
    facade: FacadeDep,
    caller: CallerDep,
    agent: Annotated[str | None, Query(description="By default, a new agent.")] = None,
) -> Any:
    """List the MCP servers that the project defines, which an edit may give an agent by name."""
    caller.require("manage")
    edited = facade.catalog.agent(caller, agent) if agent else None
    return server_templates(facade.board.environment.project, edited)


def _derived_fields(facade: BoardFacade, agent: Agent) -> dict[str, Any]:
    """Return the computed fields, so that clients need not reimplement our rules."""
    return {
        "reference": agent.reference,
        "band": agent.band,
        "line": agent.line,
        "takes_message": facade.board.accepts(agent, "A plain message"),
        "unlisted": agent.unlisted,
    }


class NewExample(schemas.Body):
    """A task that the agent should get."""

    task: str


class AddedExample(TypedDict):
    """An agent's examples. `added` is false if a person had already given it that one."""

    agent: str
    added: bool
    examples: list[str]


@routes.post("/agents/{id:path}/examples", response_model=AddedExample)
def add_example(facade: FacadeDep, caller: CallerDep, id: str, body: NewExample) -> Any:
    """Add an example to `callboard.examples.yaml`, so that such tasks go to this agent."""
    caller.require("manage")
    board, agent = facade.board, facade.catalog.agent(caller, id)
    added = board.service(EXAMPLES).add(agent, body.task)
    examples = board.reload().require(agent.id).examples
    return {"agent": agent.id, "added": added, "examples": examples}


@routes.get("/v1/ai/agents", response_model=Assistants)
def list_assistants(facade: FacadeDep, caller: FilteredCallerDep, page: CatalogPage) -> Any:
    """List agents by name, in the words of LangGraph Server."""
    found, default = facade.catalog.agents(caller), facade.catalog.default(caller)
    agents = [
        {"agentId": each.id, "graphId": each.id, "name": each.name, "description": each.description}
        for each in page.of(found)
    ]
    return {"agents": agents, "defaultAgentId": default.id if default in found else None}


class Selection(schemas.Body):
    """A task in words, filters, or both."""

    task: str | None = None
    capabilities: list[str] = []
    language: str | None = None
    tags: list[str] = []
    context: Literal["external", "internal"] | None = None
    limit: int = Field(default=5, ge=1, le=1000)
    fallback: bool = True
    """Whether the chat agent is best when nothing fits."""
    judge: bool | None = None
    """Whether a model picks among the best candidates. By default `judge` under `[task]`."""
    place_of: str | None = None
    """An agent whose `place` to add, however low it is. The judge has no part in that."""


@routes.post("/select", response_model=schemas.Choice)
async def select(facade: FacadeDep, caller: CallerDep, body: Selection) -> Any:
    """Rank agents, and say why."""
    options = body.model_dump(exclude={"context", "tags", "place_of"})
    caller = apply_filters(caller, body.context, body.tags)
    choice = await facade.runs.select(caller, **options)
    answer = choice.to_json()
    if body.place_of:
        answer["place"] = await asyncio.to_thread(_place, facade, caller, body.place_of, body)
    return answer


def _place(facade: BoardFacade, caller: Caller, name: str, body: Selection) -> schemas.Place:
    id = facade.catalog.agent(caller, name).id
    options = SelectOptions(capabilities=body.capabilities, language=body.language, limit=None)
    choice = facade.catalog.select(caller, body.task, **options)
    place = partial(schemas.Place, agent=id, ranked=len(choice.candidates))
    for rank, each in enumerate(choice.candidates, 1):
        if each.agent.id == id:
            return place(rank=rank, score=each.score, reasons=[*each.reasons])
    reasons = [each.reason for each in choice.rejected if each.agent.id == id]
    return place(rank=None, score=None, reasons=reasons)


@routes.get("/changes", response_class=Response, responses=EVENT_STREAM)
async def follow_catalog(facade: FacadeDep, caller: CallerDep) -> Response:
    """Stream the event `catalog` now and at each change, for a client to list agents again."""

    async def events() -> AsyncGenerator[dict[str, Any]]:
        async for _ in facade.catalogs():
            yield {"event": "catalog", "agents": len(facade.catalog.agents(caller))}

    return event_stream(events())
