"""The client for any pydantic-ai model."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from typing_extensions import override

from callboard import CallboardError, OperationError
from callboard.middleware import ModelMessage, ModelReply
from callboard_models import errors
from callboard_models.errors import UnsupportedFeatureError
from callboard_models.messages import ModelClient, Request
from callboard_models.model_names import ModelName
from callboard_models.providers import urls
from callboard_models.providers.registry import HostedProvider, PydanticAIProvider

# OpenAI-compatible servers have no error code for this, so match their messages.
_NO_TOOLS = re.compile(r"(?i)not support (tool|function)|tools? .{0,30}(not supported|requires)")

# What they log would reach the terminal, where a program has set up no logging of its own.
for _library in ("anthropic", "google_genai", "openai", "pydantic_ai"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass
class PydanticAIClient(ModelClient):
    """Bypasses pydantic-ai's `Agent`, which prints a banner and checks for updates."""

    name: ModelName
    model: Model
    timeout: int
    variables: HostedProvider | PydanticAIProvider | None = None
    """What to name in errors. None is a server that is sent no key."""
    blame: Callable[[BaseException], CallboardError] | None = None
    """Builds the error for an exception in the code of a plugin's model."""

    def __str__(self) -> str:
        return str(self.name)

    @property
    @override
    def endpoint(self) -> str:
        return self._address

    async def __aenter__(self) -> Self:
        with self._translating_errors(Request(None, ())):
            await self.model.__aenter__()
        return self

    async def __aexit__(self, *exception: Any) -> None:
        with self._translating_errors(Request(None, ())):
            await self.model.__aexit__(None, None, None)

    @override
    async def reply(self, request: Request, on_text: Callable[[str], None]) -> ModelReply:
        with self._translating_errors(request):
            history = _to_history(request)
            options: dict[str, Any] = {
                "model_settings": self._settings(request),
                "model_request_parameters": _parameters(request, self.model),
            }
            if not _streams(self.model):
                reply = _to_reply(
                    self._unfiltered(await model_request(self.model, history, **options))
                )
                if reply.text:
                    on_text(reply.text)
                return reply
            async with model_request_stream(self.model, history, **options) as stream:
                with self._translating_errors(request, started=True):
                    async for event in stream:
                        if text := _text_of(event):
                            on_text(text)
                if self._ended_early(response := stream.get()):
                    raise self._connection_error(started=True)
                return _to_reply(self._unfiltered(response))

    def _ended_early(self, response: messages.ModelResponse) -> bool:
        """Return whether a stream just stopped, which most SDKs take for the end of the answer."""
        if response.state == "incomplete":
            return True
        # A plugin's model need not say why it finished.
        if self.blame or getattr(self.model, "checks_end_of_stream", False):
            return False
        if "finish_reason" in (response.provider_details or {}):
            return False
        # By name, as importing the class would import OpenAI's SDK. It fills in "stop" by itself.
        is_chat = any(each.__name__ == "OpenAIChatModel" for each in type(self.model).__mro__)
        return response.finish_reason == ("stop" if is_chat else None)

    def _unfiltered(self, response: messages.ModelResponse) -> messages.ModelResponse:
        if response.finish_reason == "content_filter":
            message = f"The answer of {self} was refused, or stopped by a content filter."
            raise errors.non_retryable(OperationError(message, fix="Reword the task."))
        return response

    def _connection_error(self, *, started: bool) -> OperationError:
        variable = self.variables and self.variables.url_variable
        fix = f"Check that it runs, and check {variable or 'the address'}."
        problem = f"{self} broke off its answer" if started else "No model server answers"
        return OperationError(f"{problem} at {self._address}.", fix=fix)

    @contextmanager
    def _translating_errors(self, request: Request, *, started: bool = False) -> Iterator[None]:
        # The original error may hold the key, and tracebacks reach the debug log.
        try:
            yield
        except (CallboardError, UnsupportedFeatureError):
            raise
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            raise self._translate_error(error, request, started) from None
        except Exception as error:  # noqa: BLE001 - a plugin's model may raise anything
            if self.blame:
                raise self.blame(error) from None
            # The SDKs do not validate responses, so a malformed one raises almost anything.
            message = f"The answer of {self} cannot be read: {errors.error_detail(str(error))}."
            raise OperationError(message, fix=self._check_server_fix) from None

    @cached_property
    def _address(self) -> str:
        return urls.redact(url) if (url := self.model.base_url) else self.name.provider

    @property
    def _check_server_fix(self) -> str:
        return f"Check what answers at {self._address}."

    def _settings(self, request: Request) -> ModelSettings:
        settings = ModelSettings(timeout=self.timeout, framing_announcement="never")
        if _may_retry(self.model):  # Only then, as the setting costs a new client each time.
            settings["max_retries"] = 0
        if self.name.provider == "anthropic":  # The others cache a prompt without being asked.
            settings["cache"] = True
        if request.temperature is not None:
            if not _supports_temperature(_profile(self.model)):
                raise UnsupportedFeatureError("temperature")
            settings["temperature"] = request.temperature
            if self.name.provider == "anthropic":  # Later versions of its API take none.
                settings["extra_headers"] = {"anthropic-version": "2023-06-01"}
        if request.max_tokens is not None:
            settings["max_tokens"] = request.max_tokens
        return settings

    def _translate_error(self, error: Exception, request: Request, started: bool) -> Exception:
        variables, detail = self.variables, _server_message(error)
        status = getattr(error, "status_code", None)
        rejected = status in (400, 422) or isinstance(error, exceptions.UserError)
        if isinstance(error, exceptions.ModelTimeoutError):
            return errors.read_timeout_error(self, self.timeout)
        if isinstance(error, exceptions.ModelConnectionError):
            return self._connection_error(started=started)
        if status == 401:
            key = variables.key_variable if variables else "OPENAI_BASE_URL and OPENAI_API_KEY"
            fix = f"Set {key or 'its key'}."
            return errors.non_retryable(
                OperationError(f"{self._address} wants a valid key.", fix=fix)
            )
        if isinstance(error, exceptions.ModelQuotaExceededError):
            message = f"The quota for {self} is used up: {errors.error_detail(detail)}."
            return errors.non_retryable(OperationError(message, fix="Check the account's billing."))
        if isinstance(error, exceptions.ModelContextWindowExceededError) or (
            status == 413 or (status in (None, 400, 422, 500) and errors.mentions_overflow(detail))
        ):
            return errors.context_overflow_error(self, detail)
        if request.tools and _NO_TOOLS.search(detail):
            return UnsupportedFeatureError("tools")
        if request.temperature is not None and rejected and "temperature" in detail.lower():
            return UnsupportedFeatureError("temperature")
        if request.schema and rejected:
            return UnsupportedFeatureError("schema")
        if isinstance(error, exceptions.ModelHTTPError):
            return errors.status_error(self, error.status_code, detail, error.headers or {})
        return OperationError(
            f"{self} failed: {errors.error_detail(detail)}.", fix=self._check_server_fix
        )


def _streams(model: Model) -> bool:
    """Return whether a model can stream. pydantic-ai has no flag for it."""
    # The last class to define either decides: streaming would bypass a subclass's `request`.
    owner = next(c for c in type(model).__mro__ if vars(c).keys() & {"request", "request_stream"})
    if isinstance(model, FallbackModel) and owner is FallbackModel:
        return all(map(_streams, model.models))
    if isinstance(model, WrapperModel) and owner is WrapperModel:
        return _streams(model.wrapped)
    if isinstance(model, FunctionModel) and owner is FunctionModel:
        return model.stream_function is not None
    return "request_stream" in vars(owner)


def _may_retry(model: Model) -> bool:
    """Return whether a model's SDK may repeat a request, which is the throttle's job."""
    client = getattr(model, "client", None)
    return bool(model.settings) or getattr(client, "max_retries", None) != 0


def _profile(model: Model) -> Mapping[str, Any]:
    try:
        return model.profile
    except NotImplementedError:  # A `FallbackModel` has none of its own.
        return {}


def _supports_temperature(profile: Mapping[str, Any]) -> bool:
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
    supported = _profile(model).get("supports_json_schema_output")
    if request.schema.get("type") != "object" or not supported:
        raise UnsupportedFeatureError("schema")
    output = OutputObjectDefinition(dict(request.schema), name="answer")
    return ModelRequestParameters(output_mode="native", output_object=output)


def _to_history(request: Request) -> list[messages.ModelMessage]:
    """Convert the messages, with all that goes between two replies in one `ModelRequest`."""
    system = [messages.SystemPromptPart(request.instructions)] if request.instructions else []
    history: list[messages.ModelMessage] = [messages.ModelRequest(system)] if system else []
    for index, message in enumerate(request.messages):
        if message["role"] == "assistant":
            history.append(_to_response(message, request.raw.get(index)))
        elif history and isinstance(last := history[-1], messages.ModelRequest):
            last.parts = [*last.parts, _to_request_part(message)]
        else:
            history.append(messages.ModelRequest([_to_request_part(message)]))
    return history


def _to_request_part(message: ModelMessage) -> messages.ModelRequestPart:
    if message["role"] != "tool":
        return messages.UserPromptPart(message["content"])
    name, call_id = message.get("name", ""), message.get("tool_call_id", "")
    return messages.ToolReturnPart(name, message["content"], call_id)


def _to_response(message: ModelMessage, raw: Any) -> messages.ModelMessage:
    if isinstance(raw, list):
        return messages.ModelMessagesTypeAdapter.validate_python(raw)[0]
    text = [messages.TextPart(message["content"])] * bool(message["content"])
    calls = [
        messages.ToolCallPart(each["name"], each["arguments"], each["id"])
        for each in message.get("tool_calls", ())
    ]
    return messages.ModelResponse([*text, *calls])


def _text_of(event: messages.ModelResponseStreamEvent) -> str:
    match event:
        case messages.PartStartEvent(part=messages.TextPart(content=text)):
            return text
        case messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text)):
            return text
    return ""


def _to_reply(response: messages.ModelResponse) -> ModelReply:
    usage, raw = response.usage, None
    if not all(map(_is_plain, response.parts)):
        raw = messages.ModelMessagesTypeAdapter.dump_python([response], mode="json")
    return ModelReply(
        response.text or "",
        [
            {"id": each.tool_call_id, "name": each.tool_name, "arguments": each.args or {}}
            for each in response.tool_calls
        ],
        {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cache_read_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        truncated=response.finish_reason == "length",
        raw=raw,
    )


def _is_plain(part: messages.ModelResponsePart) -> bool:
    """Return whether a `ModelMessage` holds all of a part: it has no reasoning or signature."""
    return isinstance(part, messages.TextPart | messages.ToolCallPart) and not part.provider_details


def _server_message(error: Exception) -> str:
    """Return the server's error text, from wherever its API nests it."""
    body: Any = getattr(error, "body", None)
    while isinstance(body, Mapping) and (inner := body.get("error") or body.get("message")):
        body = inner
    return str(body or error)
