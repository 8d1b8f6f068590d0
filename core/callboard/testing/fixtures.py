"""The pytest plugin. It imports the rest of Callboard only when a fixture is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from callboard.board import Callboard


@pytest.fixture
def callboard_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Point HOME and all of Callboard's folders, for subprocesses too, at an empty folder."""
    home = tmp_path / "user"
    home.mkdir(exist_ok=True)
    for name in list(os.environ):
        if name.startswith(("CALLBOARD_", "XDG_")) and name != "CALLBOARD_SHARED":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("CALLBOARD_HOME", str(tmp_path / "home"))
    return home


@pytest.fixture
def make_board(tmp_path: Path, callboard_home: Path) -> Iterator[Callable[..., Callboard]]:
    """Give a function that makes isolated boards, whose project is `tmp_path / "project"`.

    It takes agents to register, and arguments of `Callboard`.
    """
    from callboard.testing.boards import isolated_board

    boards: list[Callboard] = []

    def make(*agents: Any, **options: Any) -> Callboard:
        boards.append(board := isolated_board(tmp_path, **options))
        for agent in agents:
            board.register(agent)
        return board

    yield make
    for board in boards:
        board.close_sync()
