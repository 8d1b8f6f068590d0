"""The processor's time for a turn of an agent with ten tools, beside pydantic-ai's `Agent`.

    python benchmarks/turn.py

A turn is one reply of the model, and the tool call that it asks for. Both agents have the same
instructions and tools, and keep their clients between runs. Callboard records every call in SQLite,
synced to disk, and pydantic-ai records nothing. The model is a scripted server in another process,
so its time is not counted.

Callboard always streams. pydantic-ai is timed with and without streaming, and the quicker counts.
It has no client for Ollama's own API, so it asks an Ollama server through `/v1`.
"""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import pydantic_ai
from pydantic_ai.models import Model
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from timing import Ratio, Work, medians, report
from workload import scratch_project

from callboard import Agent, Callboard, hookimpl, tool
from callboard.testing import ModelRequest, ScriptedModel, ToolCall

pydantic_ai.BANNER_ENABLED = False  # With the banner goes its check for updates.

TURNS = 10
ROUNDS = 15
TARGETS = {"ollama": 0.5, "openai": 1.0}
TABLES = (
    *("customers", "orders", "invoices", "payments", "refunds"),
    *("products", "suppliers", "shipments", "tickets", "contracts"),
)
INSTRUCTIONS = "You answer questions about a shop. Look each fact up, and name its record. " * 10
TASK = "What became of order 17?"
ANSWER = "It was paid, shipped and then refunded, as the records show. " * 4


def search_in(table: str) -> Callable[..., Any]:
    """Return a tool that gives about 500 bytes."""

    async def search(query: str, limit: int = 10, archived: bool = False) -> str:
        return "\n".join(f"{table} {n}: a record that matches {query}." for n in range(limit))

    search.__name__ = f"search_{table}"
    search.__doc__ = f"Search the {table} for some words, and list the records that match."
    return search


TOOLS = [search_in(table) for table in TABLES]


class Shop:
    """A plugin that adds the tools."""

    @hookimpl
    def callboard_tools(self) -> list[Callable[..., Any]]:
        """Add them."""
        return [tool(each) for each in TOOLS]


def reply(request: ModelRequest) -> str | ToolCall:
    """Call one tool after another, and answer in the last turn if all of them have worked."""
    results = request.tool_results
    if len(request.tools) != len(TOOLS) or not all("matches order" in each for each in results):
        return "The tools did not work."
    if len(results) == TURNS - 1:
        return ANSWER
    return ToolCall(TOOLS[len(results) % len(TOOLS)].__name__, {"query": "order 17"})


def serve(parent: Connection) -> None:
    """Play the model until the parent says to stop."""
    # Keep connections open and send at once, as a real model server does.
    BaseHTTPRequestHandler.protocol_version = "HTTP/1.1"
    BaseHTTPRequestHandler.disable_nagle_algorithm = True
    with ScriptedModel().always(reply) as model:
        parent.send(model.url)
        parent.recv()


@contextmanager
def model_server() -> Iterator[str]:
    """Serve the model from another process, and yield its URL."""
    near, far = multiprocessing.Pipe()
    server = multiprocessing.get_context("fork").Process(target=serve, args=[far], daemon=True)
    server.start()
    try:
        yield near.recv()
    finally:
        near.send("stop")
        server.join()


def ours(board: Callboard, provider: str) -> Work:
    """Return one run of Callboard's agent."""
    names = tuple(each.__name__ for each in TOOLS)
    model = f"{provider}:scripted"
    clerk = board.register(
        Agent(name=provider, instructions=INSTRUCTIONS, tools=names, model=model)
    )

    async def work() -> None:
        run = await board.runs.run_agent(clerk, task=TASK)
        assert run.result().strip() == ANSWER.strip()
        assert len(run.steps[0].transcript) == 2 * TURNS - 1

    return work


def theirs(model: Model, *, stream: bool) -> Work:
    """Return one run of pydantic-ai's agent."""
    clerk = pydantic_ai.Agent(model, instructions=INSTRUCTIONS, tools=TOOLS)

    async def discard(context: Any, events: Any) -> None:
        async for _ in events:
            pass

    async def work() -> None:
        result = await clerk.run(TASK, event_stream_handler=discard if stream else None)
        assert result.output == ANSWER

    return work


def works_of(board: Callboard, url: str) -> dict[str, Work]:
    """Return all that is timed, by name."""
    os.environ.update(OLLAMA_HOST=url, OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY="made-up-key")
    models = {
        "ollama": OllamaModel("scripted", provider=OllamaProvider(base_url=f"{url}/v1")),
        "openai": OpenAIChatModel("scripted", provider=OpenAIProvider()),
    }
    works = {}
    for api, model in models.items():
        works[api] = ours(board, api)
        works[f"their {api}"] = theirs(model, stream=False)
        works[f"their streamed {api}"] = theirs(model, stream=True)
    return works


async def main(project: Path, url: str) -> bool:
    """Print each figure beside its target, and say whether all are met."""
    async with Callboard(project, engine="sqlite", user=False, plugins=[Shop()]) as board:
        seconds = await medians(works_of(board, url), ROUNDS, time.process_time)
    turn = {name: total / TURNS for name, total in seconds.items()}
    ratios = []
    for api, most in TARGETS.items():
        whole, streamed = turn[f"their {api}"], turn[f"their streamed {api}"]
        ratios += [
            Ratio(f"a turn on {api} / pydantic-ai", turn[api], min(whole, streamed), most),
            Ratio("  the same / pydantic-ai streaming", turn[api], streamed),
        ]
    return report(ratios)


if __name__ == "__main__":
    with scratch_project() as folder, model_server() as address:
        sys.exit(not asyncio.run(main(folder, address)))
