"""Who keeps a name that both Callboard and another plugin use.

Callboard has first claim on the names that it had in 0.1. Any other was free then, so a plugin
that took it keeps it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callboard.plugin.info import Plugin

ADDED_NAMES = {
    "plugins": ("evals", "examples", "export", "git", "lint"),
    "commands": ("eval", "examples", "export", "update", "usage"),
    "catalog_providers": (
        *("cagent", "git", "goose", "kilo", "kiro", "roo", "tool-folders", "unknown"),
    ),
    "output_renderers": ("junit", "review-sarif"),
}
"""What Callboard has added since 0.1, among the kinds of name that a plugin could take then."""


def gives_way(owner: Plugin, other: Plugin, kind: str, name: str) -> bool:
    """Say whether the owner of a name must leave it to another plugin."""
    return owner.built_in and not other.built_in and name in ADDED_NAMES.get(kind, ())
