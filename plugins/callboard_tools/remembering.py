"""The tools that write to and read from the project's memory."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import partial

from callboard_tools.bench import Bench
from callboard_tools.rules import enforce


class Remembering:
    """The memory tools of one running agent."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._context = bench.context

    async def remember(self, text: str, namespace: str = "") -> str:
        """Keep a fact for later runs. Give a namespace only to share it with other agents."""
        metadata = {"agent": self._context.agent.id, "run_id": self._context.run_id}
        # As its own key, a text that is told again, or by a rerun, is kept once.
        self._context.memory.add(
            self._own("remember", namespace), text, metadata=metadata, key=text
        )
        return "Remembered."

    async def recall(self, query: str = "", namespace: str = "") -> str:
        """Search the facts kept in earlier runs: your own, or those of a shared namespace."""
        found = self._context.memory.search(self._own("recall", namespace), query)
        text = "\n".join(f"- {each.text}" for each in found)
        return self._bench.bounded(text or "Nothing is remembered about that.")

    def _own(self, tool: str, namespace: str) -> str:
        namespace = namespace.strip() or self._context.agent.id
        enforce(self._bench.fences(tool), namespace, partial(fnmatchcase, namespace))
        return namespace
