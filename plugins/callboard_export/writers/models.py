"""Recognises a model under any tool's name for it."""

from __future__ import annotations

import re
from typing import NamedTuple

_PROVIDERS = {
    "anthropic": r"claude-(opus|sonnet|haiku|fable)-\d+([.-]\d+)*",
    "openai": r"(gpt-\d|o\d)[\w.-]*",
    "google": r"gemini-\d[\w.-]*",
}


class Model(NamedTuple):
    """A model's maker, and the id by which that maker's API knows it."""

    provider: str
    id: str

    @property
    def dotted(self) -> str:
        """The id with no date, and with a dot in its version, as in `claude-sonnet-4.5`."""
        if self.provider != "anthropic":
            return self.id
        return re.sub(r"(?<=\d)-(?=\d)", ".", re.sub(r"-\d{8}$", "", self.id))


def recognize(name: str, *providers: str) -> Model | None:
    """Return the model named as in `Claude Sonnet 4.5 (copilot)`, if it is by these makers."""
    id = re.sub(r"^[\w-]+[:/]|\s*\(\w+\)$", "", name.strip().lower()).replace(" ", "-")
    for provider in providers or _PROVIDERS:
        if re.fullmatch(_PROVIDERS[provider], id):
            return Model(provider, id.replace(".", "-") if provider == "anthropic" else id)
    return None


def id_at(provider: str, name: str) -> str | None:
    """Return a model's id, if this provider makes it."""
    model = recognize(name, provider)
    return model.id if model else None
