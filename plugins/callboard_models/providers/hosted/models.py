"""Builds pydantic-ai's models for hosted providers. Each SDK takes a second or more to import."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from callboard import Environment, OperationError
from callboard_models.errors import error_detail, non_retryable
from callboard_models.providers import urls
from callboard_models.providers.hosted.endpoints import Endpoint
from callboard_models.providers.registry import PYDANTIC_AI_PROVIDERS

if TYPE_CHECKING:
    from pydantic_ai.models import Model
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers import Provider


def create(provider: str, name: str, environment: Environment) -> Model:
    """Build a model of one of `HOSTED_PROVIDERS`."""
    return model_at(Endpoint.from_environment(provider), name, environment)


def model_at(endpoint: Endpoint, name: str, environment: Environment) -> Model:
    """Build the model `name` at an endpoint. Its SDK leaves retries to the throttle."""
    model = _model_at(endpoint, name, environment)
    model.client.max_retries = 0
    return model


def _model_at(
    endpoint: Endpoint, name: str, environment: Environment
) -> AnthropicModel | OpenAIChatModel:
    url, key = endpoint.url, endpoint.key
    if endpoint.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(base_url=url, api_key=key))

    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    from callboard_models.providers.hosted.openai_compatible import ChatModel, CompatibleModel

    if endpoint.provider == "deepseek":
        return ChatModel(name, provider=DeepSeekProvider(base_url=url, api_key=key))
    if endpoint.provider == "azure":
        if not os.environ.get("OPENAI_API_VERSION") and not url.endswith("/v1"):
            url += "/openai/v1"  # This API takes no version.
        return ChatModel(name, provider=AzureProvider(azure_endpoint=url, api_key=key))
    if endpoint.compatible:
        return CompatibleModel(name, endpoint, environment)
    return ChatModel(name, provider=OpenAIProvider(base_url=url, api_key=key))


def infer(provider: str, name: str, environment: Environment) -> Model:
    """Build a model of one of `PYDANTIC_AI_PROVIDERS`, which pydantic-ai sets up by itself."""
    from pydantic_ai.exceptions import UserError
    from pydantic_ai.models import infer_model

    known = PYDANTIC_AI_PROVIDERS[provider]
    try:
        return infer_model(f"{provider}:{name}", _provider)
    except ImportError:
        message = f"The provider {provider} needs a package that is not installed."
        fix = f"""Run: pip install "pydantic-ai-slim[{known.extra}]\""""
    except (UserError, ValueError) as error:
        message = f"The provider {provider} is not set up: {error_detail(str(error))}."
        fix = "See pydantic-ai's page about it."
        if known.key_variable and not known.has_key:
            message, fix = f"There is no key for {provider}.", f"Set {known.key_variable}."
    raise non_retryable(OperationError(message, fix=fix))


def _provider(name: str) -> Provider[Any]:
    from pydantic_ai.providers import infer_provider, infer_provider_class

    variable = PYDANTIC_AI_PROVIDERS[name].url_variable
    if not variable or not (url := os.environ.get(variable, "").strip()):
        return infer_provider(name)
    urls.parse(url, variable)
    return infer_provider_class(name)(base_url=url)  # type: ignore[call-arg]
