"""The state that the tools of one running agent share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from callboard import Agent, Context, EventName
from callboard_contracts.skills import skill_folders
from callboard_tools.known_tools import KnownTool, load_tools
from callboard_tools.options import Options
from callboard_tools.restrictions.rules import PatternFilter, Rule, Rules

# A grant holds rights but no patterns, so patterns reach a delegate through a context variable.
_CALLERS: ContextVar[tuple[Rules, ...]] = ContextVar("callers", default=())
_ACTIVE: ContextVar[ToolSession | None] = ContextVar("session", default=None)


class Truncated(str):
    """Output that its tool has already fitted to `output_chars`, in a way that suits it."""

    __slots__ = ()


class ToolSession:
    """A running agent's context, options and restrictions, including those of its callers."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.options = Options.read(context.environment)
        self.definitions = load_tools(context.environment)
        agent, tools = context.agent, {n: KnownTool.of(t) for n, t in self.definitions.items()}
        denied = (*agent.denied_tools, *self.options.deny)
        self.rules = Rules(replace(agent, denied_tools=denied), tools)
        # `[tools] deny` binds a delegate by itself, so only the agent's own rules are handed on.
        self._own_rules = self._passed_on = Rules(agent, tools)
        self.skill_folders = skill_folders(context)
        if self.skill_folders:  # It may read them, but that is not handed on either.
            self._own_rules = Rules(agent, tools)
            for rules in (self.rules, self._own_rules):
                rules.allowed += map(_reading, self.skill_folders)
        self._callers = _CALLERS.get()

    @classmethod
    def of(cls, context: Context) -> ToolSession:
        """Return the session that the running tool was opened in, or a new one."""
        active = _ACTIVE.get()
        return active if active and active.context is context else cls(context)

    @contextmanager
    def activated(self) -> Iterator[None]:
        """Have `of` return this session meanwhile."""
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)

    def filters(self, tool: str) -> list[PatternFilter]:
        """Return the filters on a tool: the agent's own, the settings', and its callers'."""
        known = self.rules.tools[tool]
        inherited = (caller.rights.get(known.right or "") for caller in self._callers)
        own, denied = self._own_rules.filter_for(known), self.rules.filter_for(known).denied
        settings = PatternFilter("[tools] deny", None, [p for p in denied if p not in own.denied])
        return [each for each in (own, settings, *inherited) if each]

    def restricting_caller(self, tool: KnownTool) -> str | None:
        """Return a caller that lacks a tool, and whose patterns the tool would get round."""
        for caller in () if tool.enforces_patterns else self._callers:
            if (patterns := caller.rights.get(tool.right or "")) and not caller.allows(tool):
                return patterns.owner
        return None

    @contextmanager
    def delegating(self, to: Agent) -> Iterator[list[str]]:
        """Yield the rights to pass to a delegate, and apply this agent's patterns to it meanwhile.

        Only the built-in tools enforce patterns. So an agent that is not run by a model gets no
        right that a pattern restricts.
        """
        chain = (*self._callers, self._passed_on.for_delegates)
        restricted = {r for each in chain for r, patterns in each.rights.items() if patterns}
        token = _CALLERS.set(chain)
        try:
            yield [r for r in chain[-1].rights if to.runner == "model" or r not in restricted]
        finally:
            _CALLERS.reset(token)

    def note(self, message: str) -> None:
        """Show the user a note."""
        self.context.emit(EventName.HANDOFF_NOTE, message=message)

    def truncate(self, text: str) -> str:
        """Cut a tool's output to `output_chars`, and mark the cut."""
        limit = self.options.output_chars
        if len(text) <= limit or isinstance(text, Truncated):
            return text
        return f"{text[:limit]}\n[Cut: {len(text) - limit:,} more characters are not shown.]"


def _reading(folder: Path) -> Rule:
    """Allow a skill's files to be read, whatever tools the agent lists. Its denials still hold."""
    literal = re.sub(r"([][*?{}\\])", r"\\\1", folder.as_posix())
    return Rule("read_file", "read_file", f"/{literal}/**", ("read_file",))
