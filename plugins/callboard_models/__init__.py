"""Language models: the service `models`, the runner `model`, and `callboard status`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from callboard import (
    Command,
    Environment,
    ModelProvider,
    Runner,
    Service,
    Setting,
    TrustRule,
    hookimpl,
)
from callboard.services import MODEL_LOOKUP, MODELS
from callboard_contracts.prompts import PROMPTS


@hookimpl
def callboard_settings(environment: Environment) -> list[Setting]:
    """Declare the keys of `[models]`."""
    from callboard_models.options import settings

    return settings(environment)


@hookimpl
def callboard_model_providers() -> Iterator[ModelProvider]:
    """Register Ollama and the hosted providers. pydantic-ai's others need no record."""
    from callboard_models.providers import ollama, registry
    from callboard_models.providers.hosted import models

    yield ModelProvider("ollama", ollama.create, local=True)
    for name in registry.HOSTED_PROVIDERS:
        yield ModelProvider(name, partial(models.create, name))


@hookimpl
def callboard_services() -> Iterator[Service]:
    """Register the service behind `Context.ask`, and those for model names and prompts."""
    yield Service(MODELS, f"{__name__}.service:ModelService")
    yield Service(MODEL_LOOKUP, f"{__name__}.lookup:Lookup")
    yield Service(PROMPTS, f"{__name__}.prompt_renderer:Renderer")


@hookimpl
def callboard_runners() -> Iterator[Runner]:
    """Register the runner of prompt agents."""
    yield Runner("model", f"{__name__}.runner:run")


@hookimpl
def callboard_trust_rules() -> Iterator[TrustRule]:
    """Report the cloud models, servers and variables in agents' files that require trust."""
    yield TrustRule("models", f"{__name__}.trust:requirements")


@hookimpl
def callboard_commands() -> Iterator[Command]:
    """Add `callboard status`."""
    help = "Show the model server, its models, and the counts of agents and problems."
    yield Command("status", help, f"{__name__}.status:command")
