"""HTTP to a remote source."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx

from callboard import (
    CallboardError,
    Context,
    Environment,
    NotFoundError,
    OperationError,
    PermissionDeniedError,
    ValidationError,
)
from callboard_remote.entry import Entry
from callboard_remote.secrecy import reason

_CREDENTIALS = "Give the source the credentials that it takes, in 'headers'."
_REFUSALS: dict[int, tuple[type[CallboardError], str | None]] = {
    401: (PermissionDeniedError, _CREDENTIALS),
    403: (PermissionDeniedError, _CREDENTIALS),
    404: (NotFoundError, "Check the source's url and type."),
    413: (ValidationError, None),
    422: (ValidationError, None),
}
_QUOTED = 300


def trace_of(context: Context) -> dict[str, str]:
    """Return the run's trace as W3C Trace Context has it."""
    return {"traceparent": f"00-{context.trace_id}-{context.trace_id[:16]}-01"}


@asynccontextmanager
async def connect(entry: Entry, context: Context | None = None) -> AsyncIterator[httpx.AsyncClient]:
    """Lend a client that follows no redirect, and waits for an answer as long as its step does."""

    async def check(response: httpx.Response) -> None:
        if not response.is_success:
            start = await anext(response.aiter_text(), "")
            raise refusal(entry, response.status_code, start)

    with entry.secrets.guarding(entry.place):
        async with httpx.AsyncClient(
            headers={**(trace_of(context) if context else {}), **entry.headers},
            timeout=httpx.Timeout(None, connect=entry.timeout),
            event_hooks={"response": [check]},
        ) as http:
            try:
                yield http
            except httpx.TransportError as error:
                message = f"{entry.place} does not answer: {reason(error)}."
                raise OperationError(message, fix="Check that it is up.") from error


async def ask(
    http: httpx.AsyncClient, environment: Environment, url: httpx.URL, body: Any = None
) -> Any:
    """GET an address, or POST a body to it, and return the JSON of the answer."""
    data = bytearray()
    async with http.stream("GET" if body is None else "POST", url, json=body) as response:
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > environment.limits.output_bytes:
                raise environment.limits.exceeded("output_bytes", "The server's answer")
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise unexpected("JSON") from None


def below(url: str, path: str) -> httpx.URL:
    """Return the address of a path under another address, whose query it keeps."""
    base = httpx.URL(url)
    return base.copy_with(path=base.path.rstrip("/") + path)


def unexpected(wanted: str) -> OperationError:
    """Build the error for a server that speaks some other protocol."""
    fix = "Check the source's url and type."
    return OperationError(f"The server's answer is not {wanted}.", fix=fix)


def refusal(entry: Entry, status: int, body: str = "") -> CallboardError:
    """Build the error for an HTTP status, with what the server said of it."""
    kind, fix = _REFUSALS.get(status, (OperationError, None))
    if httpx.codes.is_redirect(status):
        fix = "Redirects are not followed, so give the final address."
    said = " ".join(entry.secrets.hidden(_detail(body)).split())[:_QUOTED].rstrip(".")
    return kind(f"{entry.place} answers HTTP {status}{f': {said}' if said else ''}.", fix=fix)


def _detail(body: str) -> str:
    try:
        document = json.loads(body)
        return str(document.get("detail") or document["error"]["message"])
    except (ValueError, AttributeError, KeyError, TypeError):
        return "" if body.lstrip().startswith("<") else body
