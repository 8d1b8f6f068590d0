"""Errors as HTTP answers: problem documents (RFC 9457) with our code and fix."""

from __future__ import annotations

import json
from http import HTTPStatus
from typing import Any

from starlette.responses import Response

from callboard import (
    CallboardError,
    LimitExceededError,
    NotFoundError,
    PermissionDeniedError,
    TimedOutError,
    ValidationError,
)
from callboard_server import errors

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type, int] = {
    errors.BadNameError: 400,
    errors.UnauthenticatedError: 401,
    PermissionDeniedError: 403,
    NotFoundError: 404,
    errors.ConflictError: 409,
    errors.StaleError: 412,
    LimitExceededError: 413,
    errors.ForeignHostError: 421,
    ValidationError: 422,
    errors.BusyError: 429,
    CallboardError: 503,
    TimedOutError: 504,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def document(error: CallboardError, status: int | None = None, **more: Any) -> dict[str, Any]:
    """Return the problem document for an error."""
    status = status or next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    fields = {"detail": error.message, "code": error.code, "fix": error.fix}
    fields |= {"path": error.path, **more}
    details = {"line": error.line, "diagnostics": [each.to_json() for each in error.diagnostics]}
    known = {key: value for key, value in (fields | details).items() if value}
    return {"title": HTTPStatus(status).phrase, "status": status, **known}


def problem(error: CallboardError, status: int | None = None, **more: Any) -> Response:
    """Return the answer to a request that ended in an error."""
    return respond(document(error, status, **more))


def respond(body: dict[str, Any]) -> Response:
    """Return the answer that carries a problem document."""
    return Response(json.dumps(body), body["status"], _HEADERS.get(body["status"]), MEDIA_TYPE)
