"""One message to an A2A agent, and its task to the end, through the official client."""

from __future__ import annotations

import asyncio
import copy
import json
from contextlib import suppress
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import httpx
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.client.card_resolver import parse_agent_card
from a2a.helpers import new_data_part
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    StreamResponse,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
)
from a2a.utils.errors import A2AError, ContentTypeNotSupportedError, InvalidParamsError

from callboard import CallboardError, Context, Failure, ValidationError
from callboard_remote.a2a.cards import EXTENSION, Card, skill_details
from callboard_remote.a2a.parts import json_part, values
from callboard_remote.entry import Entry

_BINDINGS = ["JSONRPC", "HTTP+JSON"]
_UNDER_WAY = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
_POLL_SECONDS = 0.25
_FAREWELL_SECONDS = 2


class Exchange:
    """Follows a task by its stream where there is one, and otherwise by asking."""

    def __init__(
        self,
        http: httpx.AsyncClient,
        card: Card,
        urls: dict[str, str],
        entry: Entry,
        context: Context,
    ) -> None:
        self._client = _client(http, card, urls)
        self._is_callboard = skill_details(card) is not None
        if self._is_callboard:
            http.headers["A2A-Extensions"] = EXTENSION
        self._takes_data = _accepts_json(card)
        self._entry = entry
        self._context = context
        self._task = Task()
        self._reply: Message | None = None
        self._received = 0

    async def result(self, input: Any) -> Any:
        """Return the agent's answer, or raise an error that says how its task ended."""
        try:
            async for response in self._client.send_message(self._request(input)):
                self._take(response)
            while self._task.status.state in _UNDER_WAY:
                await asyncio.sleep(_POLL_SECONDS)
                self._task = await self._client.get_task(GetTaskRequest(id=self._task.id))
        except (InvalidParamsError, ContentTypeNotSupportedError) as error:
            raise ValidationError(f"{self._entry.place} refuses the message: {error}") from error
        except asyncio.CancelledError:
            await self._call_off()
            raise
        if self._reply is None and self._task.status.state != TaskState.TASK_STATE_COMPLETED:
            raise self._failure()
        return self._entry.secrets.hidden(self._output())

    def _request(self, input: Any) -> SendMessageRequest:
        context, skill = self._context, self._context.agent.extra.get("skill")
        parts = [Part(text=context.task)] if context.task else []
        if skill and input is not None:
            parts.append(json_part(input))
        elif input and self._takes_data and not isinstance(input, str):
            parts.append(new_data_part(input))
        elif input not in (None, {}, context.task):
            text = input if isinstance(input, str) else json.dumps(input, ensure_ascii=False)
            parts.append(Part(text=text))
        metadata = {"skill": skill, "reason": context.reason}
        # A message's id is the protocol's idempotency key. The trace keeps it unique to this run.
        key = uuid5(NAMESPACE_URL, f"{context.trace_id}/{context.idempotency_key}")
        message = Message(
            message_id=str(key),
            role=Role.ROLE_USER,
            parts=parts or [Part(text="")],
            metadata={name: value for name, value in metadata.items() if value},
        )
        return SendMessageRequest(message=message)

    def _take(self, response: StreamResponse) -> None:
        match response.WhichOneof("payload"):
            case "message" if self._task.id:
                self._task.history.append(response.message)
            case "message":
                self._reply = response.message
            case "task":
                self._task = response.task
            case "status_update":
                self._task.id = response.status_update.task_id
                self._task.status.CopyFrom(response.status_update.status)
                self._tell(self._task.status)
            case "artifact_update":
                self._add(response.artifact_update)

    def _add(self, update: TaskArtifactUpdateEvent) -> None:
        artifacts, new = self._task.artifacts, update.artifact
        known = next((each for each in artifacts if each.artifact_id == new.artifact_id), None)
        if known is None:
            artifacts.append(new)
        elif update.append:
            known.parts.extend(new.parts)
        else:
            known.CopyFrom(new)
        self._received += new.ByteSize()
        if self._received > (limits := self._context.environment.limits).output_bytes:
            raise limits.exceeded("output_bytes", f"The output of {self._context.agent.id}")

    def _tell(self, status: TaskStatus) -> None:
        """Pass progress on: another Callboard's streamed text as such, and the rest as notes."""
        text = self._entry.secrets.hidden(_words(status.message))
        event = dict(status.message.metadata).get("event")
        if not text or status.state not in _UNDER_WAY or event == "handoff:start":
            return
        if event == "handoff:text":
            self._context.emit("handoff:text", text=text)
        else:
            self._context.emit("handoff:note", message=text)

    async def _call_off(self) -> None:
        if self._task.id:
            with suppress(A2AError, CallboardError, TimeoutError):
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await self._client.cancel_task(CancelTaskRequest(id=self._task.id))

    def _output(self) -> Any:
        task = self._task
        spoken = [each for each in task.history if each.role == Role.ROLE_AGENT]
        messages = filter(None, [self._reply, task.status.message, *reversed(spoken)])
        found = [value for artifact in task.artifacts for value in values(artifact.parts)]
        found = found or next((values(each.parts) for each in messages if each.parts), [])
        if len(found) > 1:
            return "\n\n".join(found) if all(isinstance(each, str) for each in found) else found
        return found[0] if found else None

    def _failure(self) -> CallboardError:
        status = self._task.status
        task, said = f"The task {self._task.id} at {self._entry.place}", _words(status.message)
        details = dict(status.message.metadata)
        code, retryable, fix = "OPERATION_ERROR", False, None
        match status.state:
            case TaskState.TASK_STATE_FAILED:
                problem, code = "failed", str(details.get("code", code))
                retryable = details.get("retryable") is not False
            case TaskState.TASK_STATE_INPUT_REQUIRED if self._is_callboard:
                problem, said = "waits for approval", said.rpartition("\n")[0]
                fix = f"Approve it there, then run 'callboard runs resume {self._context.run_id}'."
            case TaskState.TASK_STATE_INPUT_REQUIRED:
                problem, fix = "asks for more", "Put the answer in the task, and run it again."
            case TaskState.TASK_STATE_AUTH_REQUIRED:
                problem, code = "needs credentials", "PERMISSION_DENIED"
            case TaskState.TASK_STATE_CANCELED:
                problem = "was cancelled"
            case TaskState.TASK_STATE_REJECTED:
                problem = "was rejected"
            case _:
                task, problem, retryable = self._entry.place, "gave no result", True
        message = f"{task} {problem}" + (f": {' '.join(said.split())}" if said else ".")
        error = Failure(code, message, retryable).to_error()
        error.fix = fix
        return error


def _client(http: httpx.AsyncClient, card: Card, urls: dict[str, str]) -> Client:
    """Return a client that calls only `urls`, each in place of the address that it maps."""
    parsed = parse_agent_card(copy.deepcopy(card))
    usable = [e for e in parsed.supported_interfaces if e.url in urls]
    if not any(each.protocol_binding in _BINDINGS for each in usable):
        raise ValidationError("The card offers no address for JSON-RPC or HTTP+JSON.")
    for interface in usable:
        interface.url = urls[interface.url]
        if interface.protocol_version.startswith(("0.1", "0.2")):  # 0.3 is the nearest.
            interface.protocol_version = "0.3"
    del parsed.supported_interfaces[:]
    parsed.supported_interfaces.extend(usable)
    # With no stream, only an early answer tells the task's id in time to cancel it.
    polling = not parsed.capabilities.streaming
    config = ClientConfig(httpx_client=http, supported_protocol_bindings=_BINDINGS, polling=polling)
    return ClientFactory(config).create(parsed)


def _accepts_json(card: Card) -> bool:
    return any("json" in str(mode) for mode in card.get("defaultInputModes") or ())


def _words(message: Message) -> str:
    return "".join(part.text for part in message.parts)
