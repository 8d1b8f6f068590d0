"""The tools that write to and read from the project's memory."""

from __future__ import annotations

import asyncio
from fnmatch import fnmatchcase
from functools import partial

from callboard import Context, tool
from callboard_tools.restrictions.rules import enforce
from callboard_tools.session import ToolSession


@tool(default=True, right=None)
async def remember(context: Context, text: str, namespace: str = "") -> str:
    """Keep a fact for later runs. Give a namespace only to share it with other agents."""
    metadata = {"agent": context.agent.id, "run_id": context.run_id}
    namespace = _allowed_namespace(context, "remember", namespace)
    # The text is its own key, so repeating it, or rerunning the step, stores it once.
    await asyncio.to_thread(context.memory.add, namespace, text, metadata=metadata, key=text)
    return "Remembered."


@tool(default=True, right=None)
async def recall(context: Context, query: str = "", namespace: str = "") -> str:
    """Search the facts kept in earlier runs: your own, or those of a shared namespace."""
    namespace = _allowed_namespace(context, "recall", namespace)
    found = await asyncio.to_thread(context.memory.search, namespace, query)
    text = "\n".join(f"- {each.text}" for each in found)
    return text or "Nothing is remembered about that."


def _allowed_namespace(context: Context, tool: str, namespace: str) -> str:
    namespace = namespace.strip() or context.agent.id
    enforce(ToolSession.of(context).filters(tool), namespace, partial(fnmatchcase, namespace))
    return namespace
