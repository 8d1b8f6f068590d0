"""The models of the server's state."""

from __future__ import annotations

from typing import NotRequired

from callboard_server.api.schemas.common import AsIs, Json, Open
from callboard_server.auth.caller import Role


class ModelServer(Open):
    """The local model server. `error` says why it is not reachable, if the default needs it."""

    name: str
    reachable: bool
    error: str | None


class ModelStatus(Open):
    """The model server, its models and the default model."""

    server: ModelServer
    models: list[Json]
    default: str | None
    error: str | None
    """Why the default model cannot answer."""


class CallerIdentity(Open):
    """The name and the role of the request's token, and the context that it is bound to."""

    name: str | None
    role: Role
    context: str | None


class Health(Open):
    """The state of the server. `models` is null if the plugin for models is off."""

    status: str
    version: str
    project: str | None
    agents: int
    problems: int
    models: NotRequired[AsIs[ModelStatus | None]]
    caller: CallerIdentity
