"""MCP over Streamable HTTP."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from callboard_server.auth.caller import Caller
from callboard_server.auth.middleware import caller_of
from callboard_server.facade.board import BoardFacade
from callboard_server.mcp.server import McpRequest
from callboard_server.mcp.tools import create_server, with_environment_filter


class StreamableHttpApp:
    """The ASGI application at `/mcp`. It keeps no MCP sessions, so a restart loses none."""

    def __init__(self, facade: BoardFacade) -> None:
        self._max_body_bytes = facade.options.max_body_bytes
        self._server = create_server(facade, _identify)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        """Answer requests until the context is left."""
        self._server.streamable_http_app(
            stateless_http=True,
            max_request_body_size=self._max_body_bytes,
            # `AuthMiddleware` checks Host and Origin, for this route as for every other.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        async with self._server.session_manager.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""
        await self._server.session_manager.handle_request(scope, receive, send)


def _identify(request: McpRequest) -> Caller:
    return with_environment_filter(caller_of(cast("Request", request.request)))
