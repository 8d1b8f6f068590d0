"""The service `prompts`, which renders an agent's prompt as a run would, but starts none."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from callboard import Agent, Context, Dialect, Environment, PermissionDeniedError, PromptInput
from callboard_contracts.prompts import RenderedPrompt
from callboard_models.instructions import instructions_for
from callboard_support.conversation import history_and_message


class Renderer:
    """Implements `PromptRenderer`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def render(
        self, agent: Agent, task: str | None, input: Mapping[str, Any], skills: Sequence[Agent]
    ) -> RenderedPrompt:
        """Render an agent's prompt, taking the skills that it names from `skills`."""
        if names := ", ".join(Dialect.of(agent).prompt_variables(agent)):
            message = f"The prompt of {agent.id} reads environment variables ({names})."
            raise PermissionDeniedError(message, fix="Run the agent, which keeps them private.")
        _, message = history_and_message(dict(input), task)
        context = _PromptContext(agent, task, input, self._environment, skills)
        instructions = instructions_for(PromptInput(cast(Context, context), input, task or message))
        return RenderedPrompt(instructions, message, context.notes)


@dataclass
class _PromptContext:
    """The part of `Context` that has a meaning without a run."""

    agent: Agent
    task: str | None
    input: Mapping[str, Any]
    environment: Environment
    skills: Sequence[Agent]
    run_id: str = field(default_factory=lambda: secrets.token_hex(6))
    notes: list[str] = field(default_factory=list)

    def agents(self, **_: object) -> list[Agent]:
        return [*self.skills]

    def emit(self, _: str, *, message: str) -> None:
        self.notes.append(message)

    def __getattr__(self, name: str) -> Any:
        message = f"The prompt of {self.agent.id} reads context.{name}, which only a run has."
        raise PermissionDeniedError(message, fix="Run the agent.")
