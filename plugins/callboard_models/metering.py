"""Holds one request to the run's budgets, and prices its reply."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from callboard import CallboardError, Context
from callboard.middleware import ModelReply
from callboard_contracts.token_budget import Reservation, estimate_tokens
from callboard_models.messages import ModelClient, Request

Send = Callable[[Request], Awaitable[ModelReply]]

_CAP_REFUSED = re.compile(r"(?i)max_?(completion_?|output_?|new_?)?tokens|in the completion")


async def metered(
    context: Context, client: ModelClient, request: Request, send: Send
) -> ModelReply:
    """Send a request once the budgets have room for it, and return the reply with its cost.

    Raises:
        RunLimitError: A budget has no room for the request, or has cut its reply.
    """
    reservation = _reservation(context, client, request)
    try:
        await reservation.acquire()
        cap = reservation.cap
        reply = reservation.settle(await _send_capped(request, cap, send))
        # A reply that is far below the cap was stopped by something else.
        if cap and reply.truncated and reply.usage["output_tokens"] >= cap / 2:
            context.count_reply(reply)
            raise reservation.cut_error()
        return reply
    finally:
        reservation.release()


def count_unfinished(context: Context, client: ModelClient, request: Request, text: str) -> None:
    """Count an estimate for a reply that failed after `text`, as its provider bills it too."""
    usage = {"input_tokens": request.tokens, "output_tokens": estimate_tokens(text)}
    reply = ModelReply(text, usage=usage)
    context.count_reply(_reservation(context, client, request).settle(reply))


def _reservation(context: Context, client: ModelClient, request: Request) -> Reservation:
    tokens = request.tokens
    return Reservation(context, str(client), tokens, request.max_tokens, client.endpoint)


async def _send_capped(request: Request, cap: int | None, send: Send) -> ModelReply:
    if cap is not None:
        try:
            return await send(replace(request, max_tokens=cap))
        except CallboardError as error:
            # A server refuses a cap above the most that its model writes, which then needs none.
            if error.retryable or not _CAP_REFUSED.search(error.message):
                raise
    return await send(request)
