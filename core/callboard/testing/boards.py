"""A board that knows nothing of the machine that it runs on."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from callboard.board import Callboard


def isolated_board(folder: Path, **options: Any) -> Callboard:
    """Return a board that keeps its project and its data in `folder`.

    It has Callboard's own plugins and those given as `plugins`, none of the user's files, and the
    memory engine. `options` are arguments of `Callboard`.
    """
    (folder / "project").mkdir(parents=True, exist_ok=True)
    defaults = {"project": folder / "project", "home": folder / "home", "engine": "memory"}
    return Callboard(
        **{**defaults, "user": False, "trust": False, "discover": "built-in", **options}
    )
