"""Works out which agents, skills and workflows a case may reach, without running it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from callboard import Agent, Callboard, CallboardError, LocalAgent, Step, Workflow
from callboard.names import slug
from callboard.reading import Document
from callboard_contracts.delegation import NAMED
from callboard_contracts.skills import is_skill, skills_of
from callboard_evals.tool_names import ToolNames


class Dependencies:
    """All that an agent or a workflow may reach. In doubt, it includes too much.

    Attributes:
        agents: The agents and skills, by id.
        workflows: The workflows, by file or else by id.
        names: The short names that led to them, and those that now lead nowhere.
    """

    def __init__(self, board: Callboard, target: Agent | Workflow) -> None:
        self._board = board
        self._tools = ToolNames(board.environment)
        self.agents: dict[str, Agent] = {}
        self.workflows: dict[str, Workflow] = {}
        self.names: set[str] = set()
        pending = [target]
        while pending:
            match each := pending.pop():
                case Agent() if each.id not in self.agents:
                    self.agents[each.id] = each
                    pending += self._of_agent(each)
                case Workflow() if (key := each.origin.path or each.id) not in self.workflows:
                    self.workflows[key] = each
                    pending += self._of_block(each, each)

    def _of_agent(self, agent: Agent) -> Iterator[Agent | Workflow]:
        for name in skills_of(agent):
            yield from filter(is_skill, self._matching(name))
        named = agent.extra.get(NAMED)
        for name in [*agent.handoffs, *(named if isinstance(named, list) else ())]:
            yield from self._matching(str(name))
        for pattern in self._delegate_patterns(agent):
            yield from self._matching(pattern)

    def _delegate_patterns(self, agent: Agent) -> Iterable[str]:
        if agent.delegates is not None:
            return agent.delegates
        if agent.runner != "model":
            source = text_of(agent.path) if agent.tier != "built-in" else ""
            return re.findall(r"""["']([\w:-]+)["']""", source)
        if agent.tools is None or "*" in agent.tools:
            # It could call any agent. To count them all would make every change affect every case.
            return re.findall(r"[\w-]+", agent.instructions or "")
        entries = (tool.rstrip(")").partition("(") for tool in agent.tools)
        allowed = [
            names or "*" for tool, _, names in entries if self._tools.among("delegate", [tool])
        ]
        return [name for names in allowed for name in names.split(",")]

    def _of_block(self, block: Workflow | Step, workflow: Workflow) -> Iterator[Agent | Workflow]:
        names = [block.error_handling.fallback_agent] if block.error_handling else []
        inner = [*(block.steps or ())]
        if isinstance(block, Step):
            names += [block.agent, block.fallback_agent]
            inner += block.parallel or ()
            if block.workflow:
                yield from self._sub_workflow(block.workflow, workflow)
            if select := block.select:
                yield from self._board.agents(
                    capabilities=select.capability, language=select.language, tags=select.tags
                )
        for local in block.agents:
            names.append(local.uses)
            yield from self._of_agent(_as_agent(local))
        for name in filter(None, names):
            yield from self._matching(name)
        for step in inner:
            yield from self._of_block(step, workflow)

    def _sub_workflow(self, name: str, caller: Workflow) -> Iterator[Workflow]:
        self.names.add(slug(Path(name).stem))
        project = self._board.environment.project
        beside = Path(caller.origin.path).parent if caller.origin.path else project
        try:
            yield self._board.workflow(beside / name if (beside / name).is_file() else name)
        except CallboardError:
            return  # `names` has it, so a change that broke or deleted its file still counts.

    def _matching(self, name: str) -> list[Agent]:
        """Return the agents that a name or a glob may mean, in any source."""
        short, catalog = slug(name).rpartition(":")[2], self._board.catalog
        self.names.add(short)
        if {*"*?["} & {*name}:
            return [each for each in catalog.agents if fnmatchcase(each.slug, short)]
        return catalog.matches(name) or catalog.matches(short)


def text_of(path: str | None) -> str:
    """Return the text of an agent's file, or nothing if it has none that can be read."""
    try:
        return Document.open(path).text if path else ""
    except CallboardError:
        return ""


def _as_agent(local: LocalAgent) -> Agent:
    return Agent(
        name=local.id, instructions=local.instructions, tools=local.tools, extra=local.extra
    )
