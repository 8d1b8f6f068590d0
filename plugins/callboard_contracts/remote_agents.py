"""What a format stores in `extra` about an agent that the `remote` plugin runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from callboard import Agent

A2A_SKILLS_EXTENSION = "urn:callboard:skills:1"
"""Marks an A2A card whose skills can be run one by one, as those of `callboard serve` can."""


def is_remote(agent: Agent) -> bool:
    """Return whether it runs in another process, which reports neither tool calls nor cost."""
    return agent.runner in ("a2a", "langgraph", "mcp")


@dataclass(frozen=True)
class A2ATarget:
    """The A2A agent that a file names, by its card or by the card's URL.

    Attributes:
        card: The card as JSON. It is not validated.
        card_url: Where to download the card. It takes precedence over `card`.
        auth: Gemini's `auth` table. It reaches `extra` as any unknown header key does.
    """

    card: Any = None
    card_url: str | None = None
    auth: Any = None

    @classmethod
    def of(cls, agent: Agent) -> A2ATarget | None:
        """Return the agent's target, or None if it has none, as for an agent of a remote source.

        A header can put any key in `extra`, so the trust check and the runner must both use this.
        """
        extra = agent.extra
        if "card_url" in extra:
            return cls(card_url=str(extra["card_url"]), auth=extra.get("auth"))
        return cls(extra["card"], auth=extra.get("auth")) if "card" in extra else None

    def agent_fields(self) -> dict[str, Any]:
        """Return the arguments of `Agent` that make it run on this target."""
        extra = {"card": self.card} if self.card_url is None else {"card_url": self.card_url}
        return {"runner": "a2a", "extra": extra}


@dataclass(frozen=True)
class LocalGraph:
    """A graph of a `langgraph.json`. `target` is `./file.py:variable` or `module:variable`."""

    target: str

    @classmethod
    def of(cls, agent: Agent) -> LocalGraph | None:
        """Return the agent's graph, or None if it has none, as for a server's assistant."""
        return cls(agent.extra["graph"]) if "graph" in agent.extra else None

    def agent_fields(self) -> dict[str, Any]:
        """Return the arguments of `Agent` that make it run this graph."""
        return {"runner": "langgraph", "extra": {"graph": self.target}}
