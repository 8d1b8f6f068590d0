"""Validates a workflow before anything runs, and resolves its names into a plan."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from callboard.agents.inputs import input_problems, with_defaults
from callboard.agents.invocation import require_active
from callboard.agents.schemas import Problem, against_schema
from callboard.catalog.agent import Agent, Schema, Tier
from callboard.catalog.registry import Registry
from callboard.diagnostics import Diagnostic, Level
from callboard.errors import CallboardError, NotFoundError, ValidationError
from callboard.imports import resolve
from callboard.limits import Limits
from callboard.names import did_you_mean, slug
from callboard.parsing.document import Address
from callboard.plugin.manager import Contribution, PluginManager
from callboard.selection.query import Query
from callboard.trust import TrustRequirement, UntrustedError
from callboard.workflow.error_handling import default_handling, merge_handling
from callboard.workflow.loader import WorkflowLoader
from callboard.workflow.model import ErrorHandling, LocalAgent, Select, Step, Workflow
from callboard.workflow.plan import Plan, Scope, enter
from callboard.workflow.plugin_types import RULES, AgentStep, WorkflowRule
from callboard.workflow.policies import POLICIES
from callboard.workflow.references import ABSENT, none_if_absent
from callboard.workflow.validation.references import Position, ReferenceChecks, walk
from callboard.workflow.validation.types import ANYTHING, Unknown, check_input
from callboard.workflow.validation.warnings import WarningChecks

_MOST_ERRORS = 50
_NO_INPUT: Any = object()
"""The input when a workflow is validated on its own, not for a particular run."""


class Validator:
    """Validates one workflow and its sub-workflows, and collects their diagnostics."""

    def __init__(
        self, registry: Registry, loader: WorkflowLoader, plugins: PluginManager, limits: Limits
    ) -> None:
        self.registry = registry
        self.loader = loader
        self.plugins = plugins
        self.limits = limits
        self.diagnostics: list[Diagnostic] = []
        self.implied: dict[str, Any] = {}
        """For each key of the input, the schema of a parameter that it is passed to."""
        self.scoped_agents: list[Agent] = []
        self.needs: list[TrustRequirement] = []
        """The sub-workflow files that were skipped because they are not trusted."""
        self.reported: set[Diagnostic] = set()
        self._call_stack: dict[str, Workflow] = {}
        self._plans: dict[str, Plan] = {}

    def check(self, workflow: Workflow, input: Any = _NO_INPUT, scope: Scope | None = None) -> Plan:
        """Return the plan, which may be run only if `diagnostics` holds no error."""
        identity = workflow.origin.path or workflow.qualified_id
        if identity not in self._plans:
            self._call_stack[identity] = workflow
            check = _WorkflowPass(self, workflow, root=len(self._call_stack) == 1)
            self._plans[identity] = check.run(input, scope or {})
            del self._call_stack[identity]
        return self._plans[identity]

    def require(self, workflow: Workflow, input: Any, scope: Scope | None = None) -> Plan:
        """Return the plan for this input, or raise with every error found."""
        plan = self.check(workflow, input, scope)
        if errors := [each for each in self.diagnostics if each.level == "error"]:
            raise ValidationError(f"{workflow.id} cannot run.", diagnostics=errors)
        return plan

    def find_cycle(self, workflow: Workflow) -> list[str]:
        """Return the ids in the cycle that a call to `workflow` would create, if there is one."""
        identity, callers = workflow.origin.path or workflow.qualified_id, list(self._call_stack)
        cycle = callers[callers.index(identity) :] if identity in callers else []
        return [self._call_stack[each].id for each in cycle + cycle[:1]]


class _ErrorLimitError(Exception):
    """Ends a pass early. Suggesting a fix may search the whole workflow, so errors are capped."""


class _WorkflowPass:
    """One pass over a workflow's steps, in execution order.

    Step methods take the `Position` (`here`), the step's address in the file (`at`) and what is
    known of its input (`value`). Those that return a value return what is known of its output.
    """

    def __init__(self, validator: Validator, workflow: Workflow, *, root: bool) -> None:
        self._validator = validator
        self._registry, self._plugins = validator.registry, validator.plugins
        self._workflow = workflow
        self._origin = workflow.origin
        self._implied = validator.implied if root else {}
        tier: Tier = "plugin" if self._origin.plugin else "project"
        self._plan = Plan(workflow, tier, self._origin.path)
        self._references = ReferenceChecks(workflow, self._report, validator.limits)
        self._warnings = WarningChecks(workflow, self._report, self._registry, self._plugins)
        self._agents: dict[str, Agent] = {}
        self._outputs: dict[tuple[Agent, int], Unknown] = {}
        """What each agent gives, once it has been checked against the schema before it."""
        self._rules = defaultdict[str, list[Contribution[WorkflowRule]]](list)
        for added in self._plugins.collect(RULES).values():
            for agent_id in set(added.record.agents):
                self._rules[agent_id].append(added)
        self._errors = 0

    def run(self, input: Any, scope: Scope) -> Plan:
        try:
            self._check_workflow(input, scope)
        except _ErrorLimitError:
            message = f"The check stopped after {_MOST_ERRORS} errors."
            self._report((), "limit", message, "Mend these, and check again.", "note")
        return self._plan

    def _check_workflow(self, input: Any, scope: Scope) -> None:
        workflow = self._workflow
        if document := self._origin.document:
            self._validator.diagnostics += document.diagnostics
        self._check_unique_ids()
        if input is _NO_INPUT:
            input = Unknown.of(workflow.input_schema, input_key="")
        here = Position({"input": input, "task": ANYTHING}, ChainMap(), scope, default_handling())
        here = self._enter(here, workflow.agents, workflow.error_handling, ())
        if own := workflow.error_handling:
            self._warnings.check_handling(own, here.handling, workflow.steps, ("error_handling",))
        self._sequence(workflow.steps, here, ("steps",), input)
        self._references.infer(workflow.result, replace(here, certain=False), ("result",))
        self._implied.update(self._references.inputs | self._implied)
        if workflow.output:
            self._warnings.check_output(workflow.output)

    def _report(
        self, at: Address, code: str, message: str, fix: str | None = None, level: Level = "error"
    ) -> None:
        diagnostic = self._origin.diagnostic(at, code, message, fix, level)
        if diagnostic not in self._validator.reported:
            self._validator.reported.add(diagnostic)
            self._validator.diagnostics.append(diagnostic)
            self._errors += level == "error"
            if level == "error" and self._errors == _MOST_ERRORS:
                raise _ErrorLimitError

    def _check_unique_ids(self) -> None:
        seen = set()
        for step, at, _ in walk(self._workflow.steps):
            if step.id in seen:
                message = f"Two steps have the id '{step.id}'."
                self._report((*at, "id"), "duplicate-step", message, "Rename one.")
            seen.add(step.id)

    def _sequence(self, steps: Sequence[Step], here: Position, at: Address, value: Any) -> Any:
        outputs = here.outputs.maps[0]
        for index, step in enumerate(steps):
            value = outputs[step.id] = self._step(step, here, (*at, index), value)
        return value

    def _step(self, step: Step, here: Position, at: Address, value: Any) -> Any:
        if step.when is not True:
            self._references.check_condition(step.when, here, (*at, "when"))
            here = replace(here, certain=False)
        if own := step.handling:
            self._warnings.check_handling(own, here.handling, [step], (*at, "error_handling"))
        if step.agents or own:
            here = self._enter(here, step.agents, own, at)
        if step.input is not None:
            value = none_if_absent(self._references.infer(step.input, here, (*at, "input")))
        for key in ("task", "approval", "wait_for", "message"):
            if (text := getattr(step, key)) is not None:
                self._references.infer(text, here, (*at, key))
        output: Any = ANYTHING
        if step.agent is not None:
            output = self._agent_step(step, step.agent, here, at, value)
        elif step.select is not None:
            self._select_step(step.select, here, (*at, "select"))
        elif step.workflow is not None:
            self._sub_workflow(step, step.workflow, here, at, value)
        elif step.approval is not None:
            output = value
        elif step.wait_for is not None:
            self._warnings.check_wait(step, step.wait_for, here.within, at)
            output = Unknown.of_data(step.schema_)
        else:
            output = self._compound_step(step, here, at, value)
        handling = here.handling
        if handling.fallback_agent and step.kind in ("agent", "select"):
            self._check_fallback(step, handling.fallback_agent, here, at, value)
        # A step that may be skipped, continued past or replaced by a fallback can output anything.
        recovers = handling.policy not in ("stop", "retry") or handling.ignore_codes
        return ANYTHING if recovers or handling.fallback_agent or not here.certain else output

    def _compound_step(self, step: Step, here: Position, at: Address, value: Any) -> Any:
        if step.for_each is not None:
            items = self._references.infer_expression(step.for_each, here, (*at, "for_each"))
            self._expect_list(step.for_each, items, (*at, "for_each"))
            item = items.part(0) if isinstance(items, Unknown) else ANYTHING
            inner = here.inner(step, **{step.as_: item, "index": ANYTHING})
            self._sequence(step.steps or (), inner, (*at, "steps"), item)
            return Unknown.of({"type": "array"})
        if step.parallel:
            positions = [here.inner(step) for _ in step.parallel]
            for index, (branch, inner) in enumerate(zip(step.parallel, positions, strict=True)):
                address = (*at, "parallel", index)
                inner.outputs[branch.id] = self._step(branch, inner, address, value)
            for inner in positions:
                here.outputs.update(inner.outputs.maps[0])
            return {branch.id: here.outputs[branch.id] for branch in step.parallel}
        inner = here.inner(step, **({"round": ANYTHING} if step.loop else {}))
        output = self._sequence(step.steps or (), inner, (*at, "steps"), value)
        here.outputs.update(inner.outputs.maps[0])
        if step.loop is None:
            return output
        self._references.check_condition(step.loop.until, inner, (*at, "loop", "until"))
        return {"rounds": ANYTHING, "met": ANYTHING, "result": output}

    def _expect_list(self, source: Any, items: Any, at: Address) -> None:
        given, fix = f"{items!r:.60}", None
        if isinstance(items, Unknown):
            if items.input_key:
                self._implied.setdefault(items.input_key, {"type": "array"})
            if not items.types or "array" in items.types:
                return
            given = " or ".join(sorted(items.types))
        elif items is ABSENT:
            given, fix = "missing", f"Give {source.strip().removeprefix('$input.')}=..."
        if not isinstance(items, list):
            self._report(at, "bad-input", f"for_each needs a list, but {source} is {given}.", fix)

    def _select_step(self, select: Select, here: Position, at: Address) -> None:
        words = self._references.infer([select.language, *select.capability], here, at)
        self._references.infer(select.tags, here, at)
        language, *capabilities = (word if isinstance(word, str) else "" for word in words)
        try:
            wanted = Query.of(None, capabilities, language).capabilities
        except ValidationError as error:
            self._report(at, "bad-value", error.message, error.fix)
            return
        if wanted:
            self._warnings.check_select(wanted, self._visible_agents(here, at).values(), at)

    def _check_fallback(
        self, step: Step, name: str, here: Position, at: Address, value: Any
    ) -> None:
        """Warn if the fallback agent would reject the step's input."""
        known = name in self._agents or slug(name) in here.scope
        if known and (agent := self._find_agent(name, here, at)):
            with suppress(CallboardError):  # A broken fallback must not block the run.
                self._check_input(step, agent, value, at, fallback=True)

    def _enter(
        self, here: Position, agents: Sequence[LocalAgent], own: ErrorHandling | None, at: Address
    ) -> Position:
        """Check the agents and error handling that a block sets; return the position inside it."""
        defined = set()
        for index, definition in enumerate(agents):
            if slug(definition.id) in defined:
                message = f"Two agents here have the id '{definition.id}'."
                self._report((*at, "agents", index), "duplicate-agent", message, "Rename one.")
            defined.add(slug(definition.id))
            if definition.uses:
                self._find_agent(definition.uses, here, (*at, "agents", index, "uses"))
            here = replace(here, scope=enter(here.scope, [definition], self._plan))
            if agent := self._find_agent(definition.id, here, (*at, "agents", index)):
                self._validator.scoped_agents.append(agent)
        if own is None:
            return here
        at, handling = (*at, "error_handling"), merge_handling(here.handling, own)
        policies = self._plugins.collect(POLICIES)
        if own.fallback_agent:
            self._find_agent(own.fallback_agent, here, (*at, "fallback_agent"))
        if added := policies.get(handling.policy):
            for key in added.record.requires:
                if not (getattr(handling, key, None) or key in handling.options):
                    message = f"The policy '{handling.policy}' needs '{key}'."
                    self._report(at, "missing-key", message, "Add it to error_handling.")
        elif handling.policy != "stop":
            fix = did_you_mean(handling.policy, policies, f"Use one of {', '.join(policies)}.")
            message = f"There is no error policy '{handling.policy}'."
            self._report((*at, "policy"), "unknown-policy", message, fix)
        return replace(here, handling=handling)

    def _find_agent(self, name: str, here: Position, at: Address) -> Agent | None:
        """Resolve a name: in the step's scopes, in the workflow's plugin, then in the catalog."""
        try:
            if scoped := here.scope.get(slug(name)):
                if scoped.definition.uses and not scoped.target:
                    return None  # Its unknown `uses` was already reported.
                used = self._registry.find(scoped.target) if scoped.target else None
                return scoped.to_agent(used)
            if name not in self._agents:
                agent = self._registry.find(name, near=self._origin.plugin)
                require_active(agent)
                self._agents[name], self._plan.agents[name] = agent, agent.reference
            return self._agents[name]
        except NotFoundError as error:
            self._unknown_agent(name, here, at, error)
        except CallboardError as error:
            self._report(at, "unusable-agent", error.message, error.fix)
        return None

    def _visible_agents(self, here: Position, at: Address) -> dict[str, Agent]:
        return {name: found for name in here.scope if (found := self._find_agent(name, here, at))}

    def _unknown_agent(self, name: str, here: Position, at: Address, error: NotFoundError) -> None:
        for step, _, _ in walk(self._workflow.steps):
            if any(slug(each.id) == slug(name) for each in step.agents):
                message = f"The agent '{name}' is defined only inside '{step.id}'."
                fix = "Move it up to the workflow's own 'agents', where every step sees it."
                self._report(at, "inner-scope-agent", message, fix)
                return
        self._report(at, "unknown-agent", error.message, did_you_mean(name, here.scope, error.fix))

    def _agent_step(self, step: Step, name: str, here: Position, at: Address, value: Any) -> Any:
        agent = self._find_agent(name, here, (*at, "agent"))
        if agent is None:
            return ANYTHING
        self._apply_rules(step, name, agent, here, at)
        # A long chain repeats a few pairs of agents, and each pair needs checking only once.
        plain = step.input is None and step.task is None and isinstance(value, Unknown)
        pair = (agent, id(value.schema)) if plain and value.schema else None
        if pair in self._outputs:
            return self._outputs[pair]
        try:
            self._check_input(step, agent, value, at)
            output = Unknown.of(agent.output_schema)
        except CallboardError as error:
            self._report((*at, "agent"), "unusable-agent", error.message, error.fix)
            return ANYTHING
        return self._outputs.setdefault(pair, output) if pair else output

    def _apply_rules(
        self, step: Step, name: str, agent: Agent, here: Position, at: Address
    ) -> None:
        scoped = here.scope.get(slug(name))
        uses = (scoped.target if scoped else None) or agent.id
        for added in self._rules.get(uses, ()):
            scope, catalog = self._visible_agents(here, at), self._registry.catalog
            subject = AgentStep(self._workflow, step, agent, uses, scope, catalog)
            with added.plugin.guard("plugin-hook", f"The workflow rule {added.record.name}"):
                for each in resolve(added.record.check)(subject):
                    self._report(at, each.code, each.message, each.fix, each.level)

    def _sub_workflow(self, step: Step, name: str, here: Position, at: Address, value: Any) -> None:
        try:
            inner = self._validator.loader.find(name, near=self._workflow)
        except CallboardError as error:
            self._validator.diagnostics += error.diagnostics
            self._validator.needs += [error.need] if isinstance(error, UntrustedError) else []
            self._report((*at, "workflow"), "unknown-workflow", str(error).partition("\n")[0])
            return
        if cycle := self._validator.find_cycle(inner):
            message = f"The workflows call each other without end: {' -> '.join(cycle)}."
            self._report((*at, "workflow"), "workflow-cycle", message, "Use a loop with a 'max'.")
            return
        self._plan.workflows[name] = self._validator.check(inner)
        if inner.input_schema:
            self._check_input(step, inner, value, at)

    def _check_input(
        self, step: Step, target: Agent | Workflow, value: Any, at: Address, fallback: bool = False
    ) -> None:
        """Report input that `target` is sure to reject: an error, or a warning for a fallback."""
        if (schema := target.input_schema) is None:
            return
        problems_of = partial(_workflow_problems, schema)
        if isinstance(target, Agent):
            problems_of = partial(input_problems, target)
        inherited, has_task = step.input is None, step.task is not None
        result = check_input(schema, problems_of, value, has_task=has_task, inherited=inherited)
        if not fallback:
            self._implied.update(result.implied | self._implied)
        level: Level = "warning" if fallback else "error"
        name = f"The fallback {target.id}" if fallback else target.id
        for key, problem in result.problems:
            message = f"{name} cannot take the input of '{step.id}': {problem}."
            fix = "It gets the output before it; give it an 'input'." if inherited else None
            self._report((*at, "input", key or ""), "bad-input", message, fix, level)


def _workflow_problems(schema: Schema, input: Any, unknown: Collection[str]) -> list[Problem]:
    return against_schema(schema, with_defaults(schema, input), unknown)
