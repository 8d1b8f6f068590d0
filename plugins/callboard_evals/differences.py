"""Says how a request differs from the recorded one that is most like it."""

from __future__ import annotations

import difflib
import json
from collections.abc import Sequence

from callboard_evals.recordings import Call, Message, Prompt

_MAX_LINES = 12
_LINE_CHARS = 70
_LEAD_CHARS = 20
_PARTS = {
    "instructions": "instructions",
    "tools": "tools, which also depend on --allow",
    "output_schema": "output schema",
    "model": "model",
    "temperature": "temperature",
}
_ROLES = {"user": "task or input", "tool": "tool's result", "assistant": "earlier reply"}


def explain(prompt: Prompt, messages: Sequence[Message], unused: Sequence[Call]) -> str:
    """Describe what has changed, given the recorded calls that have not been replayed."""
    fix = "If that is intended, run with --record again."
    own = [(c.prompt, c.messages) for c in unused if c.prompt and c.prompt.agent == prompt.agent]
    if not own:
        return f"{prompt.agent} made a model call that is not in the recording. {fix}"

    def likeness(recorded: tuple[Prompt, list[Message]]) -> tuple[int, bool]:
        shared = sum(old == new for old, new in zip(recorded[1], messages, strict=False))
        return 2 * shared - len(recorded[1]), recorded[0] == prompt

    old_prompt, old_messages = max(own, key=likeness)
    changes = [
        (label, _as_text(getattr(old_prompt, key)), _as_text(getattr(prompt, key)))
        for key, label in _PARTS.items()
    ]
    changes += [
        (_ROLES.get(new.role, new.role), _message_text(old), _message_text(new))
        for old, new in zip(old_messages, messages, strict=False)
    ]
    changes.append(("number of messages", str(len(old_messages)), str(len(messages))))
    lines = [f"The prompt of {prompt.agent} has changed since it was recorded. {fix}"]
    for label, old, new in [each for each in changes if each[1] != each[2]][:3]:
        lines += [f"Changed {label}:", *_diff(old, new)]
    return "\n".join(lines)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(value)
    return (
        json.dumps(value, indent=1)
        if isinstance(value, dict)
        else f"{'' if value is None else value}"
    )


def _message_text(message: Message) -> str:
    return "\n".join([message.content, *(each.model_dump_json() for each in message.tool_calls)])


def _diff(old: str, new: str) -> list[str]:
    before, after, lines = old.split("\n"), new.split("\n"), list[str]()
    for kind, i1, i2, j1, j2 in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            removed, added = before[i1:i2][:_MAX_LINES], after[j1:j2][:_MAX_LINES]
            # Show a long line from just before the place where it starts to differ.
            shared = _shared_start(removed[0], added[0]) if removed and added else 0
            start = shared - _LEAD_CHARS if shared > _LINE_CHARS - _LEAD_CHARS else 0
            for sign, group in (("-", removed), ("+", added)):
                lines += [f"{sign} {_excerpt(t, 0 if n else start)}" for n, t in enumerate(group)]
    return lines[:_MAX_LINES] + ["..."] * (len(lines) > _MAX_LINES)


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def _excerpt(line: str, start: int) -> str:
    text = f"...{line[start:]}" if start else line
    return text if len(text) <= _LINE_CHARS else f"{text[: _LINE_CHARS - 3]}..."
