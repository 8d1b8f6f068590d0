"""The ASGI application: one board behind HTTP, MCP and A2A."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.routing import Route

from callboard import Callboard
from callboard_server import a2a, api, dashboard
from callboard_server.gateway import Gateway
from callboard_server.guard import Guard
from callboard_server.mcp.endpoint import Endpoint
from callboard_server.options import Options
from callboard_server.tokens import Tokens


def create_app(
    board: Callboard,
    *,
    hosts: Iterable[str] = (),
    origins: Iterable[str] = (),
    require_token: bool | None = None,
    max_body_bytes: int | None = None,
    max_runs: int | None = None,
) -> FastAPI:
    """Return an application that serves a board.

    Its lifespan keeps the catalog fresh, resumes interrupted runs, and closes the board at the
    end. Whoever mounts it must enter that: `app.router.lifespan_context`.

    Args:
        board: The board. Runs get its grant, and no request can widen that.
        hosts: More names to answer to, besides those under `[server]`.
        origins: More web origins that may call it.
        require_token: By default a request needs a token, unless it comes straight from this
            machine and the project has none. False leaves authentication to the application
            round this one, and gives every request the role `manage`.
        max_body_bytes: In place of the setting.
        max_runs: In place of the setting.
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
    gateway, tokens = Gateway(board, options), Tokens(board.environment)
    mcp = Endpoint(gateway)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        with closing(tokens):
            async with gateway.open(resume=True), mcp.open():
                yield

    # FastAPI's documentation pages load their scripts from the internet, so they stay off.
    app = FastAPI(
        title="Callboard",
        version=version("callboard"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    api.mount(app, gateway)
    app.routes.append(Route("/mcp", mcp))
    a2a.mount(app, gateway)
    dashboard.mount(app)
    app.add_middleware(Guard, options, tokens, require_token=require_token)
    if options.origins:  # Outside the guard: a preflight has no token, and a refusal is read too.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=options.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["ETag", "Link", "Location", "Retry-After", "X-Total-Count"],
        )
    return app
