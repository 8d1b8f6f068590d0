"""A model of OpenAI, Azure, DeepSeek, Anthropic or a compatible server, through pydantic-ai."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from callboard import Environment, OperationError
from callboard_models import addresses
from callboard_models.compatible import CompatibleHttp
from callboard_models.endpoints import Endpoint
from callboard_models.exchange import Call, Reply, Request, Result, Said, Turn, UnsupportedError
from callboard_models.failures import brief, hopeless, refused, silent, too_long

# Compatible servers have no codes for these, only words.
_NO_TOOLS = re.compile(r"(?i)not support (tool|function)|tools? .{0,30}(not supported|requires)")
_OVERFLOW = re.compile(r"context (length|size|window)", re.IGNORECASE)


@dataclass
class HostedClient:
    """Leaves out pydantic-ai's `Agent`, which prints a banner and checks for updates."""

    endpoint: Endpoint
    name: str
    timeout: int
    environment: Environment

    def __str__(self) -> str:
        return f"{self.endpoint.provider}:{self.name}"

    async def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Send one request, and pass on its text as it arrives."""
        stream = None
        try:
            async with AsyncExitStack() as stack:
                model = await asyncio.to_thread(_model, self, stack)
                await stack.enter_async_context(model)
                streaming = model_request_stream(
                    model,
                    [_message(turn) for turn in request.turns],
                    model_settings=self._settings(request, model),
                    model_request_parameters=_parameters(request, model),
                )
                stream = await stack.enter_async_context(streaming)
                async for event in stream:
                    if text := _text_of(event):
                        on_text(text)
                return _reply(stream.get())
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            # The original may hold the key, and tracebacks reach the debug log.
            raise self._restate(error, request, begun=stream is not None) from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The SDKs do not check the shape of what they are sent, and trip over it later.
            message = f"The answer of {self} cannot be read: {brief(str(error))}."
            raise OperationError(message, fix=self._suspicion) from None

    @property
    def _suspicion(self) -> str:
        return f"Check what answers at {self.endpoint.address}."

    def _settings(self, request: Request, model: Model) -> ModelSettings:
        settings = ModelSettings(timeout=self.timeout, max_retries=0, framing_announcement="never")
        if request.temperature is not None:
            if not _takes_a_temperature(model.profile):
                raise UnsupportedError("temperature")
            settings["temperature"] = request.temperature
            if self.endpoint.provider == "anthropic":  # Later versions of its API take none.
                settings["extra_headers"] = {"anthropic-version": "2023-06-01"}
        if request.max_tokens is not None:
            settings["max_tokens"] = request.max_tokens
        return settings

    def _restate(self, error: Exception, request: Request, *, begun: bool) -> Exception:
        endpoint, detail = self.endpoint, _detail(error)
        status = getattr(error, "status_code", None)
        rejected = status in (400, 422) or isinstance(error, exceptions.UserError)
        if isinstance(error, exceptions.ModelTimeoutError):
            return silent(self, self.timeout)
        if isinstance(error, exceptions.ModelConnectionError):
            fix = f"Check that it runs, and check {endpoint.url_variable or 'the address'}."
            problem = f"{self} broke off its answer" if begun else "No model server answers"
            return OperationError(f"{problem} at {endpoint.address}.", fix=fix)
        if status == 401:
            fix = f"Set {endpoint.key_variable or 'OPENAI_BASE_URL and OPENAI_API_KEY'}."
            return hopeless(OperationError(f"{endpoint.address} wants a valid key.", fix=fix))
        if isinstance(error, exceptions.ModelQuotaExceededError):
            message = f"The quota for {self} is used up: {brief(detail)}."
            return hopeless(OperationError(message, fix="Check the account's billing."))
        if isinstance(error, exceptions.ModelContextWindowExceededError) or (
            rejected and _OVERFLOW.search(detail)
        ):
            return too_long(self, detail)
        if request.tools and _NO_TOOLS.search(detail):
            return UnsupportedError("tools")
        if request.temperature is not None and rejected and "temperature" in detail.lower():
            return UnsupportedError("temperature")
        if request.schema and rejected:
            return UnsupportedError("schema")
        if isinstance(error, exceptions.ModelHTTPError):
            return refused(
                self, error.status_code, detail, (error.headers or {}).get("retry-after")
            )
        return OperationError(f"{self} failed: {brief(detail)}.", fix=self._suspicion)


def _model(client: HostedClient, stack: AsyncExitStack) -> Model:
    """Build the model. Each provider's SDK takes a second or more to import."""
    endpoint, name = client.endpoint, client.name
    url, key = endpoint.url, endpoint.key
    if endpoint.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(base_url=url, api_key=key))

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    if endpoint.provider == "deepseek":
        return OpenAIChatModel(name, provider=DeepSeekProvider(base_url=url, api_key=key))
    if endpoint.provider == "azure":
        if not os.environ.get("OPENAI_API_VERSION") and not url.endswith("/v1"):
            url += "/openai/v1"  # This API takes no version.
        return OpenAIChatModel(name, provider=AzureProvider(azure_endpoint=url, api_key=key))
    if not endpoint.compatible:
        return OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key=key))
    # A proxy cannot reach a server on this machine.
    http = CompatibleHttp(client.environment, trust_env=not addresses.is_loopback(url))
    stack.push_async_callback(http.aclose)
    # Compatible servers heed `max_tokens`, and may ignore OpenAI's newer name for it.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    provider = OpenAIProvider(base_url=url, api_key=key, http_client=http)
    return OpenAIChatModel(name, provider=provider, profile=profile)


def _takes_a_temperature(profile: Mapping[str, Any]) -> bool:
    reasons = profile.get("openai_supports_reasoning") and (
        profile.get("thinking_enabled_by_default") or profile.get("thinking_always_enabled")
    )
    return not reasons and not profile.get("anthropic_disallows_sampling_settings")


def _parameters(request: Request, model: Model) -> ModelRequestParameters:
    if request.schema is None:
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=dict(tool.parameters),
                strict=False,
            )
            for tool in request.tools
        ]
        return ModelRequestParameters(function_tools=tools)
    if request.schema.get("type") != "object" or not model.profile.get(
        "supports_json_schema_output"
    ):
        raise UnsupportedError("schema")
    output = OutputObjectDefinition(dict(request.schema), name="answer")
    return ModelRequestParameters(output_mode="native", output_object=output)


def _message(turn: Turn) -> messages.ModelMessage:
    match turn:
        case Said("system", text):
            return messages.ModelRequest([messages.SystemPromptPart(text)])
        case Said("user", text):
            return messages.ModelRequest([messages.UserPromptPart(text)])
        case Said(_, text):
            return messages.ModelResponse([messages.TextPart(text)])
        case Result(call, text):
            return messages.ModelRequest([messages.ToolReturnPart(call.name, text, call.id)])
    response: messages.ModelResponse = turn.original
    return response


def _text_of(event: messages.ModelResponseStreamEvent) -> str:
    match event:
        case messages.PartStartEvent(part=messages.TextPart(content=text)):
            return text
        case messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text)):
            return text
    return ""


def _reply(response: messages.ModelResponse) -> Reply:
    return Reply(
        response.text or "",
        [Call(each.tool_call_id, each.tool_name, each.args or {}) for each in response.tool_calls],
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        cut_short=response.finish_reason in ("length", "content_filter"),
        original=response,
    )


def _detail(error: Exception) -> str:
    """Return the server's own words, from wherever its API puts them."""
    body: Any = getattr(error, "body", None)
    while isinstance(body, Mapping) and (inner := body.get("error") or body.get("message")):
        body = inner
    return str(body or error)
