"""JSON, with the comments and trailing commas that many tools allow."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from callboard_server.editing.splicing.tree import Node, TreeSyntax, quoted

_GAP = re.compile(r"(?:[\s,:]|//.*|/\*(?s:.*?)\*/)*+")
_CLOSERS = {"{": "}", "[": "]"}
_DECODER = json.JSONDecoder(strict=False)


class Json(TreeSyntax):
    """Finds the brackets, and leaves the scalars to the standard library."""

    name = "JSON"

    def _tree(self, text: str) -> Node:
        return _node(text, _skip(text, 0))

    def _spellings(self, value: Any, like: Node | None, text: str) -> Iterator[str]:
        escapes = like and text[like.start : like.end].isascii() and not str(like.value).isascii()
        yield json.dumps(value) if escapes else quoted(value)

    def _inline(self, value: Any, like: Node | None = None) -> str:
        return quoted(value)


def _node(text: str, start: int) -> Node:
    if not (closer := _CLOSERS.get(text[start : start + 1])):
        value, end = _DECODER.raw_decode(text, start)
        return Node(start, end, value, "")
    children: dict[str | int, Node] = {}
    position = start + 1
    while not text.startswith(closer, lead := _skip(text, position)):
        key: str | int = len(children)
        child = _node(text, lead)
        if closer == "}":
            key, child = str(child.value), _node(text, _skip(text, child.end))
        children[key], child.lead, position = child, lead, child.end
    values = {key: child.value for key, child in children.items()}
    data = values if closer == "}" else [*values.values()]
    return Node(start, lead + 1, data, "flow", children=children)


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
