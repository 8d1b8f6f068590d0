"""A2A: the agent card and the JSON-RPC endpoint, in protocols 1.0 and 0.3."""

from __future__ import annotations

import asyncio
import hashlib

from a2a.server.context import ServerCallContext
from a2a.server.routes import DefaultServerCallContextBuilder, create_jsonrpc_routes
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from callboard_server.a2a.card import card_of
from callboard_server.a2a.handler import Handler
from callboard_server.a2a.refusals import log_briefly, with_status
from callboard_server.gateway import Gateway
from callboard_server.guard import caller_of

PATH = "/a2a"


def mount(app: FastAPI, gateway: Gateway) -> None:
    """Add the routes. The guard has seen each request; `guard.caller_of` says who sent it."""
    [route] = create_jsonrpc_routes(Handler(gateway), PATH, _Contexts(), enable_v0_3_compat=True)
    log_briefly()

    async def call(request: Request) -> Response:
        return with_status(await route.endpoint(request), request)

    async def card(request: Request) -> Response:
        caller = caller_of(request).by_default("external")
        response = JSONResponse(
            await asyncio.to_thread(card_of, gateway, caller, _endpoint(request))
        )
        tag = f'"{hashlib.sha256(response.body).hexdigest()[:32]}"'
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers={"ETag": tag})
        response.headers.update({"ETag": tag, "Cache-Control": "private, no-cache"})
        return response

    app.router.add_route(PATH, call, ["POST"], include_in_schema=False)
    app.router.add_route(AGENT_CARD_WELL_KNOWN_PATH, card, ["GET"], include_in_schema=False)


def _endpoint(request: Request) -> str:
    """Go by the address that the caller used: the guard has checked it, and they can reach it."""
    url = request.url.replace(path=request.scope.get("root_path", "") + PATH, query="")
    is_behind_tls = request.headers.get("x-forwarded-proto") == "https"
    return str(url.replace(scheme="https") if is_behind_tls else url)


class _Contexts(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state.update(request=request, caller=caller_of(request).by_default("external"))
        return context
