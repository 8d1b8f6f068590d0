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
from callboard_server.a2a.errors import suppress_parse_tracebacks, with_status
from callboard_server.a2a.handler import Handler
from callboard_server.auth.caller import CONTEXT_HEADER, TAGS_HEADER
from callboard_server.auth.middleware import caller_of
from callboard_server.facade.board import BoardFacade

PATH = "/a2a"
_CARD_CACHING = {
    "Cache-Control": "private, max-age=60",
    "Vary": f"authorization, {CONTEXT_HEADER}, {TAGS_HEADER}",
}


def mount(app: FastAPI, facade: BoardFacade) -> None:
    """Add the JSON-RPC endpoint and the agent card."""
    [route] = create_jsonrpc_routes(
        Handler(facade), PATH, _CallContextBuilder(), enable_v0_3_compat=True
    )
    suppress_parse_tracebacks()

    async def call(request: Request) -> Response:
        return with_status(await route.endpoint(request), request)

    async def card(request: Request) -> Response:
        caller = caller_of(request).with_default_context("external")
        response: Response = JSONResponse(
            await asyncio.to_thread(card_of, facade, caller, _endpoint(request))
        )
        tag = f'"{hashlib.sha256(response.body).hexdigest()[:32]}"'
        if tag in request.headers.get("if-none-match", ""):
            response = Response(status_code=304)
        response.headers.update({"ETag": tag, **_CARD_CACHING})
        return response

    for path in (PATH, f"{PATH}/"):  # Some clients add the slash, and follow no redirect.
        app.router.add_route(path, call, ["POST"], include_in_schema=False)
    app.router.add_route(AGENT_CARD_WELL_KNOWN_PATH, card, ["GET"], include_in_schema=False)


def _endpoint(request: Request) -> str:
    """Return the URL by the request's own host, which is validated and known to be reachable."""
    url = request.url.replace(path=request.scope.get("root_path", "") + PATH, query="")
    is_behind_tls = request.headers.get("x-forwarded-proto") == "https"
    return str(url.replace(scheme="https") if is_behind_tls else url)


class _CallContextBuilder(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state.update(
            request=request, caller=caller_of(request).with_default_context("external")
        )
        return context
