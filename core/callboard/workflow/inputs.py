"""Fits an input to the schema of a workflow."""

from __future__ import annotations

from typing import Any

from callboard.agents.inputs import bind, with_defaults
from callboard.agents.schemas import against_schema, summary
from callboard.errors import ValidationError
from callboard.workflow.model import Workflow


def bind_input(workflow: Workflow, input: Any, task: str | None, *, inherited: bool = False) -> Any:
    """Return the input fitted to the workflow's schema, or raise `ValidationError`."""
    schema = workflow.input_schema
    if schema is None:
        return input
    input = with_defaults(schema, bind(schema, input, task, inherited=inherited))
    if problems := against_schema(schema, input):
        raise ValidationError(
            f"The workflow {workflow.id} cannot take this input: {summary(problems)}."
        )
    return input
