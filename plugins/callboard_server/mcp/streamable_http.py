"""MCP over Streamable HTTP."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import cast

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from callboard_server.auth.caller import Caller
from callboard_server.auth.middleware import caller_of
from callboard_server.facade.board import BoardFacade
from callboard_server.mcp.server import McpRequest
from callboard_server.mcp.tools import create_server, with_environment_filter

_NO_SESSION = (404, 503)
"""The SDK's statuses for a session that it does not know, and for one too many."""


class StreamableHttpApp:
    """The ASGI application at `/mcp`.

    A client of a protocol before 2026-07-28 can be asked a question only within an MCP session.
    So one that can show forms gets a session, and no other does. A request whose session is
    unknown is answered without one, so a restart disconnects nobody.
    """

    def __init__(self, facade: BoardFacade) -> None:
        self._max_body_bytes = facade.options.max_body_bytes
        self._server = create_server(facade, _identify)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        """Answer requests until the context is left."""
        # `AuthMiddleware` checks Host and Origin, for this route as for every other.
        unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        most = self._max_body_bytes
        self._server.streamable_http_app(
            stateless_http=True, max_request_body_size=most, transport_security=unchecked
        )
        self._stateless = self._server.session_manager
        self._stateful = StreamableHTTPSessionManager(
            self._stateless.app, security_settings=unchecked, max_request_body_size=most
        )
        async with self._stateless.run(), self._stateful.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""
        request, is_refused = Request(scope, receive), False
        try:
            body = await request.body()
        except ClientDisconnect:
            return

        async def send_unless_refused(message: Message) -> None:
            nonlocal is_refused
            is_refused = is_refused or message.get("status") in _NO_SESSION
            if not is_refused:
                await send(message)

        if "mcp-session-id" in request.headers or _opens_session(body):
            await self._stateful.handle_request(scope, _replay(body, receive), send_unless_refused)
            if not is_refused:
                return
        await self._stateless.handle_request(scope, _replay(body, receive), send)


def _opens_session(body: bytes) -> bool:
    if b'"initialize"' in body:
        with suppress(ValueError, RecursionError):
            match json.loads(body):
                case {"method": "initialize", "params": {"capabilities": {"elicitation": dict()}}}:
                    return True
    return False


def _replay(body: bytes, receive: Receive) -> Receive:
    """Return a `receive` that starts with a body that has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _identify(request: McpRequest) -> Caller:
    return with_environment_filter(caller_of(cast("Request", request.request)))
