"""What the routes share: their class, their dependencies and their paging."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json, to_json
from sse_starlette import EventSourceResponse

from callboard import PermissionDeniedError, ValidationError
from callboard_server.api import shapes
from callboard_server.caller import Caller
from callboard_server.errors import refuse_widening
from callboard_server.gateway import Gateway
from callboard_server.guard import caller_of
from callboard_server.problems import problem

T = TypeVar("T")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]
EVENT_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
_LARGEST = 2**31


class Route(APIRoute):
    """Refuses a request that asks for rights, or whose JSON could not be stored."""

    def get_route_handler(self) -> Handler:
        """Wrap FastAPI's handler."""
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            refuse_widening(request.query_params)
            if self.body_field and (body := await request.body()):
                try:  # Python's own parser lets NaN, lone surrogates and endless nesting through.
                    value = from_json(body, allow_inf_nan=False)
                except ValueError as error:
                    return problem(ValidationError(f"The body is not JSON: {error}."), 400)
                refuse_widening(value if isinstance(value, dict) else ())
            return await handle(request)

        return checked


def router(tag: str, prefix: str = "") -> APIRouter:
    """Return a group of routes."""
    problems: dict[int | str, dict[str, Any]] = {"4XX": {"model": shapes.Problem}}
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=Route,
        responses=problems,
        generate_unique_id_function=lambda route: route.name,  # Generated clients call it so.
    )


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def _caller(request: Request) -> Caller:
    return caller_of(request)


async def _viewer(
    request: Request,
    context: Literal["external", "internal", "none", ""] = "",
    tags: Annotated[Sequence[str], Query(description="All must match; commas separate.")] = (),
) -> Caller:
    return viewing(caller_of(request), None if context == "none" else context, tags)


def viewing(caller: Caller, context: str | None, tags: Sequence[str]) -> Caller:
    """Apply a request's own filters. Asking outright for what a token rules out is refused."""
    if context and caller.bound.context not in (None, context):
        raise PermissionDeniedError(f"The token is bound to the context {caller.bound.context}.")
    return caller.wanting(context, tags)


TheGateway = Annotated[Gateway, Depends(_gateway)]
TheCaller = Annotated[Caller, Depends(_caller)]
Viewer = Annotated[Caller, Depends(_viewer)]
"""The caller, with the query's `context` and `tags`."""


@dataclass
class Page:
    """The part of a list that a request asks for. Headers say what lies beyond it."""

    request: Request
    response: Response
    limit: int | None
    offset: int

    def of(self, items: Sequence[T]) -> Sequence[T]:
        """Return this page of a whole list."""
        self.response.headers["X-Total-Count"] = str(len(items))
        return self.of_window(items[self.offset :])

    @property
    def window(self) -> dict[str, int]:
        """What to ask a store for: one item more than the page, to learn if there are more."""
        return {"limit": (self.limit or _LARGEST) + 1, "offset": self.offset}

    def of_window(self, items: Sequence[T]) -> Sequence[T]:
        """Return this page, given what a store has in its `window`."""
        if self.limit and len(items) > self.limit:
            url = self.request.url.include_query_params(offset=self.offset + self.limit)
            self.response.headers["Link"] = f'<{url.path}?{url.query}>; rel="next"'
        return items[: self.limit]


Offset = Annotated[int, Query(ge=0, le=_LARGEST)]


async def _whole_by_default(
    request: Request,
    response: Response,
    limit: Annotated[int | None, Query(ge=1, le=_LARGEST)] = None,
    offset: Offset = 0,
) -> Page:
    return Page(request, response, limit, offset)


async def _newest_by_default(
    request: Request,
    response: Response,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Offset = 0,
) -> Page:
    return Page(request, response, limit, offset)


CatalogPage = Annotated[Page, Depends(_whole_by_default)]
"""For what files define. The specifications' clients expect all of it, unless they ask."""
HistoryPage = Annotated[Page, Depends(_newest_by_default)]
"""For what grows without end."""


def event_stream(events: AsyncGenerator[dict[str, Any]]) -> Response:
    """Return server-sent events, each named by its key `event`."""

    async def messages() -> AsyncIterator[dict[str, str]]:
        async with aclosing(events):
            async for event in events:
                yield {"event": event["event"], "data": to_json(event, fallback=str).decode()}

    return EventSourceResponse(messages(), sep="\n")
