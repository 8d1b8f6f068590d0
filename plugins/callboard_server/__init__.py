"""Serves a board over HTTP, MCP and A2A. Integrators mount `create_app(board)`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from callboard import Command, hookimpl
from callboard_server import hookspecs
from callboard_server.hookspecs import Routes

if TYPE_CHECKING:
    from callboard import Setting
    from callboard_server.api.dependencies import BoardDep, CallerDep
    from callboard_server.app import create_app
    from callboard_server.auth.caller import Caller, current_caller

__all__ = ["BoardDep", "Caller", "CallerDep", "Routes", "create_app", "current_caller"]

_LAZY = {
    "BoardDep": "api.dependencies",
    "Caller": "auth.caller",
    "CallerDep": "api.dependencies",
    "create_app": "app",
    "current_caller": "auth.caller",
}


@hookimpl
def callboard_hookspecs() -> list[object]:
    """Declare `callboard_server_routes`."""
    return [hookspecs]


@hookimpl
def callboard_server_routes() -> list[Routes]:
    """Add the HTTP API. Its routes that need more than the role `read` require it themselves."""
    modules: tuple[str, ...] = (
        "agents",
        "blueprints",
        "workflows",
        "runs",
        "conversations",
        "health",
    )
    modules += ("documents", "usage")
    return [Routes(f"server-{each}", f"{__name__}.api.{each}:routes", "read") for each in modules]


@hookimpl
def callboard_settings() -> list[Setting]:
    """Declare the keys of `[server]`."""
    from callboard_server.options import SETTINGS

    return SETTINGS


@hookimpl
def callboard_commands() -> list[Command]:
    """Add `serve`, `mcp` and `tokens`."""
    return [
        Command("serve", "Serve the catalog over HTTP, MCP and A2A.", f"{__name__}.cli:serve"),
        Command("mcp", "Serve the catalog to an MCP client over stdio.", f"{__name__}.cli:mcp"),
        Command("tokens", "Manage the tokens of the server.", f"{__name__}.cli:tokens"),
    ]


if not TYPE_CHECKING:  # Every command loads this module, and only serving needs FastAPI.

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'callboard_server' has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
