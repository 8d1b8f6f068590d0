"""The HTTP client for OpenAI-compatible servers, many of which cannot stream."""

from __future__ import annotations

import json
import re
from typing import Any

import httpx2

_EVENTS = "text/event-stream"


class CompatibleHttp(httpx2.AsyncClient):
    """Makes a stream of a whole completion, so that nothing is asked, and paid for, twice."""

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
