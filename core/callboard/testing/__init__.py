"""For the tests of plugins: an isolated board, a scripted model, and the contract suites.

pytest finds the fixtures `callboard_home`, `make_board` and `scripted_model` by itself.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callboard.testing.boards import isolated_board
    from callboard.testing.contracts import check_plugin
    from callboard.testing.model import HttpError, ModelRequest, ScriptedModel, ToolCall, Unfinished

_MODULES = {
    "check_plugin": "contracts",
    "isolated_board": "boards",
    **dict.fromkeys(
        ["HttpError", "ModelRequest", "ScriptedModel", "ToolCall", "Unfinished"], "model"
    ),
}

__all__ = [
    "HttpError",
    "ModelRequest",
    "ScriptedModel",
    "ToolCall",
    "Unfinished",
    "check_plugin",
    "isolated_board",
]

if not TYPE_CHECKING:  # Every pytest run imports this package, so it must cost them nothing.

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
