"""Reaches Temporal, and puts what goes wrong with that in plain words."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import cache
from os.path import expanduser

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.converter import DataConverter
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import TemporalError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import PayloadLimitsConfig, RPCError, RPCStatusCode

from callboard import Environment, OperationError, ValidationError
from callboard_temporal.folder import PayloadError, PayloadFolder
from callboard_temporal.options import Options

_USUAL_ADDRESS = "localhost:7233"
_TIMEOUT = timedelta(seconds=30)
_REACH = "Set TEMPORAL_ADDRESS, or start one with 'temporal server start-dev'."
_CREDENTIALS = "Check TEMPORAL_API_KEY and the TEMPORAL_TLS variables."
_LOG_FILTER = "ERROR,temporalio_client=OFF,temporalio_sdk_core::worker::workflow=WARN"
"""We explain a call that fails. Only the SDK can say why a run does not replay."""
_RETRIED_BY_SDK = "Task not found|Evicting run"
_LOGGED_ALREADY = "External storage (store|retrieve) failed"
_FIXES = {
    RPCStatusCode.NOT_FOUND: "Check TEMPORAL_NAMESPACE.",
    RPCStatusCode.PERMISSION_DENIED: _CREDENTIALS,
    RPCStatusCode.UNAUTHENTICATED: _CREDENTIALS,
}


class Connection:
    """One client, made on first use."""

    def __init__(self, environment: Environment) -> None:
        self.options = options = Options.read(environment)
        named = {"TEMPORAL_ADDRESS": options.address, "TEMPORAL_NAMESPACE": options.namespace}
        variables = {**os.environ, **{name: value for name, value in named.items() if value}}
        try:
            self._config = ClientConfig.load_client_connect_config(
                disable_file=environment.user_home is None, override_env_vars=variables
            )
        except (RuntimeError, OSError) as error:
            message = f"Temporal's configuration cannot be used: {error}."
            fix = "Check temporal.toml, TEMPORAL_PROFILE and the TEMPORAL_TLS variables."
            raise ValidationError(message, fix=fix) from error
        self.address = self._config.setdefault("target_host", _USUAL_ADDRESS)
        self._client: Client | None = None
        self._namespace_id: str | None = None
        shared = options.payload_folder and environment.project / expanduser(options.payload_folder)
        root = shared or environment.data_folder / "temporal"
        self.folder = PayloadFolder(root, options.bounds, self._identify, is_shared=bool(shared))

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        """Lend the client."""
        try:
            yield self._client or await self._connect()
        except RPCError as error:
            message = f"Temporal at {self.address} failed: {error.message.rstrip('.')}."
            usual = "Runs go on when it is back; 'callboard runs resume ID' follows one again."
            raise OperationError(message, fix=_FIXES.get(error.status, usual)) from error
        except TemporalError as error:
            if isinstance(error.__cause__, PayloadError):
                raise error.__cause__ from None
            raise

    async def check(self) -> None:
        """Raise unless the server answers, and has the namespace."""
        async with self.client() as client:
            request = DescribeNamespaceRequest(namespace=client.namespace)
            found = await client.workflow_service.describe_namespace(request, timeout=_TIMEOUT)
        self._namespace_id = found.namespace_info.id

    async def delete_forgotten_payloads(self, *, idle_seconds: float) -> None:
        """Delete the large payloads of runs that Temporal's retention has removed."""
        async with self.client() as client:
            for workflow in await self.folder.workflows(idle_seconds=idle_seconds):
                try:
                    await client.get_workflow_handle(workflow).describe()
                except RPCError as error:
                    if not is_gone(error):
                        raise
                    await self.folder.delete(workflow)

    async def _identify(self) -> str:
        while self._namespace_id is None:
            await self.check()
        return self._namespace_id

    async def _connect(self) -> Client:
        try:
            self._client = await Client.connect(
                **self._config,
                runtime=_runtime(),
                data_converter=DataConverter(external_storage=self.folder.external_storage()),
                payload_limits=PayloadLimitsConfig(payloads_warn_size=0),  # `Bounds` sees to them.
            )
        except (RuntimeError, ValueError) as error:
            fix = f"{_REACH} {_CREDENTIALS}" if self._config.get("tls") else _REACH
            message = f"Temporal cannot be reached at {self.address}: {_cause(error)}."
            raise OperationError(message, fix=fix) from error
        return self._client


def is_gone(error: RPCError) -> bool:
    """Tell a missing or finished workflow from a missing namespace, which has the same status."""
    return error.status == RPCStatusCode.NOT_FOUND and not has_detail(error, "Namespace")


def has_detail(error: RPCError, name: str) -> bool:
    """Say whether the server attached a detail whose type has `name` in it."""
    return any(name in each.type_url for each in error.grpc_status.details)


@cache
def _runtime() -> Runtime:
    """Return the SDK's threads. Its default ones print their log to stdout, among our results."""
    logger = logging.getLogger("callboard.temporal.sdk")
    logger.addFilter(lambda text: not re.search(f"{_RETRIED_BY_SDK}|{_LOGGED_ALREADY}", text.msg))
    forwarding = LogForwardingConfig(logger, append_target_to_name=False)
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(_LOG_FILTER, forwarding)))


def _cause(error: Exception) -> str:
    """Pick the innermost message out of the nested errors that the SDK's Rust core prints."""
    text = re.findall(r'(?:message|error): "?([^"{}]+?)"? ?[,}]', str(error))
    return (text[-1] if text else str(error)).rstrip(".")
