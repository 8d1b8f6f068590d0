"""The ASGI application: one board behind HTTP, MCP and A2A."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from dataclasses import replace

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.routing import Route

from callboard import Callboard, __version__
from callboard_server import a2a, api, dashboard
from callboard_server.api.plugin_routes import PluginRoutes
from callboard_server.auth.middleware import AuthMiddleware
from callboard_server.auth.tokens import TokenStore
from callboard_server.facade.board import BoardFacade
from callboard_server.mcp.streamable_http import StreamableHttpApp
from callboard_server.options import Options


def create_app(
    board: Callboard,
    *,
    hosts: Iterable[str] = (),
    origins: Iterable[str] = (),
    require_token: bool | None = None,
    max_body_bytes: int | None = None,
    max_runs: int | None = None,
) -> FastAPI:
    """Return an ASGI application that serves a board over HTTP, MCP and A2A, with the dashboard.

    The application's lifespan reloads the catalog when files change, resumes interrupted runs,
    and closes the board on shutdown. Starlette does not run the lifespan of a mounted
    application, so if you mount this one, enter `app.router.lifespan_context(app)` in your own.

    Args:
        board: The board to serve. Runs get its grant, which no request can widen.
        hosts: Host names to accept, besides loopback and `hosts` under `[server]`.
        origins: Web origins to allow, besides the server's own and `origins` under `[server]`.
        require_token: True requires a token with every request. False leaves authentication to
            the enclosing application, and gives every request the role `manage`. By default a
            token is required unless the project has none and the request comes directly from
            the same machine.
        max_body_bytes: The largest request body. It overrides the setting of that name.
        max_runs: How many runs may be active at once. It overrides the setting of that name.

    Returns:
        The application, for an ASGI server to run or another application to mount.

    Raises:
        ValidationError: The `[server]` table has an unknown key or an invalid value.
    """
    hosts, origins = ([each] if isinstance(each, str) else each for each in (hosts, origins))
    read = Options.read(board.environment)
    options = replace(
        read,
        hosts=(*read.hosts, *hosts),
        origins=tuple(each.lower().rstrip("/") for each in (*read.origins, *origins)),
        max_body_bytes=max_body_bytes or read.max_body_bytes,
        max_runs=max_runs or read.max_runs,
    )
    facade, tokens = BoardFacade(board, options), TokenStore(board.environment)
    mcp, routes = StreamableHttpApp(facade), PluginRoutes(board.environment)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        with closing(tokens):
            async with facade.open(resume=True), mcp.open(), routes.open(app):
                yield

    # FastAPI's documentation pages load their scripts from the internet, so they stay off.
    app = FastAPI(
        title="Callboard",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    api.configure(app, facade)
    app.routes.append(Route("/mcp", mcp))
    a2a.mount(app, facade)
    dashboard.mount(app)
    routes.mount(app)
    app.add_middleware(AuthMiddleware, options, tokens, require_token=require_token)
    if options.origins:  # Outermost: a preflight has no token, and errors need CORS headers too.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=options.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[
                "ETag",
                "Link",
                "Location",
                "Mcp-Session-Id",
                "Retry-After",
                "X-Total-Count",
            ],
        )
    return app
