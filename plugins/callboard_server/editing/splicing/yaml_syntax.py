"""YAML, even where a value is one that only the lenient readers accept."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from typing import Any

import yaml

from callboard_server.editing.splicing.tree import Node, TreeSyntax, line_start, quoted

_NULLS = ("", "~", "null", "Null", "NULL")
_OTHER_TYPES = r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)"
_PLAIN = re.compile(rf"{_OTHER_TYPES}[^\W\d](?:(?!: |:\Z| #)[^\0-\x1f])*")
_PLAIN_ANYWHERE = re.compile(rf"{_OTHER_TYPES}[^\W\d](?:[\w ./*()'-]*[\w.*)])?")
_ENTRY = re.compile(r"(?m)^([\w-]+: +)(\S.*(?:\n(?![\w-]+:\s|#).*)*)")
_FOLDED_WIDTH = 72


class Yaml(TreeSyntax):
    """Every scalar but null is read as the text that was typed."""

    name = "YAML"

    def _tree(self, text: str) -> Node:
        try:
            return _root(text, text)
        except ValueError:
            return _root(text, _ENTRY.sub(_masked_if_broken, text))

    def _spellings(self, value: Any, like: Node | None, text: str) -> Iterator[str]:
        if like and like.start < like.end and text[like.start] == "&":
            return  # Other values may refer to its anchor.
        if isinstance(value, str):
            if like and like.style in ("|", ">"):
                yield _block_scalar(value, like, text)
            elif not (like and like.style) and _PLAIN.fullmatch(value):
                yield value
        yield self._inline(value, like)
        yield quoted(value)

    def _inline(self, value: Any, like: Node | None = None) -> str:
        style = like.style if like else ""
        if isinstance(value, list):
            return f"[{', '.join(map(self._inline, value))}]"
        if not isinstance(value, str) or not value.isprintable() or style == '"':
            return quoted(value)
        if style == "'":
            return "'{}'".format(value.replace("'", "''"))
        return value if _PLAIN_ANYWHERE.fullmatch(value) else quoted(value)


def _masked_if_broken(entry: re.Match[str]) -> str:
    """Stand a word of the same length in for a value such as `Use when: always`."""
    try:
        _root(entry[0], entry[0])
    except ValueError:
        value = entry[2].rstrip()
        return entry[1] + "x" * len(value) + entry[2][len(value) :]
    return entry[0]


def _root(text: str, masked: str) -> Node:
    try:
        # The loader in C counts positions differently.
        events = iter([*yaml.parse(masked, yaml.SafeLoader)][2:-2])
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error
    if (first := next(events, None)) is None:
        return Node(len(text), len(text), {}, "block")
    return _node(text, masked, first, events)


def _node(text: str, masked: str, event: Any, events: Iterator[Any]) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if not isinstance(event, yaml.CollectionStartEvent):
        source, style = text[start:end], getattr(event, "style", None) or ""
        is_parsed = isinstance(event, yaml.ScalarEvent) and source == masked[start:end]
        value = event.value if is_parsed else source
        is_null = not style and value in _NULLS
        return Node(start, start + len(source.rstrip()), None if is_null else value, style)
    is_mapping = isinstance(event, yaml.MappingStartEvent)
    children: dict[str | int, Node] = {}
    for inner in events:
        if type(inner) in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            end = inner.end_mark.index if event.flow_style else end
            break
        key: str | int = len(children)
        child = _node(text, masked, inner, events)
        lead = child.start if is_mapping or event.flow_style else text.rfind("-", 0, child.start)
        if is_mapping:
            key, child = str(child.value), _node(text, masked, next(events), events)
        children[key], child.lead, end = child, lead, child.end
    values = {key: child.value for key, child in children.items()}
    data = values if is_mapping else [*values.values()]
    return Node(start, end, data, "flow" if event.flow_style else "block", children=children)


def _block_scalar(value: str, like: Node, text: str) -> str:
    """Write a text below the same `|` or `>`, with the same indentation."""
    indicator, *old = text[like.start : like.end].split("\n")
    indented = re.search(r"(?m)^ +(?=\S)", "\n".join(old))
    margin = indented[0] if indented else " " * (like.lead - line_start(text, like.lead) + 2)
    lines = value.split("\n")
    if like.style == ">":
        width = max([_FOLDED_WIDTH, *(len(line.strip()) for line in old)])
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [part for line in lines for part in (*wrapper.wrap(line), "")][:-1]
    # An empty line may have been indented or not.
    blank = next((line for line in old if not line.strip() and len(line) <= len(margin)), "")
    return "\n".join([indicator, *(margin + line if line else blank for line in lines)])
