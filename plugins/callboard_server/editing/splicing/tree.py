"""Splices YAML and JSON, given a tree that knows where each value stands."""

from __future__ import annotations

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from callboard_server.editing.splicing.syntax import Address, Syntax

_MAX_SPLICED_ITEMS = 100
"""The text is parsed again for each item that changes, so a longer list is written anew."""
_COMMA = re.compile(r"(?:\s|#.*|//.*|/\*(?s:.*?)\*/)*+,")
_REST_OF_LINE = re.compile(r"[ \t]*,?[ \t]*(?:#.*|//.*|/\*.*\*/[ \t]*)?(?:\n|\Z)")
_NOT_A_COMMENT = re.compile(r"(?m)^(?![ \t]*#).*\n?")


@dataclass
class Node:
    """A value, and its place in the text."""

    start: int
    end: int
    value: Any
    style: str
    """`block` or `flow` for a collection. For a scalar, its quote or indicator, if it has one."""
    lead: int = 0
    """Where its key or its dash starts."""
    children: dict[str | int, Node] = field(default_factory=dict)


class TreeSyntax(Syntax):
    """Adds, replaces and removes the members of mappings and lists."""

    @abstractmethod
    def _tree(self, text: str) -> Node:
        """Return the root, or raise a `ValueError`."""

    @abstractmethod
    def _spellings(self, value: Any, like: Node | None, text: str) -> Iterator[str]:
        """Yield ways to write a value, starting with the style of the node `like`."""

    @abstractmethod
    def _inline(self, value: Any, like: Node | None = None) -> str:
        """Write a key or a value on one line, in a way that is valid anywhere."""

    def _parse(self, text: str) -> Any:
        return self._tree(text).value

    def _candidates(self, text: str, address: Address, value: Any) -> Iterator[str]:
        parent, key = self._node(text, address[:-1]), address[-1]
        if parent is None or not isinstance(parent.value, dict | list):
            if address[1:]:
                yield from self._candidates(text, address[:-1], {key: value})
        elif (old := parent.children.get(key)) is None:
            for spelling in self._spellings(value, None, text):
                yield _inserted(text, parent, len(parent.value), f"{self._inline(key)}: {spelling}")
        elif value is None:
            yield _removed(text, parent, old)
        else:
            is_list = isinstance(value, list) and isinstance(old.value, list)
            if is_list and value and len(value) + len(old.value) <= _MAX_SPLICED_ITEMS:
                yield self._with_items(text, address, old.value, value)
            for spelling in self._spellings(value, old, text):
                yield _replaced(text, old, spelling)

    def _node(self, text: str, address: Address) -> Node | None:
        node: Node | None = self._tree(text)
        for key in address:
            node = node and node.children.get(key)
        return node

    def _with_items(self, text: str, address: Address, old: list[Any], new: list[Any]) -> str:
        """Change a list item by item, so that the others keep their lines and comments."""

        def items() -> Node:
            if (node := self._node(text, address)) is None:
                raise ValueError("The list is gone.")
            return node

        matcher = SequenceMatcher(None, [*map(repr, old)], [*map(repr, new)], autojunk=False)
        for kind, start, end, first, last in reversed(matcher.get_opcodes()):
            if kind == "equal":
                continue
            for item in reversed(new[first:last]):
                node = items()
                text = _inserted(text, node, end, self._inline(item, node.children.get(0)))
            for index in reversed(range(start, end)):
                node = items()
                text = _removed(text, node, node.children[index])
        return text


def quoted(value: Any) -> str:
    """Write a value as JSON, which is YAML too. Characters that YAML bars or folds are escaped."""
    return re.sub(
        "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]",
        lambda found: f"\\u{ord(found[0]):04x}",
        json.dumps(value, ensure_ascii=False),
    )


def line_start(text: str, position: int) -> int:
    """Return where the line of a position starts."""
    return text.rfind("\n", 0, position) + 1


def _line_end(text: str, position: int) -> int:
    return f"{text}\n".index("\n", position)


def _starts_line(text: str, position: int) -> bool:
    return not text[line_start(text, position) : position].strip()


def _replaced(text: str, old: Node, spelling: str) -> str:
    if old.style == "block":  # The new value goes beside the key, and the comments stay below.
        colon = text.index(":", old.lead) + 1
        start, end = line_start(text, old.start), _line_end(text, old.end) + 1
        comments = _NOT_A_COMMENT.sub("", text[start:end])
        return f"{text[:colon]} {spelling}{text[colon:start]}{comments}{text[end:]}"
    return text[: old.start] + " " * (old.start == old.end) + spelling + text[old.end :]


def _inserted(text: str, parent: Node, index: int, member: str) -> str:
    members = [*parent.children.values()]
    if not members:
        at = parent.end if parent.style == "block" else parent.start + 1
        return text[:at] + member + "\n" * (parent.style == "block") + text[at:]
    neighbour = members[max(index - 1, 0)]
    margin = re.sub(r"[^\t]", " ", text[line_start(text, neighbour.lead) : neighbour.lead])
    if parent.style == "block":
        line = margin + "- " * isinstance(parent.value, list) + member
        at = _line_end(text, neighbour.end) if index else line_start(text, neighbour.lead) - 1
        return f"{text[:at]}\n{line}{text[at:]}"
    has_own_line = _starts_line(text, neighbour.lead)
    is_tight = members[1:] and text[members[0].end : members[1].lead] == ","
    gap = f"\n{margin}" if has_own_line else "" if is_tight else " "
    if not index:
        return f"{text[: neighbour.lead]}{member},{gap}{text[neighbour.lead :]}"
    end = at = neighbour.end
    if has_own_line and _REST_OF_LINE.match(text, end):
        at = _line_end(text, end)  # Its comment stays on its line.
        if _COMMA.match(text, end):
            return f"{text[:at]}{gap}{member},{text[at:]}"
    return f"{text[:end]},{text[end:at]}{gap}{member}{text[at:]}"


def _removed(text: str, parent: Node, old: Node) -> str:
    members = [*parent.children.values()]
    index = members.index(old)
    comma = _COMMA.match(text, old.end) if parent.style == "flow" else None
    if _starts_line(text, old.lead) and (rest := _REST_OF_LINE.match(text, old.end)):
        start, end = line_start(text, old.lead), rest.end()
        is_list = old.style == "block" and isinstance(old.value, list)
        text = text[:start] + _NOT_A_COMMENT.sub("", text[start:end]) * is_list + text[end:]
    elif members[index + 1 :]:
        return text[: old.lead] + text[members[index + 1].lead :]
    else:
        text = text[: old.lead].rstrip(" ") + text[comma.end() if comma else old.end :]
    if index and not comma and (last := _COMMA.match(text, members[index - 1].end)):
        return text[: last.end() - 1] + text[last.end() :]
    return text
