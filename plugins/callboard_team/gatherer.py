"""`gatherer`: makes one output of several steps' outputs."""

from __future__ import annotations

from typing import Any


def gatherer(parts: dict[str, Any]) -> dict[str, Any]:
    """Join objects into one. A part that is no object stays under its own key."""
    objects = (part if isinstance(part, dict) else {key: part} for key, part in parts.items())
    return {key: value for each in objects for key, value in each.items()}
