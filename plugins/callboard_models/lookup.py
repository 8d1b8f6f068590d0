"""The service `model-lookup`, which says which model would answer for an agent."""

from __future__ import annotations

import asyncio

from typing_extensions import override

from callboard import Agent, CallboardError, Environment, TrustRequirement
from callboard.services import ModelLookup, ResolvedModel
from callboard_contracts.model_options import ModelOptions
from callboard_models.connections import Connections
from callboard_models.model_names import ModelReference
from callboard_models.model_resolution import ModelResolver
from callboard_models.options import Options
from callboard_models.providers.lookup import Providers
from callboard_models.providers.ollama.server import OllamaServer

MAX_SECONDS = 3


class Lookup(ModelLookup):
    """Resolves a model as a run does, but asks the user nothing and creates no client."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._connections = Connections()

    @override
    async def model_for(self, agent: Agent) -> ResolvedModel | None:
        # Code may do anything, so only a model's settings show that it asks one.
        if agent.runner != "model" and agent.model is None and agent.temperature is None:
            return None
        if ModelOptions(agent).base_url and not self._environment.model:
            return {"name": agent.model, "notes": ["It runs at the address in the agent's file."]}
        notes: list[str] = []
        try:
            async with asyncio.timeout(MAX_SECONDS):
                model = await self._resolver(notes).resolve(ModelReference.of(agent))
        except CallboardError as error:
            return {"name": None, "notes": [*notes, str(error)]}
        except TimeoutError:
            return {"name": None, "notes": [*notes, f"Ollama did not answer in {MAX_SECONDS} s."]}
        return {"name": str(model), "notes": [n.removeprefix(f"Using {model}. ") for n in notes]}

    async def close(self) -> None:
        """Close the connection to Ollama."""
        await self._connections.close()

    def _resolver(self, notes: list[str]) -> ModelResolver:
        environment = self._environment
        ollama = OllamaServer(environment, self._connections)
        options, providers = Options.read(environment), Providers(environment)
        return ModelResolver(options, providers, ollama, self._require_trust, notes.append)

    async def _require_trust(self, requirement: TrustRequirement) -> None:
        self._environment.trust.require(requirement)
