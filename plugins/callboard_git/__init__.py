"""Agents from a git repository, pinned to a commit in `callboard.lock`."""

from __future__ import annotations

from callboard import Command, FolderProvider, hookimpl


@hookimpl
def callboard_catalog_providers() -> list[FolderProvider]:
    """Register the `git` type of `[[sources]]`."""
    return [FolderProvider("git", f"{__name__}.provider:fetch")]


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `update`."""
    summary = "Update git sources, and show what changed."
    return [Command("update", summary, f"{__name__}.command:command")]
