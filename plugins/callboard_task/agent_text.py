"""The text of an agent that is indexed for ranking."""

from __future__ import annotations

from callboard import Agent
from callboard_task.words import spaced

# Instructions open with what the agent is for, and go on to procedure that all agents share.
_OPENING_CHARACTERS = 3000
_ENOUGH_EXAMPLES = 4
_AUDIENCE_TAGS = ("external", "internal")


class AgentText:
    """An agent's searchable fields. Building one loads the agent's instructions."""

    def __init__(self, agent: Agent) -> None:
        try:
            self.instructions = (agent.instructions or "").strip()
        except Exception:  # noqa: BLE001 - one agent must not stop the rest; running it says why
            self.instructions = ""
        tags = [tag for tag in agent.tags if tag.lower() not in _AUDIENCE_TAGS]
        self.name = agent.name
        self.labels = " ".join([*agent.capabilities, *agent.languages, *tags])
        self.description = agent.description or ""
        self.examples = tuple(agent.examples)
        self.example_fill = min(len(self.examples) / _ENOUGH_EXAMPLES, 1)
        """How well it is supplied with examples, from 0 to 1."""
        self.opening = self.instructions[:_OPENING_CHARACTERS]
        """The part of the instructions that is searched."""
        self.opening_fill = len(self.opening) / _OPENING_CHARACTERS
        """The length of `opening`, as a fraction of the most that is searched."""

    @property
    def title(self) -> str:
        """The name and labels, as words."""
        return spaced(f"{self.name} {self.labels}").strip()

    @property
    def texts(self) -> tuple[str, ...]:
        """The texts to embed: the best available summary, then the examples."""
        return (self.description or self.opening or self.title, *self.examples)
