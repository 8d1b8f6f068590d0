"""Parses a message as a request for a new run, as the answer to an approval, or as data."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import count
from typing import Any

from a2a.types import Message, Part, SendMessageRequest

from callboard import ValidationError, Waiting
from callboard.names import fold
from callboard_server.a2a.parts import is_prose, value_of
from callboard_server.auth.caller import METADATA_KEY
from callboard_server.errors import reject_privilege_keys

HOW_TO_ANSWER = 'Answer "yes" or "no", or with the data {"approve": true} or {"approve": false}.'
MAX_CONTEXT_ID = 160
_VERDICTS = {
    **dict.fromkeys(("yes", "approve", "approved"), True),
    **dict.fromkeys(("no", "reject", "rejected"), False),
}


@dataclass(frozen=True)
class RunRequest:
    """A message that starts a run. With neither `skill` nor `workflow`, an agent is selected."""

    message_id: str
    context_id: str
    task: str | None
    input: Any
    skill: str | None
    workflow: str | None
    reason: str | None
    metadata: Any

    @classmethod
    def read(cls, request: SendMessageRequest) -> RunRequest:
        """Read a request, whose metadata may be its own or its message's."""
        message = request.message
        given = {**request.metadata, **message.metadata}
        reject_privilege_keys(given)
        metadata = {fold(key): value for key, value in given.items()}
        skill = _text(metadata, "skill") or _text(metadata, "skillid") or _text(metadata, "agent")
        workflow, (task, input) = _text(metadata, "workflow"), _content(message)
        if skill and workflow:
            raise ValidationError("The message names a skill and a workflow.", fix="Name only one.")
        if not re.fullmatch(rf"[\w.:@-]{{0,{MAX_CONTEXT_ID}}}", message.context_id):
            fix = f"Use up to {MAX_CONTEXT_ID} letters, digits, '_', '-', '.', ':' and '@'."
            raise ValidationError(f"{message.context_id[:80]!r} cannot be a context id.", fix=fix)
        reason, labels = _text(metadata, "reason"), _run_metadata(request)
        return cls(
            message.message_id, message.context_id, task, input, skill, workflow, reason, labels
        )

    def run_ids(self, sender: str | None) -> Iterator[str]:
        """Yield ids for its run: the same ones whenever this sender repeats this message."""
        *content, metadata = astuple(self)
        content += [metadata] if metadata else []  # Without any, a stored run's id still matches.
        for number in count():
            identity = json.dumps([sender, number, *content], sort_keys=True)
            own = f"a2a-{hashlib.sha256(identity.encode()).hexdigest()[:20]}"
            yield f"{own}@{self.context_id}" if self.context_id else own


def context_of(run_id: str) -> str:
    """Return a run's context id: the one that its message named, or else the run's own id."""
    return run_id.partition("@")[2] or run_id


@dataclass(frozen=True)
class ApprovalAnswer:
    """A message to a task that waits for approval."""

    approves: bool
    step: str | None
    comment: str | None

    @classmethod
    def read(cls, message: Message) -> ApprovalAnswer:
        """Read an explicit yes or no. Anything less, or both at once, is refused."""
        text, value = _content(message)
        data = value if isinstance(value, dict) else {}
        said = _VERDICTS.get((text or "").strip().rstrip(".!").lower())
        verdict = data.get("approve", said)
        if not isinstance(verdict, bool) or said not in (None, verdict):
            problem = "The message is not a plain yes or no, so the task still waits."
            raise ValidationError(problem, fix=HOW_TO_ANSWER)
        comment = _text(data, "comment") or (text if said is None else None)
        return cls(verdict, _text(data, "step"), comment)


@dataclass(frozen=True)
class SentData:
    """A message to a task that waits for data."""

    name: str
    data: Any

    @classmethod
    def read(cls, message: Message, waiting: Sequence[Waiting]) -> SentData | None:
        """Read a message as data if it names an event, or if the task waits for nothing else."""
        if not (name := _text({**message.metadata}, "event")):
            if not waiting or any(each.kind != "event" for each in waiting):
                return None
            name, *others = dict.fromkeys(each.name or "" for each in waiting)
            if others:
                fix = f"Name one as 'event' in the metadata: {', '.join([name, *others])}."
                raise ValidationError("The task waits for several events.", fix=fix)
        text, value = _content(message)
        return cls(name, text if all(map(is_prose, message.parts)) else value)


def _content(message: Message) -> tuple[str | None, Any]:
    """Return a message's words, and the value in its data parts."""
    text = "\n".join(part.text for part in message.parts if is_prose(part))
    values = [value_of(part) for part in message.parts if not is_prose(part)]
    if len(values) > 1:
        if not all(isinstance(value, dict) for value in values):
            fix = "Send one, or make each an object."
            raise ValidationError("The message's data parts cannot be merged.", fix=fix)
        values = [{key: item for value in values for key, item in value.items()}]
    return text if text.strip() else None, values[0] if values else None


def _run_metadata(request: SendMessageRequest) -> Any:
    """Return the run's metadata, with its whole numbers as integers, as in a data part."""
    given = {**request.metadata.fields, **request.message.metadata.fields}
    return value_of(Part(data=given[METADATA_KEY])) if METADATA_KEY in given else None


def _text(table: dict[str, Any], key: str) -> str | None:
    value = table.get(key)
    if not isinstance(value, str | None):
        raise ValidationError(f"The message's '{key}' must be a text.")
    return value or None
