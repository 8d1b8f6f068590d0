"""The service that renders a prompt agent for a model that Callboard does not call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from callboard import Agent
from callboard.services import ServiceKey


@dataclass(frozen=True)
class RenderedPrompt:
    """What a run would send to an agent's model.

    Attributes:
        instructions: Its instructions with their placeholders filled, then those of its skills.
        message: The task and the input, as the user's message. It is empty if there is neither.
        notes: What the agent has to do without, such as a skill that is missing.
    """

    instructions: str
    message: str
    notes: Sequence[str]


class PromptRenderer(Protocol):
    """Renders prompts outside a run."""

    def render(
        self, agent: Agent, task: str | None, input: Mapping[str, Any], skills: Sequence[Agent]
    ) -> RenderedPrompt:
        """Render an agent's prompt, taking the skills that it names from `skills`.

        Raises:
            PermissionDeniedError: The prompt reads environment variables, which may be secrets.
            ValidationError: A placeholder has no value.
        """


PROMPTS = ServiceKey[PromptRenderer]("callboard.prompts")
