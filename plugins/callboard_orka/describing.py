"""Describes a node as a local agent, with the labels that a scout goes by."""

from __future__ import annotations

import re
from typing import Any

from callboard.names import slug
from callboard_orka.nodes import WORKERS, Answerer, Asker, Memory, Node, Search

RECALLS, GATHERS, REASONS = "memory-read", "data-retrieval", "reasoning"
REMEMBERS, ANSWERS = "memory-write", "answer-emit"

_TEMPLATE_CODE = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)", re.DOTALL)
_ANSWERING_ID = re.compile(r"(response|answer)-builder|final-(answer|response)")
_DESCRIPTION_CHARACTERS = 300


def local_agent(node: Node, id: str | None = None) -> dict[str, Any]:
    """Return the agent of a workflow file that runs a node."""
    extra: dict[str, Any] = {"orka": node.model_dump(mode="json", exclude_defaults=True)}
    agent: dict[str, Any] = {"id": id or node.id, "uses": "orka:node", "extra": extra}
    if isinstance(node, WORKERS):
        agent |= {"description": _description(node), "capabilities": _capabilities(node)}
    if isinstance(node, Asker):
        agent |= {"model": node.model_name, "temperature": node.temperature}
        extra |= {"base_url": node.base_url} if node.base_url else {}
    return agent


def _description(node: Node) -> str:
    about = "Search the web." if isinstance(node, Search) else ""
    prose = node.description or f"{about} {_TEMPLATE_CODE.sub(' ', node.prompt or '')}"
    return " ".join(f"{node.id}: {prose}".split())[:_DESCRIPTION_CHARACTERS]


def _capabilities(node: Node) -> list[str]:
    own = [slug(name) for name in node.capabilities]
    if isinstance(node, Memory):
        return [RECALLS if node.operation == "read" else REMEMBERS]
    if isinstance(node, Search):
        own.append(GATHERS)
    if isinstance(node, Answerer):
        if node.is_terminal or "response-generation" in own or _ANSWERING_ID.search(slug(node.id)):
            own.append(ANSWERS)
        elif "analysis" in own:
            own.append(REASONS)
    return own
