"""Where each provider but Ollama is reached, and with which key."""

from __future__ import annotations

import asyncio
import importlib
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from callboard import Environment, OperationError
from callboard_models import addresses
from callboard_models.exchange import Client
from callboard_models.failures import KEY_VARIABLES, hopeless

_ADDRESSES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "azure": ("AZURE_OPENAI_ENDPOINT", None),
    "deepseek": ("DEEPSEEK_BASE_URL", "https://api.deepseek.com"),
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
}
_NO_KEY = "no-key"
"""The clients insist on a key, and would otherwise take the user's from the environment."""


@dataclass(frozen=True)
class Endpoint:
    """A server and its key, with the variables that they came from."""

    provider: str
    url: str = field(repr=False)
    key: str = field(default=_NO_KEY, repr=False)
    key_variable: str | None = None
    url_variable: str | None = None

    @classmethod
    def of(cls, provider: str) -> Endpoint:
        """Read a provider's variables, or say which is missing."""
        key_variable, (url_variable, usual) = KEY_VARIABLES[provider], _ADDRESSES[provider]
        url = os.environ.get(url_variable, "").strip().rstrip("/") or usual
        key = os.environ.get(key_variable, "").strip()
        if not url:
            raise _lacking(f"There is no address for {provider}.", f"Set {url_variable}.")
        addresses.split(url, url_variable)
        endpoint = cls(provider, url, key or _NO_KEY, key_variable, url_variable)
        if not key and not endpoint.compatible:
            raise _lacking(f"There is no key for {provider}.", f"Set {key_variable}.")
        if not (key.isascii() and key.isprintable()):
            raise _lacking(f"{key_variable} holds characters that no key has.", "Copy it again.")
        return endpoint

    @classmethod
    def keyless(cls, url: str) -> Endpoint:
        """Return an OpenAI-compatible server, which gets none of the user's keys."""
        url = url.rstrip("/").removesuffix("/chat/completions")
        return cls("openai", url if urlsplit(url).path else f"{url}/v1")

    @property
    def compatible(self) -> bool:
        """Whether it speaks OpenAI's API without being OpenAI."""
        return self.provider == "openai" and self.url != _ADDRESSES["openai"][1]

    @property
    def address(self) -> str:
        """The address, fit to be shown."""
        return addresses.shown(self.url)

    async def client(self, name: str, patience: int, environment: Environment) -> Client:
        """Return the way to one of its models."""
        # The import takes seconds, for which other steps and a server's requests must not wait.
        await asyncio.to_thread(importlib.import_module, "callboard_models.hosted_client")
        from callboard_models.hosted_client import HostedClient

        return HostedClient(self, name, patience, environment)


def _lacking(message: str, fix: str) -> OperationError:
    return hopeless(OperationError(message, fix=fix))
