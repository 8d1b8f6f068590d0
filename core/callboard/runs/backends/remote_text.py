"""What a step's record says of its streamed text, from which a follower gets the last pieces.

That text is mostly the step's output, so the record has only the output's place in it, and the
rest. Engines store this JSON, so its keys never change.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

_MAX_CHARS = 65_536
"""The most text that a record has besides its output."""


def pack_text(key: str, output: object, pieces: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Return `streamed` for a step's record, given the pieces that each of its handoffs wrote."""
    texts = {writer: "".join(each) for writer, each in dict(pieces).items()}
    streamed: dict[str, Any] = {}
    if isinstance(output, str) and output and output in texts.get(key, ""):
        before, _, after = texts[key].rpartition(output)
        texts[key], streamed["output_at"] = before + after, len(before)
    rest = {writer: text for writer, text in texts.items() if text}
    if 0 < sum(map(len, rest.values())) <= _MAX_CHARS:
        streamed["text"] = rest
    return streamed


def unpack_text(key: str, record: Mapping[str, Any], known: Mapping[str, str]) -> dict[str, str]:
    """Return all that each of a step's handoffs wrote. `known` stands in for what was too long."""
    streamed = {} if record.get("reused") else record.get("streamed", {})
    texts = dict(streamed.get("text", {}))
    if (at := streamed.get("output_at")) is not None:
        rest = texts.pop(key, known.get(key, "")[:at])
        texts[key] = rest[:at] + record["output"] + rest[at:]
    return texts
