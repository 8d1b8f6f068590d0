"""How models are written, and which of them are in the cloud."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from callboard import Agent
from callboard.names import fold

OLLAMA_CLOUD = "ollama-cloud"
CLOUDS = ("anthropic", "azure", "deepseek", OLLAMA_CLOUD, "openai")

_PROVIDERS = {
    **{name: name for name in ("anthropic", "azure", "deepseek", "ollama", "openai")},
    "azureopenai": "azure",
    "ollamachat": "ollama",
}

Author = Literal["user", "project", "plugin"]


@dataclass(frozen=True)
class ModelName:
    """`provider:name`."""

    provider: str
    name: str

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @classmethod
    def parse(cls, text: str) -> ModelName | None:
        """Read `provider:name` or `provider/name`. Any other text is an alias, and gives None."""
        match = re.fullmatch(r"([\w -]+)[:/](.+)", text.strip())
        provider = match and _PROVIDERS.get(fold(match[1]))
        return cls(provider, match[2].strip()) if match and provider else None

    @property
    def cloud(self) -> str | None:
        """What the user must opt in to, or None for a local model.

        An OpenAI-compatible server counts even on loopback, where it is often a gateway.
        """
        if self.provider != "ollama":
            return self.provider
        return OLLAMA_CLOUD if self.name.lower().endswith(("-cloud", ":cloud")) else None


def qualified(provider: str | None, model: str) -> str:
    """Join a provider to a model's name, unless the name starts with one."""
    return f"{provider}:{model}" if provider and unqualified(model) == model else model


def unqualified(model: str) -> str:
    """Drop `provider:`, but not `provider/`: to LM Studio and vLLM, `openai/x` is a whole name."""
    provider, _, name = model.partition(":")
    return name if name and fold(provider) in _PROVIDERS else model


@dataclass(frozen=True)
class Wish:
    """A model or an alias as somebody wrote it. A trusted setting counts as the user's."""

    text: str
    author: Author
    path: str | None = None

    @classmethod
    def of(cls, agent: Agent, model: str | None = None) -> Wish | None:
        """Return the model that an agent asks for: `model`, or else its own."""
        model = model or (agent.model and qualified(agent.provider, agent.model))
        if not model:
            return None
        if agent.tier == "project":
            return cls(model, "project", agent.path)
        # `local` holds what the user's own program registered.
        return cls(model, "user" if agent.tier == "user" or agent.source == "local" else "plugin")
