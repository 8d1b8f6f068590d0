"""A2A: the agent card and the JSON-RPC endpoint."""

from __future__ import annotations

from fastapi import FastAPI

from callboard_server.gateway import Gateway


def mount(app: FastAPI, gateway: Gateway) -> None:
    """Add the routes. The guard has seen each request; `guard.caller_of` says who sent it."""
