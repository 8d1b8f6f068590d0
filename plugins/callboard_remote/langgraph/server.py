"""A LangGraph Server: each of its assistants is an agent."""

from __future__ import annotations

import asyncio
from typing import Any

import httpx

from callboard import Agent, CallboardError, Context, Environment, RemoteSource
from callboard.names import slug
from callboard_remote import web
from callboard_remote.entry import Entry, keep_to_limits
from callboard_remote.langgraph.state import configuration, first_state, output_of, relaxed

_PAGE = 100
Assistant = dict[str, Any]


async def fetch(source: RemoteSource, environment: Environment) -> list[Agent]:
    """Return an agent for each assistant. Of two with one name, the older keeps it."""
    entry = Entry.read(source)

    async def schema_of(assistant: Assistant) -> dict[str, Any] | None:
        url = web.below(entry.url, f"/assistants/{assistant['assistant_id']}/schemas")
        try:
            schemas = await web.ask(http, environment, url)
        except CallboardError:  # Not every graph has one, and one without it still runs.
            return None
        return relaxed(schemas.get("input_schema") or schemas.get("state_schema"))

    async with web.connect(entry) as http:
        assistants = await _assistants(http, environment, entry.url)
        by_graph = {each["graph_id"]: each for each in assistants}
        found = await asyncio.gather(*map(schema_of, by_graph.values()))
    schemas = dict(zip(by_graph, found, strict=True))

    agents: dict[str, Agent] = {}
    for assistant in entry.secrets.hidden(assistants):
        id, graph = assistant["assistant_id"], assistant["graph_id"]
        name = graph if assistant.get("name") in (None, "", "Untitled") else assistant["name"]
        own = slug(name).replace(":", "-")
        own = f"{own}-{id[-8:]}" if own in agents else own
        agents[own] = Agent(
            name=name,
            slug=own,
            description=assistant.get("description"),
            input_schema=schemas[graph],
            format="langgraph",
            runner="langgraph",
            extra={"entry": source.identity, "assistant_id": id, "graph_id": graph},
        )
    return [*agents.values()]


async def run(input: Any, context: Context) -> Any:
    """Run the assistant on no thread. The server stops it if we go away."""
    keep_to_limits(context, "net")
    agent, entry = context.agent, await Entry.of(context)
    body = {
        "assistant_id": agent.extra["assistant_id"],
        "input": first_state(input, context, agent.input_schema),
        "config": configuration(context),
        "on_disconnect": "cancel",
    }
    async with web.connect(entry, context) as http:
        state = await web.ask(http, context.environment, web.below(entry.url, "/runs/wait"), body)
        return output_of(entry.secrets.hidden(state))


async def _assistants(
    http: httpx.AsyncClient, environment: Environment, url: str
) -> list[Assistant]:
    """Page until nothing new comes, since a server may give shorter pages than it is asked for."""
    found: dict[str, Assistant] = {}
    offset = 0
    while True:
        query = {"limit": _PAGE, "offset": offset, "sort_by": "created_at", "sort_order": "asc"}
        page = await web.ask(http, environment, web.below(url, "/assistants/search"), query)
        if not isinstance(page, list) or not all(map(_is_assistant, page)):
            raise web.unexpected("a list of assistants")
        if all(each["assistant_id"] in found for each in page):
            return [*found.values()]
        found |= {each["assistant_id"]: each for each in page}
        offset += len(page)


def _is_assistant(item: Any) -> bool:
    return isinstance(item, dict) and "assistant_id" in item and "graph_id" in item
