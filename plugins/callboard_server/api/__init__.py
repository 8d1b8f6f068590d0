"""The HTTP API."""

from __future__ import annotations

from fastapi import FastAPI

from callboard_server.gateway import Gateway


def mount(app: FastAPI, gateway: Gateway) -> None:
    """Add the routes."""
