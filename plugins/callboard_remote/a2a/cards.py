"""Reads an agent card of any version as plain JSON, so that listing needs no SDK."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

EXTENSION = "urn:callboard:skills:1"
"""Marks a card whose skills can be run one by one, as those of `callboard serve` can."""

Card = dict[str, Any]


def addresses(card: Any) -> list[str]:
    """Return every address at which a card says that its agent answers."""
    interfaces = [*tables(card, "supportedInterfaces"), *tables(card, "supported_interfaces")]
    interfaces += [card, *tables(card, "additionalInterfaces")] if isinstance(card, dict) else []
    return [*dict.fromkeys(str(each["url"]) for each in interfaces if each.get("url"))]


def named_by_file(extra: Mapping[str, Any]) -> list[str] | None:
    """Return the addresses that an agent's file has us call, or None for a source's agent.

    A header can put any key in `extra`, so trusting and running must both decide by this.
    """
    if "card_url" in extra:
        return [str(extra["card_url"])]
    return addresses(extra["card"]) if "card" in extra else None


def skill_details(card: Card) -> dict[str, Any] | None:
    """Return what the extension says of each skill, or None for a card without it."""
    extensions = tables(card.get("capabilities"), "extensions")
    return next((e.get("params", {}) for e in extensions if e.get("uri") == EXTENSION), None)


def tables(parent: Any, key: str) -> list[dict[str, Any]]:
    """Return the objects in the list under a key."""
    return _items(parent, key, dict)


def texts(parent: Any, key: str) -> list[str]:
    """Return the texts in the list under a key."""
    return _items(parent, key, str)


def _items(parent: Any, key: str, kind: type) -> list[Any]:
    items = parent.get(key) if isinstance(parent, dict) else None
    return [item for item in items if isinstance(item, kind)] if isinstance(items, list) else []
