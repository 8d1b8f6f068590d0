"""The HTTP API."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from callboard import CallboardError, NotFoundError, ValidationError
from callboard_server.api import agents, blueprints, conversations, health, runs, workflows
from callboard_server.editing.editor import Editor
from callboard_server.errors import FieldError
from callboard_server.gateway import Gateway
from callboard_server.problems import MEDIA_TYPE, problem


def mount(app: FastAPI, gateway: Gateway) -> None:
    """Add the routes, and have every error answered with a problem document."""
    app.state.gateway = gateway
    app.state.editor = Editor(gateway.board, gateway.directory)
    for module in (agents, blueprints, workflows, runs, conversations, health):
        app.routes.extend(module.routes.routes)  # An included router is matched twice a request.
    app.exception_handler(CallboardError)(_refused)
    app.exception_handler(FieldError)(_refused_for_a_field)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(HTTPException)(_unrouted)
    _describe_the_guard(app)


async def _refused(request: Request, error: CallboardError) -> Response:
    return problem(error)


async def _refused_for_a_field(request: Request, error: FieldError) -> Response:
    return problem(error.refusal, errors=[{"field": error.field, "message": error.refusal.message}])


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    errors = [
        {
            "field": ".".join(map(str, each["loc"][1:] or each["loc"])),
            "message": each["msg"].removeprefix("Value error, "),
        }
        for each in error.errors()
    ]
    is_json = "json" in request.headers.get("content-type", "")
    untyped = not is_json and any(each["field"] == "body" for each in errors)
    fix = "Send a JSON body, with 'Content-Type: application/json'." if untyped else None
    message = "; ".join(f"{each['field']}: {each['message']}" for each in errors)
    return problem(ValidationError(f"{message}.", fix=fix), errors=errors)


async def _unrouted(request: Request, error: HTTPException) -> Response:
    kind = NotFoundError if error.status_code == 404 else ValidationError
    refusal = kind(f"{error.detail}.", fix="/openapi.json describes the routes.")
    response = problem(refusal, error.status_code)
    response.headers.update(error.headers or {})
    return response


def _describe_the_guard(app: FastAPI) -> None:
    """Add to OpenAPI what FastAPI cannot see: the token, and the media type of errors."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}, {}]
        for operation in (each for path in schema["paths"].values() for each in path.values()):
            if "4XX" in operation["responses"]:
                content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
                operation["responses"]["4XX"]["content"] = content
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
