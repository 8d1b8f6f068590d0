"""The service that adds to a project's `callboard.examples.yaml`."""

from typing import Protocol

from callboard import Agent
from callboard.services import ServiceKey


class Examples(Protocol):
    """Keeps the examples that steer tasks to agents."""

    def add(self, agent: Agent, task: str) -> bool:
        """Record that a person wants this task to go to this agent. A reload then sees it.

        Returns:
            False if a person had already given the agent that example.

        Raises:
            ValidationError: The task is empty or too long, or the file cannot be read.
            OperationError: The file cannot be written.
        """


EXAMPLES = ServiceKey[Examples]("callboard.examples")
