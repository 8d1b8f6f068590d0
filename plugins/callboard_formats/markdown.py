"""The one reader of a header and a prompt. Dialects mix within a file, so it knows all keys."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from callboard import Agent, SourceFile
from callboard.reading import Fields
from callboard_formats import rights
from callboard_formats.dialects import DIALECTS
from callboard_formats.entries import leave_out
from callboard_formats.pages import AGENT_KEYS, NAMING_KEYS, kind_of_document
from callboard_formats.servers import read_servers

_EXAMPLE = re.compile(r"<example>(.*?)(?=</example>|<example>|\Z)", re.DOTALL | re.IGNORECASE)
_REQUEST = re.compile(
    r"\buser:\s*+(.+?)(?=\b(?:assistant|user):|<commentary>|\n[^\S\n]*+\n|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_EDITOR_MODES = ("agent", "ask", "edit", "plan")
"""VS Code's own agents, which a handoff may name although no file defines them."""


def read(file: SourceFile) -> Iterator[Agent]:
    """Yield the agent of a Markdown file."""
    if is_agent(file):
        yield describe(file, file.fields, instructions=file.body or None)


def is_agent(file: SourceFile) -> bool:
    """Say whether a claimed file is an agent, and say why where it is not."""
    dialect, keys = DIALECTS[file.format], file.header_keys or frozenset()
    fix = "If it should be one, give it a header with a name and a description."
    if not file.text.strip():
        why = "is empty"
    elif kind := kind_of_document(file):
        why, fix = f"looks like {kind}", "If it should be one, end its name in '.agent.md'."
    elif dialect.required and file.header_keys is None and not dialect.has_ending(file):
        why = "has no header"
    elif not dialect.owns(file) and not keys & NAMING_KEYS:
        why = "has neither a name nor a description"
    else:
        return True
    leave_out(file, why, fix, was_meant=bool(keys & AGENT_KEYS) and not kind_of_document(file))
    return False


def describe(file: SourceFile, fields: Fields, /, name: str | None = None, **values: Any) -> Agent:
    """Describe the agent of a header. `name` is its default name; `values` override it."""
    dialect = DIALECTS[file.format]
    fields.respell("name", "description", *rights.KEYS)
    is_remote = "runner" in values  # Its card may say the rest.
    if not is_remote and (file.tool == dialect.name or dialect.has_ending(file)):
        for key in dialect.required:
            if not fields.text(key):
                message = f"There is no {key}, so {dialect.name} itself may skip this file."
                fields.warn(None, "missing-key", message, f"Add '{key}' to the header.")
    name = fields.text("name") or name or stem(file)
    description = fields.text("description")
    limits = rights.read_limits(fields)
    handoffs = _handoffs(fields)
    described = {
        "name": fields.text("display_name") or name,
        "slug": name if dialect.slug_from == "name" else stem(file),
        "description": description,
        "examples": _examples(f"{description or ''}\n{values.get('instructions') or ''}"),
        "provider": fields.text("provider"),
        "model": _model(fields),
        "temperature": fields.number("temperature"),
        "mcp_servers": read_servers(fields),
        "input_schema": dict(fields.table("input_schema").data) or None,
        "output_schema": dict(fields.table("output_schema").data) or None,
        "handoffs": [*handoffs, *(n for n in limits["delegates"] or () if "*" not in n)],
        **limits,
        **rights.read_audience(fields),
        **values,
    }
    # These say more than the fields that were drawn from them.
    kept = {key: fields.get(key) for key in ("handoffs", "permission", "permissions")}
    described["extra"] = {k: v for k, v in kept.items() if v} | values.get("extra", {})
    if fields.flag("disable") or fields.flag("disabled") or dialect.is_off(file, name):
        described["status"] = "inactive"
    return file.agent(fields, **described)


def stem(file: SourceFile) -> str:
    """Return the file's name less its endings, or for a skill its folder's name."""
    if file.name == "skill.md":
        return file.path.parent.name
    return re.sub(r"(?i)\.(agent|chatmode)$", "", file.path.stem)


def _model(fields: Fields) -> str | None:
    """Return the first model of a list, which is in order of preference."""
    model = next(iter(fields.texts("model") or ()), "")
    return model if model.lower() not in ("", "inherit") else None


def _handoffs(fields: Fields) -> list[str]:
    listed = fields.get("handoffs")
    if isinstance(listed, str):
        return list(fields.names("handoffs") or ())
    entries = listed if isinstance(listed, list) else [listed]
    names = (
        Fields(fields.document, each).text("agent") if isinstance(each, dict) else each
        for each in entries
    )
    return [name for name in names if isinstance(name, str) and name not in _EDITOR_MODES]


def _examples(text: str) -> list[str]:
    """Return what the user says in each `<example>` block."""
    # Claude Code's own generator writes a line end as a backslash and an n.
    blocks = (block.replace("\\n", "\n") for block in _EXAMPLE.findall(text))
    requests = (" ".join(said.split()) for block in blocks for said in _REQUEST.findall(block))
    return [re.sub(r"""^["'\u201c](.*)["'\u201d]$""", r"\1", request) for request in requests]
