"""Decides which agents, workflows and diagnostics a caller may see."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from callboard import (
    Agent,
    Callboard,
    CallboardError,
    Choice,
    Diagnostic,
    LocalAgent,
    NotFoundError,
    PermissionDeniedError,
    Step,
    ValidationError,
    Workflow,
)
from callboard.names import did_you_mean, slug
from callboard_server.auth.caller import AgentFilter, Caller
from callboard_server.errors import unknown_as_invalid

_WORKFLOW_SUFFIXES = (".yaml", ".yml", ".json", ".jsonc")
_CHAIN_KEYS = {"id", "name", "description", "steps", "error_handling", "result", "output"}
_UNMATCHED_CAPABILITY = "(a capability that nobody has)"


class Filters(TypedDict, total=False):
    """The board's filters that a request sets directly. Tags and context come from the caller."""

    capabilities: Iterable[str]
    language: str | None


class SelectOptions(Filters, total=False):
    """The filters, and the other arguments of `Callboard.select`."""

    limit: int | None
    fallback: bool


def redacted(caller: Caller, agent: Agent) -> Agent:
    """Return the agent without the fields that may hold secrets, unless the role is `manage`."""
    if caller.has_role("manage"):
        return agent
    servers: dict[str, Any] = {name: {} for name in agent.mcp_servers}
    return agent.replace(mcp_servers=servers, extra={}, rights_of=lambda _: agent.rights)


def schemas_of(agent: Agent) -> dict[str, Any]:
    """Return an agent's schemas, or None for each if it is broken, so that a listing goes on."""
    try:
        return {"input_schema": agent.input_schema, "output_schema": agent.output_schema}
    except CallboardError:
        return {"input_schema": None, "output_schema": None}


def _beyond_a_chain(workflow: Workflow) -> str | None:
    """Return the first key that a workflow in a request may not have, and where it is."""
    if keys := workflow.model_fields_set - _CHAIN_KEYS:
        return f"the key '{min(keys).rstrip('_')}'"
    for step in workflow.steps:
        if step.agents or not step.agent:
            return f"'{'agents' if step.agents else step.kind}' in the step '{step.id}'"
    return None


class CallerCatalog:
    """The board's catalog, as each caller sees it.

    A token's binding is checked here as well as passed to the board, because a project can take
    the visibility and tags strategies out of its pipeline.
    """

    def __init__(self, board: Callboard) -> None:
        self._board = board

    def agents(
        self, caller: Caller, *, all: bool = False, **filters: Unpack[Filters]
    ) -> list[Agent]:
        """Return the caller's agents. `all` is that of `Callboard.agents`, if it has no context.

        A manager's token may be bound to a context, and must still find what it has disabled.
        """
        all = all and not (
            caller.requested.context if caller.has_role("manage") else caller.context
        )
        context = None if all else caller.context
        found = self._board.agents(tags=caller.tags, context=context, all=all, **filters)
        return [*filter(caller.binding.covers, found)] if caller.binding else found

    def agent(self, caller: Caller, name: str) -> Agent:
        """Return the named agent. One outside the token's binding is reported as not found."""
        catalog = self._board.catalog
        # A `machinery` agent trusts the workflow that calls it, so requests may not call it.
        matches = [a for a in catalog.matches(name) if caller.binding.covers(a) and not a.machinery]
        if len(matches) > 1:
            seen = {agent.reference for agent in self.agents(caller, all=True)}
            options = ", ".join(agent.reference for agent in matches if agent.reference in seen)
            fix = f"Use one of {options}." if options else "Use the agent's id."
            raise ValidationError(f"The name '{name}' is ambiguous.", fix=fix)
        if not matches:
            short = slug(name).rpartition(":")[2]
            known = (agent.slug for agent in self.agents(caller, all=True))
            raise NotFoundError(f"There is no agent '{name}'.", fix=did_you_mean(short, known))
        return matches[0]

    def select(
        self, caller: Caller, task: str | None = None, **options: Unpack[SelectOptions]
    ) -> Choice:
        """Rank the caller's agents offline. That can be slow for a task, so use a thread."""
        among = caller.binding.covers if caller.binding else None
        return self._board.select(
            task, tags=caller.tags, context=caller.context, among=among, judge=False, **options
        )

    def default(self, caller: Caller) -> Agent | None:
        """Return the caller's fallback agent."""
        return self.select(caller, capabilities=[_UNMATCHED_CAPABILITY]).best

    def board_enforces_binding(self, caller: Caller) -> bool:
        """Return whether the board's own filters and fallback stay within the binding."""
        if not caller.binding:
            return True
        passing = self._board.agents(context=caller.context, tags=caller.tags)
        fallback = self._board.select(
            capabilities=[_UNMATCHED_CAPABILITY], context=caller.context
        ).best
        return all(map(caller.binding.covers, filter(None, [*passing, fallback])))

    def workflows(self, caller: Caller) -> tuple[list[Workflow], list[Diagnostic]]:
        """Return the workflows that the caller could run, and why any could not be read."""
        found, problems = self._board.workflows()
        reachable = [each for each in found if self._within_binding(caller.binding, each)]
        return reachable, self.diagnostics(caller, problems)

    def workflow(self, caller: Caller, name: str) -> Workflow:
        """Return the workflow with this name, or this path inside the project."""
        is_path = name.lower().endswith(_WORKFLOW_SUFFIXES) or "/" in name or os.sep in name
        try:
            found = self._board.workflow(self._workflow_file(name) if is_path else name)
            if self._within_binding(caller.binding, found):
                return found
        except (NotFoundError, ValidationError):
            if not caller.binding:  # These messages may name what the token may not see.
                raise
        raise NotFoundError(f"There is no workflow '{name}' for this token.")

    def chain(self, caller: Caller, definition: dict[str, Any]) -> Workflow:
        """Validate an inline workflow, which may only call the caller's agents in sequence."""
        workflow = Workflow(**{"id": "chain", **definition})
        if excess := _beyond_a_chain(workflow):
            raise PermissionDeniedError(
                "A workflow in a request can only call agents of the catalog, one after another, "
                f"so it cannot have {excess}.",
                fix="Save it under workflows/ in the project, and name it.",
            )
        self._require_agents(caller, workflow)
        if output := workflow.output:
            for name in filter(None, [output.approach, *output.cross_cutting]):
                self._board.require_format(slug(name), "run")
        return workflow

    def require_startable(self, caller: Caller, workflow: Workflow) -> None:
        """Raise unless the caller could start this workflow: by name, by path, or as a chain."""
        if not (workflow.origin.path or workflow.origin.plugin):
            if _beyond_a_chain(workflow):
                message = "The run's workflow was defined by a program, so no request can start it."
                raise PermissionDeniedError(message, fix="Use 'callboard runs rerun'.")
            self._require_agents(caller, workflow)
            return
        with suppress(CallboardError):
            if self.workflow(caller, workflow.qualified_id).origin.path == workflow.origin.path:
                return
        self.workflow(caller, workflow.origin.path or workflow.qualified_id)

    def shows_work(self, caller: Caller, agent_id: str | None, step_agent: str | None) -> bool:
        """Return whether the caller may see the calls that an agent made inside a step."""
        if found := self._board.catalog.matches(agent_id) if agent_id else None:
            return all(map(caller.binding.covers, found))
        return agent_id == step_agent  # Its workflow defines it, and the caller had that workflow.

    def diagnostics(self, caller: Caller, found: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Filter diagnostics. A bound token sees those of its own agents that name no other."""
        if not caller.binding:
            return list(found)
        entries = self._board.catalog.entries
        own = {agent.path for agent in entries if agent.path and caller.binding.covers(agent)}
        own -= {agent.path for agent in entries if not caller.binding.covers(agent)}
        hidden = {agent.id for agent in entries if not caller.binding.covers(agent)}
        shown = (each for each in found if each.path in own)
        # A suggestion is drawn from the whole catalog.
        return [
            replace(each, fix=None) if "Did you mean" in (each.fix or "") else each
            for each in shown
            if hidden.isdisjoint(re.findall(r"[\w./-]+:[\w./-]*\w", f"{each.message} {each.fix}"))
        ]

    def _require_agents(self, caller: Caller, workflow: Workflow) -> None:
        """Raise unless the caller could run each agent of a chain by name."""
        steps = workflow.steps
        handlings = filter(None, [workflow.error_handling, *(step.handling for step in steps)])
        names = [*(step.agent for step in steps), *(each.fallback_agent for each in handlings)]
        with unknown_as_invalid():
            for name in filter(None, names):
                self.agent(caller, name)
        if not self._within_binding(
            caller.binding, workflow
        ):  # A name may mean another agent to the board.
            raise ValidationError("A name in the workflow is ambiguous.", fix="Use agents' ids.")

    def _workflow_file(self, name: str) -> Path:
        project = self._board.environment.project
        for base in (project, project / "workflows") if "\0" not in name else ():
            file = Path(os.path.realpath(base / name))
            if not file.is_relative_to(project):
                fix = "Name a workflow, or a file inside the project."
                raise PermissionDeniedError(f"{name} is outside the project.", fix=fix)
            if file.name.lower().endswith(_WORKFLOW_SUFFIXES) and os.path.isfile(file):
                return file
        raise NotFoundError(f"There is no workflow file {name}.", fix="Check the path.")

    def _within_binding(self, binding: AgentFilter, workflow: Workflow) -> bool:
        """Return whether every agent that a workflow could use is within the binding."""
        try:
            return not binding or all(map(binding.covers, self._agents_used(workflow, ())))
        except CallboardError:
            return False

    def _agents_used(self, workflow: Workflow, outer: Sequence[str]) -> Iterator[Agent]:
        """Yield each agent that a workflow names, and a stub for each it defines or selects."""
        if (identity := workflow.origin.path or workflow.qualified_id) in outer:
            return

        def within(part: Workflow | Step, scope: frozenset[str]) -> Iterator[Agent]:
            for local in part.agents:
                yield from defined(local, scope)
                scope |= {slug(local.id)}
            handling = part.handling if isinstance(part, Step) else part.error_handling
            yield from named(handling.fallback_agent if handling else None, scope)
            if isinstance(part, Step):
                yield from named(part.agent, scope)
                if part.select:
                    yield Agent(name=part.id, tags=[part.select.context, *part.select.tags])
                if part.workflow:
                    inner = self._sub_workflow(workflow, part.workflow)
                    yield from self._agents_used(inner, [*outer, identity])
            for step in (*(part.steps or ()), *(getattr(part, "parallel", None) or ())):
                yield from within(step, scope)

        def defined(local: LocalAgent, scope: frozenset[str]) -> Iterable[Agent]:
            return named(local.uses, scope) if local.uses else [Agent(name="_", tags=local.tags)]

        def named(name: str | None, scope: frozenset[str]) -> Iterator[Agent]:
            if name and slug(name) not in scope:
                yield self._board.catalog.require(name, workflow.origin.plugin)

        yield from within(workflow, frozenset())

    def _sub_workflow(self, outer: Workflow, name: str) -> Workflow:
        beside = Path(outer.origin.path).parent / name if outer.origin.path else None
        return self._board.workflow(beside if beside and os.path.isfile(beside) else name)
