"""A public declaration in a language other than Python, and how to read its doc comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ast_grep_py import SgNode

from callboard_review.syntax import COMMENTS

_JAVADOC = re.compile(r"/\*\*[^*/]")
_SLASHES = re.compile(r"///(?!/)|/\*\*[^*/]|#\[(cfg_attr\(.*)?doc\s*=")
_DOC_COMMENT = {
    "csharp": _SLASHES,
    "go": re.compile(r"//(?![a-z]+:\w|nolint|export )|/\*"),  # Any comment but a directive.
    "java": re.compile(r"/\*\*[^*/]|///(?!/)"),
    "javascript": _JAVADOC,
    "rust": _SLASHES,
    "typescript": _JAVADOC,
}
_MARKERS = re.compile(r"^[ \t]*(/{2,3}|/\*+|\*(?!/)) ?|\*/$|</?summary>", re.MULTILINE)
_ANNOTATIONS = ("attribute_item", "decorator")


@dataclass(frozen=True)
class Declaration:
    """A public name. A member's `name` starts with its type's, as in `Client.send`."""

    file: str
    line: int
    language: str
    module: str
    name: str
    kind: str
    signature: str
    doc: str
    overrides: bool


class Item(NamedTuple):
    """A node, with what is written above it."""

    node: SgNode
    doc: str
    annotations: str


def items(parent: SgNode | None, language: str) -> Iterator[Item]:
    """Yield a node's children, each with its doc comment."""
    comments: list[str] = []
    annotations: list[str] = []
    previous_end = -2
    for node in parent.named_children() if parent else ():
        kind, span = node.kind(), node.range()
        if language == "go" and span.start.line > previous_end + 1:
            comments = []  # In Go, a blank line detaches a comment.
        if kind in COMMENTS or kind in _ANNOTATIONS:
            text = node.text().rstrip()
            is_trailing = language == "go" and span.start.line == previous_end
            if _DOC_COMMENT[language].match(text) and not is_trailing:
                if text.startswith("/*"):
                    comments = []  # Of several blocks, only the last is the doc comment.
                comments.append(text)
            elif kind in _ANNOTATIONS:
                annotations.append(text)
        else:
            doc = _MARKERS.sub("", "\n".join(comments)).strip()
            is_licence = re.search(r"@(license|file(overview)?|module)\b|^Copyright\b", doc)
            yield Item(node, "" if is_licence else doc, " ".join(annotations))
            comments, annotations = [], []
        previous_end = span.end.line


def merge(declarations: Iterable[Declaration]) -> list[Declaration]:
    """Count overloads, accessors and the parts of a partial class once."""
    merged: dict[tuple[str, str, str], Declaration] = {}
    for each in declarations:
        first = merged.setdefault(key := (each.language, each.module, each.name), each)
        if each.doc and not first.doc:
            merged[key] = replace(first, doc=each.doc)
    return list(merged.values())
