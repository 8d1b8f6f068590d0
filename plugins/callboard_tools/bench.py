"""What the tools of one running agent share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from callboard import Agent, Context
from callboard_tools.options import Options
from callboard_tools.rules import Fence, Rules
from callboard_tools.vocabulary import RIGHTS

# A grant holds rights but no patterns, so those follow a delegation in the task's own context.
_CALLERS: ContextVar[tuple[Mapping[str, Fence], ...]] = ContextVar("callers", default=())


class Bench:
    """An agent's context, its rules, those of the agents that delegated to it, and the options."""

    def __init__(self, context: Context, options: Options) -> None:
        self.context = context
        self.options = options
        self.rules = Rules(context.agent)
        self._callers = _CALLERS.get()

    def fences(self, tool: str) -> list[Fence]:
        """Return the patterns that bind a tool."""
        inherited = (rights.get(RIGHTS[tool] or "") for rights in self._callers)
        return [fence for fence in (self.rules.fence(tool), *inherited) if fence]

    @contextmanager
    def delegating(self, to: Agent) -> Iterator[list[str]]:
        """Give the rights to hand on, and bind whoever is called meanwhile by their patterns.

        Only an agent that works through these tools heeds a pattern, so any other does not get a
        right that has one.
        """
        chain = (*self._callers, own := self.rules.rights())
        token = _CALLERS.set(chain)
        try:
            yield [r for r in own if to.runner == "model" or not any(c.get(r) for c in chain)]
        finally:
            _CALLERS.reset(token)

    async def permit(self, right: str, wish: str) -> None:
        """Raise unless the agent has a right, or its user gives it on hearing the wish."""
        await self.context.permit(right, f"{self.context.agent.id} wants to {wish}.")

    def note(self, message: str) -> None:
        """Tell the user."""
        self.context.emit("handoff:note", message=message)

    def bounded(self, text: str) -> str:
        """Cut a text to what a model may be sent, and say so."""
        most = self.options.output_chars
        if len(text) <= most:
            return text
        return f"{text[:most]}\n[Cut: {len(text) - most:,} more characters are not shown.]"
