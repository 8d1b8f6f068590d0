"""Checks the Host, Origin, token and body size of every request before it is routed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from callboard import CallboardError, PermissionDeniedError
from callboard.storage import when_unlocked
from callboard_server.auth.caller import CONTEXT_HEADER, TAGS_HEADER, Caller, answering
from callboard_server.auth.placeholders import expanded
from callboard_server.auth.tokens import TokenStore
from callboard_server.error_responses import error_response
from callboard_server.errors import ForeignHostError, TooLargeError, UnauthenticatedError
from callboard_server.options import Options

_PUBLIC_PATHS = re.compile(r"/|/health|/static/.*")
"""The dashboard's files and the liveness check need no token and have no caller."""

_CALLER = "callboard.caller"
_LOCAL_USER = Caller("manage")
_PROXY_HEADERS = frozenset({"forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"})
_Headers = Mapping[str, str]


def caller_of(scope: Mapping[str, Any]) -> Caller:
    """Return the sender of a request, given the request or its scope."""
    caller: Caller = scope[_CALLER]
    return caller


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    """Return whether a name or an address always means this machine."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


class AuthMiddleware:
    """ASGI middleware that rejects a request, or records its caller for `caller_of`."""

    def __init__(
        self, app: ASGIApp, options: Options, tokens: TokenStore, *, require_token: bool | None
    ) -> None:
        self._app = app
        self._hosts = {_host_name(each) or each for each in options.hosts if each}
        self._origins = options.origins
        self._max_body_bytes = options.max_body_bytes
        self._tokens = tokens
        self._require_token = require_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, or respond with an error."""
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in scope["headers"]}
        try:
            self._check_host_and_origin(scope, headers)
            if not _is_public(scope):
                caller = await when_unlocked(self._authenticate, scope, headers)
                scope[_CALLER] = _with_header_filter(caller, headers)
            if scope["type"] == "http" and scope["method"] not in ("GET", "HEAD"):
                receive = await self._buffer_body(receive, headers)
        except CallboardError as error:
            return await error_response(error)(scope, receive, send)
        with answering(scope.get(_CALLER)):
            return await self._app(scope, receive, send)

    def _check_host_and_origin(self, scope: Scope, headers: _Headers) -> None:
        """Reject DNS rebinding (a foreign Host) and cross-site requests (a foreign Origin)."""
        host = headers.get("host", "")
        name, own_address = _host_name(host), (scope.get("server") or (None,))[0]
        # With no socket of its own, an ASGI server may take its address from this very header.
        is_own = name == own_address and _is_address(name)
        if not (is_loopback(name) or is_own or name in self._hosts):
            raise ForeignHostError(
                f"This server does not answer to the host '{name or host}'.",
                fix="If it should, add --allow-host, or hosts under [server] in callboard.toml.",
            )
        origin = headers.get("origin", "").lower()
        same = origin in (f"http://{host.lower()}", f"https://{host.lower()}")
        if "origin" in headers and not same and origin not in self._origins:
            raise PermissionDeniedError(
                f"Pages of the origin '{origin}' may not call this server.",
                fix="If they should, add --allow-origin, or origins under [server].",
            )

    def _authenticate(self, scope: Scope, headers: _Headers) -> Caller:
        if self._require_token is False:
            return _LOCAL_USER
        if "authorization" in headers:
            scheme, _, secret = headers["authorization"].partition(" ")
            if scheme.lower() == "bearer" and (caller := self._tokens.caller(secret.strip())):
                self._require_token = True
                return caller
            fix = "'callboard tokens list' shows those of the server's project."
            raise UnauthenticatedError("The token is unknown, or has been revoked.", fix=fix)
        # Once set it stays, so that revoking the last token does not open a running server.
        self._require_token = self._require_token or self._tokens.exist() or None
        if self._require_token or not _is_local(scope, headers):
            fix = "Send 'Authorization: Bearer TOKEN'; 'callboard tokens create NAME' makes one."
            raise UnauthenticatedError("This request needs a token.", fix=fix)
        return _LOCAL_USER

    async def _buffer_body(self, receive: Receive, headers: _Headers) -> Receive:
        """Read the whole body, so that every protocol rejects a large one in the same way."""
        declared = headers.get("content-length", "")
        self._check_size(int(declared) if declared.isdecimal() else 0)
        body, message = bytearray(), await receive()
        while message["type"] == "http.request":
            body += message.get("body", b"")
            self._check_size(len(body))
            if not message.get("more_body"):
                message = {"type": "http.request", "body": bytes(body)}
                break
            message = await receive()
        unread = [message]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise TooLargeError(
                f"The body passes the limit of {self._max_body_bytes:,} bytes.",
                fix="Send less, or raise max_body_bytes under [server] in callboard.toml.",
            )


@lru_cache(maxsize=256)
def _host_name(host: str) -> str:
    try:
        return "" if {*"@/?#"} & {*host} else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    return ":" in name or name.replace(".", "").isdecimal()


def _is_local(scope: Scope, headers: _Headers) -> bool:
    peer = (scope.get("client") or ("",))[0]
    direct = _PROXY_HEADERS.isdisjoint(headers)
    return direct and is_loopback(peer) and is_loopback(_host_name(headers["host"]))


def _is_public(scope: Scope) -> bool:
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    # With another method, the request could reach a plugin's route.
    return scope.get("method") in ("GET", "HEAD") and bool(_PUBLIC_PATHS.fullmatch(path))


def _with_header_filter(caller: Caller, headers: _Headers) -> Caller:
    context, tags = expanded(headers.get(CONTEXT_HEADER)), expanded(headers.get(TAGS_HEADER))
    return caller.with_filter(context, [tags]) if context or tags else caller
