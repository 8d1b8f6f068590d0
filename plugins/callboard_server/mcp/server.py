"""The SDK's server, with prompts that depend on the caller and follow the catalog."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, cast

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.subscriptions import InMemorySubscriptionBus, PromptsListChanged
from mcp.types import GetPromptResult

from callboard_server.auth.caller import Caller
from callboard_server.facade.board import BoardFacade
from callboard_server.mcp.prompts import Prompts

McpRequest = ServerRequestContext[Any, Any]
Identify = Callable[[McpRequest], Caller]


class CatalogServer(MCPServer[Any]):
    """An MCP server for one board."""

    def __init__(self, facade: BoardFacade, identify: Identify, **options: Any) -> None:
        self._facade, self._identify = facade, identify
        self._prompts, self._bus = Prompts(facade), InMemorySubscriptionBus()
        super().__init__(
            "callboard",
            log_level=None,
            lifespan=lambda _: self._publishing(),
            subscriptions=self._bus,
            middleware=[self._serve_prompts],
            **options,
        )

    async def get_prompt(
        self, name: str, arguments: dict[str, Any] | None = None, context: Any = None
    ) -> GetPromptResult:
        """Render one of the caller's prompts."""
        caller = self._identify(cast("Context[Any, Any]", context).request_context)
        return await self._prompts.get(caller, name, arguments or {})

    async def _serve_prompts(self, ctx: McpRequest, call_next: CallNext) -> HandlerResult:
        """Add what the SDK has no hook for: pages, and telling an older client of changes."""
        result = cast("dict[str, Any]", await call_next(ctx))
        match ctx.method:
            case "prompts/list":
                caller, cursor = self._identify(ctx), (ctx.params or {}).get("cursor")
                return result | await asyncio.to_thread(self._prompts.page, caller, cursor)
            case "initialize":  # Only a client with a session can be sent anything unasked.
                result["capabilities"]["prompts"]["listChanged"] = ctx.session.can_send_request
            case "notifications/initialized":  # The SDK cancels this when the session ends.
                async for _ in self._changes():
                    await ctx.session.send_prompt_list_changed()
        return result

    @asynccontextmanager
    async def _publishing(self) -> AsyncIterator[None]:
        async def publish() -> None:
            async for _ in self._changes():
                await self._bus.publish(PromptsListChanged())

        publishing = self._facade.spawn(publish())
        try:
            yield
        finally:
            publishing.cancel()

    async def _changes(self) -> AsyncIterator[object]:
        await anext(catalogs := self._facade.catalogs())
        async for catalog in catalogs:
            yield catalog
