"""Parses Markdown into a tree that a client can draw without reading any text as HTML."""

from __future__ import annotations

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_CHARACTERS = 2_000_000
_MAX_DEPTH = 40
# What is switched off stays as it was typed, so that a text can neither run nor fetch anything.
_PARSER = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def parse(text: str) -> list[Any]:
    """Return the nodes of a text. One that is too long or too deep is a single block of code."""
    as_typed = [{"tag": "pre", "children": [text]}]
    if len(text) > MAX_CHARACTERS:
        return as_typed
    open_: list[list[Any]] = [[]]
    for block in _PARSER.parse(text):
        for token in (block.children or ()) if block.type == "inline" else [block]:
            if token.hidden:  # The paragraph round an item of a tight list.
                continue
            if token.nesting < 0:
                open_.pop()
                continue
            open_[-1].append(node := _node(token))
            if token.nesting > 0:
                open_.append(node["children"])
            if len(open_) > _MAX_DEPTH:  # The parser drops what is nested too deeply.
                return as_typed
    return open_[0]


def _node(token: Token) -> Any:
    match token.type:
        case "text":
            return token.content
        case "softbreak" | "hardbreak":
            return "\n"
        case "fence" | "code_block":
            code = token.content.removesuffix("\n")
            return {"tag": "pre", "language": token.info.strip(), "children": [code]}
    node: dict[str, Any] = {"tag": token.tag, "children": [token.content] if token.content else []}
    if "start" in token.attrs:
        node["start"] = token.attrs["start"]
    if "style" in token.attrs:
        node["align"] = str(token.attrs["style"]).removeprefix("text-align:")
    return node
