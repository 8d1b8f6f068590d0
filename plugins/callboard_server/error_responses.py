"""Converts errors to HTTP responses: RFC 9457 problem details, plus `code` and `fix`."""

from __future__ import annotations

import json
from http import HTTPStatus
from typing import Any

from starlette.responses import Response

from callboard import (
    CallboardError,
    ConflictError,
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
    ConflictError: 409,
    errors.StateError: 409,
    errors.StaleError: 412,
    LimitExceededError: 413,
    errors.ForeignHostError: 421,
    ValidationError: 422,
    errors.BusyError: 429,
    CallboardError: 503,
    TimedOutError: 504,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def problem_details(
    error: CallboardError, status: int | None = None, **more: Any
) -> dict[str, Any]:
    """Return the body for an error. The status defaults to that of the error's class."""
    status = status or next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    fields = {"detail": error.message, "code": error.code, "fix": error.fix}
    fields |= {"path": error.path, **more}
    details = {"line": error.line, "diagnostics": [each.to_json() for each in error.diagnostics]}
    known = {key: value for key, value in (fields | details).items() if value}
    return {"title": HTTPStatus(status).phrase, "status": status, **known}


def error_response(error: CallboardError, status: int | None = None, **more: Any) -> Response:
    """Return the response for an error."""
    return problem_response(problem_details(error, status, **more))


def problem_response(body: dict[str, Any]) -> Response:
    """Return a response whose body is the given problem details."""
    return Response(json.dumps(body), body["status"], _HEADERS.get(body["status"]), MEDIA_TYPE)
