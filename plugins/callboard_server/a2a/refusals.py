"""Callboard's errors as those of A2A."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from a2a.server.context import ServerCallContext
from a2a.utils.errors import A2AError, InternalError, InvalidParamsError, InvalidRequestError
from fastapi import Request, Response

from callboard import CallboardError
from callboard_server.caller import Caller
from callboard_server.problems import document

_KINDS: dict[str, type[A2AError]] = {
    "VALIDATION_ERROR": InvalidParamsError,
    "NOT_FOUND": InvalidParamsError,
    "PERMISSION_DENIED": InvalidRequestError,
    "LIMIT_EXCEEDED": InvalidRequestError,
}
_PARSERS = ("a2a.server.routes.jsonrpc_dispatcher", "a2a.compat.v0_3.jsonrpc_adapter")
_STATUS = "callboard.a2a.status"


@contextmanager
def answering(context: ServerCallContext) -> Iterator[Caller]:
    """Give the caller, and restate what the gateway raises."""
    try:
        yield context.state["caller"]
    except CallboardError as error:
        context.state["request"].scope[_STATUS] = document(error)["status"]
        raise _KINDS.get(error.code, InternalError)(str(error), {"code": error.code}) from error


def with_status(response: Response, request: Request) -> Response:
    """Say by the HTTP status what JSON-RPC has no code for: forbidden, and too many runs."""
    if (status := request.scope.get(_STATUS)) in (403, 429):
        response.status_code = status
    if status == 429:
        response.headers["Retry-After"] = "1"
    return response


def log_briefly() -> None:
    """Keep the SDK from logging a traceback for each malformed request."""
    for name in _PARSERS:
        logging.getLogger(name).addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    if str(record.msg).startswith(("Failed to validate", "Failed to parse")):
        record.exc_info = None
    return True
