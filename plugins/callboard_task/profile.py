"""The texts by which an agent is found."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from callboard import Agent
from callboard_task.words import spaced

# Instructions open with what the agent is for, and go on to procedure that all agents share.
_OPENING_CHARACTERS = 3000
_AUDIENCE_TAGS = ("external", "internal")


@dataclass(frozen=True)
class Profile:
    """What an agent says about itself."""

    name: str
    labels: str
    description: str
    examples: tuple[str, ...]
    instructions: str

    @classmethod
    def of(cls, agent: Agent) -> Profile:
        """Read an agent's texts, loading its instructions."""
        try:
            instructions = agent.instructions or ""
        except Exception:  # noqa: BLE001 - one agent must not stop the rest; running it says why
            instructions = ""
        tags = [tag for tag in agent.tags if tag.lower() not in _AUDIENCE_TAGS]
        return cls(
            name=agent.name,
            labels=" ".join([*agent.capabilities, *agent.languages, *tags]),
            description=agent.description or "",
            examples=tuple(agent.examples),
            instructions=instructions.strip(),
        )

    @property
    def opening(self) -> str:
        """The part of the instructions that is searched."""
        return self.instructions[:_OPENING_CHARACTERS]

    @cached_property
    def opening_fullness(self) -> float:
        """How much instruction there is to search, from 0 to 1."""
        return min(len(self.instructions) / _OPENING_CHARACTERS, 1)

    @property
    def title(self) -> str:
        """The name and labels, as words."""
        return spaced(f"{self.name} {self.labels}").strip()

    @property
    def texts(self) -> tuple[str, ...]:
        """The best summary that there is, then the examples."""
        return (self.description or self.opening or self.title, *self.examples)
