"""The HTTP client for OpenAI-compatible servers, many of which cannot stream."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator
from typing import Any

import httpx2

from callboard import Environment
from callboard_models.metering import Metered

_EVENTS = "text/event-stream"
_FINISH = re.compile(rb'data: ?\[DONE\]|"finish_reason": ?"')


class _Stream(Metered, httpx2.AsyncByteStream):
    pass


class _Events(_Stream):
    """Tells a stream that was cut from one that ended, which the SDK does not."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        finished, recent = False, b""
        async for chunk in super().__aiter__():
            recent = recent[-32:] + chunk
            finished = finished or bool(_FINISH.search(recent))
            yield chunk
        if not finished:
            raise httpx2.RemoteProtocolError("The stream ended before the answer did.")


class CompatibleHttp(httpx2.AsyncClient):
    """Makes a stream of a whole completion, so that nothing is asked, and paid for, twice."""

    def __init__(self, environment: Environment, *, trust_env: bool) -> None:
        async def meter(response: httpx2.Response) -> None:
            headers = response.headers
            plain = _EVENTS in headers.get("content-type", "") and "content-encoding" not in headers
            kind = _Events if plain and response.is_success else _Stream
            response.stream = kind(response.stream, environment)

        super().__init__(trust_env=trust_env, event_hooks={"response": [meter]})

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Send a request for a stream, and return a stream or an HTTP error."""
        response = await super().send(request, **options)
        complaint = await response.aread() if response.status_code in (400, 422, 501) else b""
        if re.search(rb"(?i)\bstream", complaint):
            response = await super().send(_unstreamed(request), **options)
        if not response.is_success or _EVENTS in response.headers.get("content-type", ""):
            return response
        try:
            chunk = _as_chunk(json.loads(await response.aread()))
        except (ValueError, LookupError, TypeError):
            return response  # A stream under another media type, or nothing that can be read.
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return httpx2.Response(200, headers={"content-type": _EVENTS}, text=events, request=request)


def _unstreamed(request: httpx2.Request) -> httpx2.Request:
    body = json.loads(request.content) | {"stream": False}
    body.pop("stream_options", None)
    headers = request.headers.copy()
    del headers["content-length"]
    return httpx2.Request(
        request.method, request.url, headers=headers, json=body, extensions=request.extensions
    )


def _as_chunk(completion: Any) -> Any:
    if "error" in completion and "choices" not in completion:
        return completion
    choice = completion["choices"][0]
    delta = dict(choice["message"])
    calls = enumerate(delta.get("tool_calls") or ())
    delta["tool_calls"] = [{**call, "index": index} for index, call in calls]
    return {**completion, "choices": [{"index": 0, **choice, "delta": delta}]}
