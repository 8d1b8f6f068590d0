"""Runs a LangGraph agent, wherever it lives."""

from __future__ import annotations

from typing import Any

from callboard import Context
from callboard_remote.langgraph import local, server


async def run(input: Any, context: Context) -> Any:
    """Run a graph of a `langgraph.json`, or an assistant of a server."""
    return await (local if "graph" in context.agent.extra else server).run(input, context)
