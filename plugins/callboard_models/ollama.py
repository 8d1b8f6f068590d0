"""An Ollama server: where it is, and which models it has."""

from __future__ import annotations

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import httpx

from callboard import Environment, NotFoundError, OperationError
from callboard.names import did_you_mean
from callboard_models import addresses
from callboard_models.failures import blames_the_model, brief, hopeless, refused, silent
from callboard_models.metering import Metered
from callboard_models.naming import ModelName

PORT = 11434
_PATIENCE = 10
"""Seconds for what takes a healthy server no time: connecting, and describing its models."""

_certificates = cache(httpx.create_ssl_context)  # Loading them costs more than a local request.


@dataclass(frozen=True)
class Installed:
    """A model in the server's list. A `cloud` one is only a pointer to Ollama's cloud."""

    name: str
    size: int
    cloud: bool

    def is_called(self, name: str) -> bool:
        """Say whether a name, whose tag may be left out, means this model."""
        return self.name.lower() in (name.lower(), f"{name.lower()}:latest")


@dataclass(frozen=True)
class Abilities:
    """What a model can do. `context` is the most that it takes, `usual_context` its Modelfile's."""

    cloud: bool
    chats: bool = True
    uses_tools: bool = True
    context: int | None = None
    usual_context: int = 0


class UnspokenError(OperationError):
    """The server lacks a route of Ollama's API, or answers there with something else."""


class _Stream(Metered, httpx.AsyncByteStream):
    pass


class Ollama:
    """The server at `url`, by default `OLLAMA_HOST`, which may speak only a part of the API."""

    def __init__(self, environment: Environment, url: str | None = None) -> None:
        self.environment = environment
        self._given = url
        self._known: dict[str, Abilities] = {}

    @cached_property
    def url(self) -> str:
        """The address, with any password."""
        return self._given or _address(os.environ.get("OLLAMA_HOST", ""))

    @property
    def address(self) -> str:
        """The address, fit to be shown."""
        return addresses.shown(self.url)

    async def models(self) -> list[Installed] | None:
        """Return the models, the newest first, or None if the server has no list."""
        with suppress(UnspokenError, NotFoundError, KeyError, TypeError):
            return [_installed(each) for each in (await self._json("/api/tags"))["models"] or ()]
        with suppress(UnspokenError, NotFoundError, KeyError, TypeError):
            return [_installed({"name": m["id"]}) for m in (await self._json("/v1/models"))["data"]]
        return None

    async def abilities(self, name: str) -> Abilities:
        """Return what a model can do, asking only once, or raise `NotFoundError`."""
        if name not in self._known:
            self._known[name] = await self._describe(name)
        return self._known[name]

    async def no_model(self, name: str) -> NotFoundError:
        """Build the error for a model that the server does not have."""
        near = did_you_mean(name, [each.name for each in await self.models() or ()])
        pull = f"Run 'ollama pull {name}', or choose another with --model PROVIDER:NAME."
        fix = f"{near} {pull}" if near else pull
        return hopeless(NotFoundError(f"Ollama has no model '{name}'.", fix=fix))

    @asynccontextmanager
    async def request(
        self, path: str, body: dict[str, Any] | None = None, patience: float | None = None
    ) -> AsyncIterator[httpx.Response]:
        """Lend a successful response. Whatever fails, while it is read too, is restated.

        `NotFoundError` means the model, and `UnspokenError` the route.
        """
        subject = f"Ollama at {self.address}"
        try:
            async with (
                httpx.AsyncClient(
                    verify=_certificates(),
                    timeout=httpx.Timeout(patience or _PATIENCE, connect=_PATIENCE),
                    trust_env=not addresses.is_loopback(self.url),  # A proxy cannot reach it.
                ) as client,
                client.stream("POST" if body else "GET", self.url + path, json=body) as response,
            ):
                response.stream = _Stream(response.stream, self.environment)
                if not response.is_success:
                    await response.aread()
                    status, complaint = response.status_code, _complaint(response)
                    if status in (404, 405, 501) and not blames_the_model(complaint):
                        raise self.unspoken(path)
                    raise refused(subject, status, complaint, response.headers.get("Retry-After"))
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise self._absent() from None
        except httpx.TimeoutException:
            raise silent(subject, patience) if patience else self._absent() from None
        except httpx.HTTPError as error:
            message = f"{subject} broke off: {brief(str(error))}."
            raise OperationError(message, fix="See its log.") from None
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
            raise self.unspoken(path) from None

    def unspoken(self, *routes: str) -> UnspokenError:
        """Build the error for a server that has none of these routes."""
        message = (
            f"The server at {self.address} does not answer {' or '.join(routes)} as Ollama does."
        )
        return hopeless(UnspokenError(message, fix="Check OLLAMA_HOST."))

    async def _describe(self, name: str) -> Abilities:
        try:
            return _abilities(name, await self._json("/api/show", {"model": name}))
        except NotFoundError:
            raise await self.no_model(name) from None
        except (OperationError, AttributeError, TypeError, ValueError):
            # The request for an answer will show what it can do. The list can still show a cloud.
            listed = await self.models() or ()
            in_cloud = any(each.cloud and each.is_called(name) for each in listed)
            return Abilities(cloud=in_cloud or _is_cloud(name, {}))

    async def _json(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            async with asyncio.timeout(_PATIENCE), self.request(path, body) as response:
                await response.aread()
                if not isinstance(value := response.json(), dict):
                    raise self.unspoken(path)
                return value
        except TimeoutError:
            raise self._absent() from None

    def _absent(self) -> OperationError:
        fix = "Start it with 'ollama serve', set OLLAMA_HOST, or name another model with --model."
        return OperationError(f"No Ollama server answers at {self.address}.", fix=fix)


def _installed(facts: dict[str, Any]) -> Installed:
    if not isinstance(facts["name"], str) or not isinstance(facts.get("size") or 0, int):
        raise TypeError(facts)
    return Installed(facts["name"], facts.get("size") or 0, _is_cloud(facts["name"], facts))


def _abilities(name: str, facts: dict[str, Any]) -> Abilities:
    able = facts.get("capabilities") or ["completion", "tools"]
    details = facts.get("model_info") or {}
    usual = re.search(r"^num_ctx\s+(\d+)", facts.get("parameters") or "", re.MULTILINE)
    return Abilities(
        chats="completion" in able,
        uses_tools="tools" in able,
        context=next((int(details[k]) for k in details if k.endswith(".context_length")), None),
        usual_context=int(usual[1]) if usual else 0,
        cloud=_is_cloud(name, facts),
    )


def _is_cloud(name: str, facts: dict[str, Any]) -> bool:
    return bool(facts.get("remote_host") or ModelName("ollama", name).cloud)


def _complaint(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase


def _address(host: str) -> str:
    """Read `OLLAMA_HOST` as Ollama does: the scheme, the host and the port are each optional."""
    host = host.strip().strip("\"'")
    if "://" in host:
        parts = addresses.split(host, "OLLAMA_HOST")
    else:
        local = "127.0.0.1" if host[:1] in ("", ":") else ""
        parts = addresses.split(f"http://{local}{host}", "OLLAMA_HOST")
        parts = parts if parts.port else parts._replace(netloc=f"{parts.netloc}:{PORT}")
    # The server reads the same variable, where this address means "listen everywhere".
    netloc = re.sub(r"^0\.0\.0\.0\b", "127.0.0.1", parts.netloc)
    return f"{parts.scheme}://{netloc}{parts.path.rstrip('/').removesuffix('/v1')}"
