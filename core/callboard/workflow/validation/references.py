"""Checks the variables and steps that references and templates name, and infers their types."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

from callboard.diagnostics import Level
from callboard.errors import CallboardError
from callboard.limits import Limits
from callboard.names import did_you_mean
from callboard.parsing.document import Address
from callboard.workflow.model import ErrorHandling, Step, Workflow
from callboard.workflow.plan import Scope
from callboard.workflow.references import (
    ABSENT,
    Reference,
    expression_in,
    is_template,
    reference_in,
)
from callboard.workflow.validation.types import ANYTHING, TEXT, Unknown, value_at


class Reporter(Protocol):
    """The callback with which checks report a diagnostic."""

    def __call__(
        self, at: Address, code: str, message: str, fix: str | None, level: Level = "error"
    ) -> None:
        """Report a diagnostic for the value whose address in the file is `at`."""


@dataclass(frozen=True, slots=True)
class Position:
    """The variables, outputs, agents and error handling that apply at one point in a workflow."""

    variables: Mapping[str, Any]
    outputs: ChainMap[str, Any]
    """What is known of the output of each step that has run by this point, by step id."""
    scope: Scope
    handling: ErrorHandling
    within: tuple[Step, ...] = ()
    """The enclosing steps, outermost first."""
    certain: bool = True
    """False if a condition may keep this point from being reached."""

    def inner(self, step: Step, **variables: Any) -> Position:
        """Return the position inside `step`, with these variables added."""
        merged, outputs = {**self.variables, **variables}, self.outputs.new_child()
        return replace(self, variables=merged, outputs=outputs, within=(*self.within, step))


def walk(
    steps: Sequence[Step], at: Address = ("steps",), within: tuple[Step, ...] = ()
) -> Iterator[tuple[Step, Address, tuple[Step, ...]]]:
    """Yield every step at any depth, with its address and its enclosing steps."""
    for index, step in enumerate(steps):
        yield step, (*at, index), within
        if inner := step.parallel or step.steps:
            key = "parallel" if step.parallel else "steps"
            yield from walk(inner, (*at, index, key), (*within, step))


class ReferenceChecks:
    """Checks the references, templates and expressions of one workflow."""

    def __init__(self, workflow: Workflow, report: Reporter, limits: Limits) -> None:
        self._declared = Unknown.of(workflow.input_schema).properties
        self._workflow = workflow
        self._report = report
        self._limits = limits
        self.inputs: dict[str, Any] = {}
        """The keys of the input that the workflow reads, each with the schema its use implies."""

    @cached_property
    def _ancestors(self) -> dict[str, tuple[Step, ...]]:
        return {step.id: within for step, _, within in walk(self._workflow.steps)}

    def infer(self, value: Any, here: Position, at: Address) -> Any:
        """Check a value, and return as much of it as is known before the run."""
        if isinstance(value, dict):
            pairs = ((k, self.infer(item, here, (*at, k))) for k, item in value.items())
            return {key: item for key, item in pairs if item is not ABSENT}
        if isinstance(value, list):
            items = (self.infer(item, here, (*at, n)) for n, item in enumerate(value))
            return [None if item is ABSENT else item for item in items]
        if not isinstance(value, str):
            return value
        if value.startswith("$$"):
            return value[1:]
        if value.startswith("$") and (reference := reference_in(value)):
            return self._reference(reference, here, at, guarded=False)
        if is_template(value):
            self._template(value, here, at, expression=False)
            return TEXT
        return value

    def infer_expression(self, value: Any, here: Position, at: Address) -> Any:
        """Check an expression, and return as much of its value as is known before the run."""
        if not isinstance(value, str) or reference_in(value):
            return self.infer(value, here, at)
        self._template(expression_in(value), here, at, expression=True)
        return ANYTHING

    def check_condition(self, value: Any, here: Position, at: Address) -> None:
        """Check a `when` or an `until`. An input used as the whole condition becomes a flag."""
        self.infer_expression(value, replace(here, certain=False), at)
        if flag := re.fullmatch(r"\s*(?:not +)?input\.(\w+)\s*", expression_in(str(value))):
            self.inputs[flag[1]] = {"format": "flag"}

    def _check_output_key(self, step: str, output: Any, key: str, at: Address) -> None:
        known = output.properties if isinstance(output, Unknown) else output
        if isinstance(known, Mapping) and known and key not in known:
            fix = did_you_mean(key, known, f"It has {', '.join(known)}.")
            message = f"The output of '{step}' is not known to have '{key}'."
            self._report(at, "unknown-output", message, fix, "warning")

    def _template(self, source: str, here: Position, at: Address, *, expression: bool) -> None:
        """Check the syntax of a template or an expression, and each variable that it reads."""
        from callboard.workflow.templates import variables_used

        try:
            uses = variables_used(source, self._limits, expression=expression)
        except CallboardError as error:
            self._report(at, "bad-expression", error.message, error.fix)
            return
        for reference, guarded in uses:
            value = self._reference(reference, here, at, guarded=guarded)
            if value is ABSENT and here.certain and not guarded and not expression:
                name = ".".join(map(str, reference[1:]))
                self._report(at, "bad-input", f"The input has no '{name}'.", f"Give {name}=...")

    def _reference(self, ref: Reference, here: Position, at: Address, *, guarded: bool) -> Any:
        """Check a reference, and return what is known of its value."""
        name, parts = ref[0], ref[1:]
        if name == "input" and parts:
            self.inputs.setdefault(str(parts[0]), {})
        if name == "steps":
            return self._step_output(parts, here, at, guarded=guarded) if parts else ANYTHING
        if name not in here.variables:
            known = ["steps", *here.variables]
            fix = did_you_mean(str(name), known, f"Use {', '.join(known)}; $$ starts a literal $.")
            if name in self._ancestors:
                fix = f"Write steps.{name}."
            self._report(at, "unknown-variable", f"There is no variable '{name}' here.", fix)
        elif name == "input" and parts and self._declared and parts[0] not in self._declared:
            message = f"The workflow's input_schema has no '{parts[0]}'."
            fix = did_you_mean(str(parts[0]), self._declared, "Declare it there.")
            self._report(at, "unknown-input", message, fix)
        else:
            found = value_at(here.variables[str(name)], parts)
            return ANYTHING if found is ABSENT and not (here.certain and name == "input") else found
        return ANYTHING

    def _step_output(self, ref: Reference, here: Position, at: Address, *, guarded: bool) -> Any:
        """Check what follows `steps.` in a reference, and return what is known of its value."""
        step, keys = str(ref[0]), ref[1:]
        if step not in here.outputs:
            self._unavailable_step(step, here, at, guarded=guarded)
            return ANYTHING
        if keys and not guarded:
            self._check_output_key(step, here.outputs[step], str(keys[0]), at)
        found = value_at(here.outputs[step], keys)
        return ANYTHING if found is ABSENT else found

    def _unavailable_step(self, name: str, here: Position, at: Address, *, guarded: bool) -> None:
        """Report why the step `name` has no output at this position, and how to fix that."""
        if name not in self._ancestors:
            fix = did_you_mean(name, self._ancestors, "Use the id of an earlier step.")
            if hyphenated := [each for each in self._ancestors if each.startswith(f"{name}-")]:
                fix = f"In an expression, write steps['{hyphenated[0]}']."
            self._report(at, "unknown-step", f"There is no step '{name}'.", fix)
            return
        ancestors = self._ancestors[name]
        shared = [step for step in ancestors if any(step is each for each in here.within)]
        unshared = ancestors[len(shared) :]
        for_each = next((step for step in unshared if step.for_each is not None), None)
        if guarded and not for_each and any(step.loop for step in shared):
            return  # From the second round on, this is the previous round's output.
        if shared and shared[-1].parallel and all(name != each.id for each in here.within):
            code, message = "sibling-step", f"The step '{name}' is in another branch."
            fix = f"Refer to it after '{shared[-1].id}', or put both steps in one branch."
        elif for_each and for_each.id in here.outputs:
            code, message = "inner-step", f"The step '{name}' has an output for each item."
            fix = f"Use steps.{for_each.id}, which lists them."
        else:
            code, message = "later-step", f"The step '{name}' has not run by this point."
            fix = "Move it up."
            if any(step.loop for step in shared):
                fix = f"For the round before, write {{{{ steps.{name} | default('') }}}}."
        self._report(at, code, message, fix)
