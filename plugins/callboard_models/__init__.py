"""Language models: the service `models`, the runner `model`, and `callboard status`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import callboard
from callboard import Command, Environment, hookimpl


@hookimpl
def callboard_settings(environment: Environment) -> list[callboard.Setting]:
    """Declare the keys of `[models]`."""
    from callboard_models.options import settings

    return settings(environment)


@hookimpl
def callboard_model_providers() -> Iterator[callboard.ModelProvider]:
    """Register Ollama and the hosted providers. pydantic-ai's others need no record."""
    from callboard_models.providers import ollama, registry
    from callboard_models.providers.hosted import models

    yield callboard.ModelProvider("ollama", ollama.create, local=True)
    for name in registry.HOSTED_PROVIDERS:
        yield callboard.ModelProvider(name, partial(models.create, name))


@hookimpl
def callboard_services() -> Iterator[callboard.Service]:
    """Register the service behind `Context.ask`, and those for model names and prompts."""
    from callboard.services import MODEL_LOOKUP, MODELS
    from callboard_contracts.prompts import PROMPTS

    yield callboard.Service(MODELS, f"{__name__}.service:ModelService")
    yield callboard.Service(MODEL_LOOKUP, f"{__name__}.lookup:Lookup")
    yield callboard.Service(PROMPTS, f"{__name__}.prompt_renderer:Renderer")


@hookimpl
def callboard_runners() -> Iterator[callboard.Runner]:
    """Register the runner of prompt agents."""
    yield callboard.Runner("model", f"{__name__}.runner:run")


@hookimpl
def callboard_trust_rules() -> Iterator[callboard.TrustRule]:
    """Report the cloud models, servers and variables in agents' files that require trust."""
    yield callboard.TrustRule("models", f"{__name__}.trust:requirements")


@hookimpl
def callboard_commands() -> Iterator[Command]:
    """Add `callboard status`."""
    help = "Show the model server, its models, and the counts of agents and problems."
    yield Command("status", help, f"{__name__}.status:command")
