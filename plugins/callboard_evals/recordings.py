"""The file in which `--record` keeps the model calls of one case, and how it is read back."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import pydantic
import yaml

from callboard import Limits
from callboard.reading import read_data
from callboard.storage import write_atomically

VERSION = 1
_HEADER = "# Written by `callboard eval --record`. The replies are a model's.\n"


class _Record(pydantic.BaseModel, extra="forbid"):
    pass


class Prompt(_Record):
    """All that a model is told besides the messages, and the agent's own choice of model."""

    agent: str
    model: str | None = None
    temperature: float | None = None
    instructions: str | None = None
    tools: list[str] = []
    output_schema: dict[str, Any] | None = None


class ToolUse(_Record):
    """A model's request for a tool, without the random id that it came with."""

    name: str
    arguments: Any


class Message(_Record):
    """One message of a conversation."""

    role: str
    content: str = ""
    tool_calls: list[ToolUse] = []

    @pydantic.field_validator("content")
    @classmethod
    def _with_unix_line_ends(cls, content: str) -> str:
        """A file that a tool reads has other line ends where git checks it out on Windows."""
        return content.replace("\r\n", "\n")


class Reply(_Record):
    """What a model answered, and what that cost in US dollars, if it is known."""

    text: str = ""
    tool_calls: list[ToolUse] = []
    truncated: bool = False
    model: str | None = None
    cost: float | None = None


class Call(_Record):
    """One request and its reply.

    Attributes:
        step: The path of the step that made it.
        continues: In the file only: the index of an earlier call, whose prompt it shares and
            whose messages come before its own. So a file grows linearly with a conversation.
    """

    step: str
    continues: pydantic.NonNegativeInt | None = None
    prompt: Prompt | None = None
    messages: list[Message]
    reply: Reply


class RecordedRun(_Record):
    """The calls of one run and of its judges. It has `seconds` if the case limits them."""

    seconds: float | None = None
    calls: list[Call] = []


class _File(_Record):
    version: int
    case: str
    runs: list[RecordedRun] = pydantic.Field(min_length=1)


def write_recording(path: Path, case: str, runs: list[RecordedRun], limits: Limits) -> None:
    """Write a case's recording.

    Raises:
        LimitExceededError: It would be too large to read back.
    """
    compact = [run.model_copy(update={"calls": _compacted(run.calls)}) for run in runs]
    data = _File(version=VERSION, case=case, runs=compact).model_dump(exclude_defaults=True)
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    if len(content := (_HEADER + text).encode()) > limits.file_bytes:
        raise limits.exceeded("file_bytes", "The recording", str(path))
    write_atomically(path, content)


def read_recording(path: Path, limits: Limits) -> list[RecordedRun]:
    """Return the runs of a recording, or none if there is no such file.

    Raises:
        ValidationError: The file is damaged, or a newer Callboard wrote it.
    """
    if not path.exists():
        return []
    document, fix = read_data(path, limits), "Delete it, and run with --record again."
    version = document.data.get("version") if isinstance(document.data, dict) else None
    if isinstance(version, int) and version > VERSION:
        message = f"The recording has version {version}, and this Callboard reads up to {VERSION}."
        raise document.error(message, "Upgrade Callboard.", document.line(("version",)))
    try:
        runs = _File.model_validate(document.data).runs
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        message = f"The recording is damaged: {first['msg']}."
        raise document.error(message, fix, document.line(first["loc"])) from error
    for run in runs:
        for index, call in enumerate(run.calls):
            if call.continues is not None and call.continues < index:
                earlier = run.calls[call.continues]
                call.prompt, call.messages = earlier.prompt, earlier.messages + call.messages
                call.continues = None
            if call.prompt is None:
                raise document.error("The recording is damaged: a call has no prompt.", fix)
    return runs


def _compacted(calls: list[Call]) -> list[Call]:
    compact = []
    for index, call in enumerate(calls):
        changes = {}
        for at in reversed(range(index)):
            earlier, count = calls[at], len(calls[at].messages)
            if (earlier.prompt, earlier.messages) == (call.prompt, call.messages[:count]):
                changes = {"continues": at, "prompt": None, "messages": call.messages[count:]}
                break
        compact.append(call.model_copy(update=changes))
    return compact


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """Write lines as a block, and quote what a YAML 1.2 reader would take for something else."""
    style = "|" if "\n" in text else None
    if re.search(r"(?i)[\x85\u2028\u2029]|\A([-+.\d][-+.\de]*|null|true|false)\Z", text):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
