"""Models on OpenAI-compatible servers, many of which cannot stream."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

import httpx2
from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_json
from typing_extensions import override

from callboard import Environment
from callboard_models.messages import parse_arguments
from callboard_models.providers import urls
from callboard_models.providers.hosted.endpoints import Endpoint
from callboard_models.providers.size_limit import SizeLimitedStream

_SSE = "text/event-stream"
_FINISH = re.compile(rb'\ndata: ?\[DONE\]|"finish_reason": ?"\w')


class _RenumberedCalls(OpenAIStreamedResponse):
    """Keeps tool calls apart that a server streams under one index, or under none."""

    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        ids: list[str | None] = []
        arguments: list[list[str]] = []
        latest: dict[int | None, int] = {}
        async for chunk in super().validate_chunks():
            delta = chunk.choices[0].delta if chunk.choices else None
            for call in (delta and delta.tool_calls) or ():
                name, piece = (f.name, f.arguments or "") if (f := call.function) else (None, "")
                number = latest.get(call.index)
                # Some servers repeat the name with each piece, and some give no call an id.
                if number is None or (name and call.id and call.id != ids[number]):
                    number = len(ids)
                elif name and piece[:1] == "{":
                    whole = parse_arguments("".join(arguments[number])) is not None
                    number = len(ids) if whole else number
                if number == len(ids):
                    ids.append(call.id)
                    arguments.append([])
                arguments[number].append(piece)
                latest[call.index] = number
                call.index = number
            yield chunk


class ChatModel(OpenAIChatModel):
    """A model behind the Chat Completions API, which may be a gateway's."""

    _last_tools: tuple[bytes, list[ToolDefinition]] | None = None
    """The latest request's tools as JSON, and as the API takes them."""

    @override
    def customize_request_parameters(
        self, model_request_parameters: ModelRequestParameters
    ) -> ModelRequestParameters:
        """Adapt the tools' schemas to the API only when they change, not in every turn."""
        customize, given = super().customize_request_parameters, model_request_parameters
        key = to_json(given.function_tools, fallback=repr)
        if self._last_tools is None or self._last_tools[0] != key:
            self._last_tools = key, customize(given).function_tools
        others = customize(replace(given, function_tools=[]))
        return replace(others, function_tools=[*self._last_tools[1]])

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        """The class that reads a stream."""
        return _RenumberedCalls


class CompatibleModel(ChatModel):
    """A model behind a third party's implementation of OpenAI's API. It can be entered once."""

    checks_end_of_stream = True
    """Its server may end a whole answer with `[DONE]` alone, and give no finish reason."""

    def __init__(self, name: str, endpoint: Endpoint, environment: Environment) -> None:
        # A proxy cannot reach a server on this machine.
        self._http = _HttpClient(environment, trust_env=not urls.is_loopback(endpoint.url))
        # Compatible servers honour `max_tokens`, and may ignore OpenAI's newer name for it.
        profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
        provider = OpenAIProvider(
            base_url=endpoint.url, api_key=endpoint.key, http_client=self._http
        )
        super().__init__(name, provider=provider, profile=profile)

    async def __aexit__(self, *exception: Any) -> None:
        await super().__aexit__(*exception)
        await self._http.aclose()  # The provider closes only a client of its own making.


class _EventStream(SizeLimitedStream):
    """Raises if an event stream ends early, which the SDK takes for a complete answer."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        finished, recent = False, b"\n"
        async for chunk in super().__aiter__():
            recent = recent[-32:] + chunk
            finished = finished or bool(_FINISH.search(recent))
            yield chunk
        if not finished:
            raise httpx2.RemoteProtocolError("The stream ended before the answer did.")


class _HttpClient(httpx2.AsyncClient):
    """Converts a non-streamed completion to a stream, so that no request is paid for twice."""

    def __init__(self, environment: Environment, *, trust_env: bool) -> None:
        self._environment = environment

        async def wrap_stream(response: httpx2.Response) -> None:
            headers = response.headers
            plain = _SSE in headers.get("content-type", "") and "content-encoding" not in headers
            wrapper = _EventStream if plain and response.is_success else SizeLimitedStream
            response.stream = wrapper(response.stream, environment)

        super().__init__(
            trust_env=trust_env,
            event_hooks={"response": [wrap_stream]},
            headers={"accept-encoding": "identity"},  # The end of a stream is seen in its bytes.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        )

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Send a streaming request, and repeat it without streaming if the server rejects that."""
        response = await super().send(request, **options)
        error_body = await response.aread() if response.status_code in (400, 422, 501) else b""
        if re.search(rb"(?i)\bstream", error_body):
            response = await super().send(_without_streaming(request), **options)
        if not response.is_success or _SSE in response.headers.get("content-type", ""):
            return response
        try:
            chunk = _as_chunk(json.loads(await response.aread()))
        except (ValueError, LookupError, TypeError):
            # A stream under another media type, or an unreadable body.
            if not response.content.startswith(b"data:"):
                return response
            stream = _EventStream(httpx2.ByteStream(response.content), self._environment)
            return httpx2.Response(
                200, headers={"content-type": _SSE}, stream=stream, request=request
            )
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return httpx2.Response(200, headers={"content-type": _SSE}, text=events, request=request)


def _without_streaming(request: httpx2.Request) -> httpx2.Request:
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
