"""The service `models`, behind `Context.ask`."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Unpack, cast

from typing_extensions import override

from callboard import (
    AskOptions,
    CallboardError,
    Context,
    Environment,
    EventName,
    Model,
    Tool,
    TrustRequirement,
)
from callboard.middleware import ModelCall, ModelMessage
from callboard_contracts.model_options import ModelOptions
from callboard_models.clients import Clients
from callboard_models.connections import Connections
from callboard_models.model_resolution import ModelResolver
from callboard_models.options import Options
from callboard_models.providers.lookup import Providers
from callboard_models.providers.ollama.server import OllamaServer
from callboard_models.requests import RequestSender
from callboard_models.tool_loop import ToolLoop

_MAX_RECENT_NOTES = 256


class ModelService(Model):
    """One board's access to models. Any event loop may use it."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._connections = Connections()
        self._context_sizes: dict[str, int] = {}
        self._recent_notes: deque[tuple[str, str]] = deque(maxlen=_MAX_RECENT_NOTES)

    @property
    @override
    def configured(self) -> bool:
        return bool(self._environment.model or self._environment.options("models").get("default"))

    @override
    async def ask(self, context: Context, prompt: str, **kwargs: Unpack[AskOptions]) -> Any:
        options, agent = Options.read(self._environment), context.agent
        note = partial(self._note, context)
        temperature = kwargs.get("temperature")
        temperature = agent.temperature if temperature is None else temperature
        limits = (kwargs.get("max_tokens") or ModelOptions(agent).max_tokens, options.max_tokens)
        max_tokens = min(filter(None, limits), default=None)
        history = [
            ModelMessage(role=m["role"], content=m["content"]) for m in kwargs.get("history", ())
        ]
        model, url = kwargs.get("model"), kwargs.get("base_url")
        clients = Clients(
            context, options, self._connections, self._context_sizes, note, model, url
        )
        tools = cast(Sequence[Tool], kwargs.get("tools", ()))
        call = ModelCall("", kwargs.get("instructions"), history, tools, context)
        sender = RequestSender(context, clients, options, note, temperature, max_tokens)
        loop, schema = ToolLoop(sender, call), kwargs.get("schema")
        return await (loop.text(prompt) if schema is None else loop.structured(prompt, schema))

    @override
    async def status(self) -> dict[str, Any]:
        server: dict[str, Any] = {"name": "ollama", "url": None, "reachable": False, "error": None}
        status: dict[str, Any] = {"server": server, "models": [], "default": None, "error": None}
        ollama = OllamaServer(self._environment, self._connections)
        try:
            server["url"] = ollama.address
            status["models"] = [asdict(each) for each in await ollama.models() or ()]
            server["reachable"] = True
        except CallboardError as error:
            server["error"] = str(error)

        async def trust(requirement: TrustRequirement) -> None:
            self._environment.trust.require(requirement)

        notes: list[str] = []
        try:
            options, providers = Options.read(self._environment), Providers(self._environment)
            resolver = ModelResolver(options, providers, ollama, trust, notes.append)
            model = await resolver.resolve()
            status["default"] = str(model)
            await providers.create(model)
        except CallboardError as error:
            status["error"] = str(error)
        return status | {"notes": notes}

    async def close(self) -> None:
        """Close the clients."""
        await self._connections.close()

    def _note(self, context: Context, message: str) -> None:
        """Emit a note once per run, however many steps repeat it."""
        if (context.run_id, message) not in self._recent_notes:
            self._recent_notes.append((context.run_id, message))
            context.emit(EventName.HANDOFF_NOTE, message=message)
