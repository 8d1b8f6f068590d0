"""Edits a Markdown agent that has YAML front matter, with the prompt below it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from callboard import Dialect
from callboard_server.editing.data_file import DataFile
from callboard_server.editing.fields import LABELS, Changes
from callboard_server.editing.splicing.syntax import Address, Name, Syntax, holds, value_at
from callboard_server.editing.splicing.yaml_syntax import Yaml
from callboard_server.editing.text import refilled
from callboard_server.errors import StateError

_PARTS = re.compile(
    r"((?:\s|<!--.*?-->)*+---[ \t]*\n)(.*?)(^(?:---|\.\.\.)[ \t]*$)(.*)", re.DOTALL | re.MULTILINE
)
_PLAIN_KEYS = {
    "description": ("description",),
    "tools": ("tools", "allowed-tools"),
    "model": ("model",),
    "skills": ("skills",),
    "mcp_servers": ("mcpServers",),
}


class FrontMatterFile(DataFile):
    """The header is spliced like a file of data. A file that has none gets one when it needs it."""

    _syntax: Syntax = Yaml()
    _entry: Address = ()
    _as_written = frozenset({"model", "tools"})

    @cached_property
    def _text(self) -> str:
        return super()._text if self._path.exists() else ""

    @cached_property
    def _data(self) -> Any:
        if not isinstance(data := self._syntax.read(self._parts(self._text)[1]), dict):
            raise StateError("Its header is not one mapping.", fix="Edit it by hand.")
        return data

    @property
    def _spellings(self) -> Mapping[str, Sequence[str]]:
        if self._agent.dialect and not Dialect.of(self._agent).layout:
            return {key: each for key, each in super()._spellings.items() if key != "system_prompt"}
        return _PLAIN_KEYS | {key: (key,) for key in LABELS if not self._is_foreign}

    @property
    def keys(self) -> frozenset[str]:
        """The header's fields, and the prompt."""
        return super().keys | {"system_prompt"}

    def edited(self, text: str, changes: Changes) -> str:
        """Splice the header, and replace the prompt within the blank lines around it."""
        opening, header, closing, body = self._parts(text)
        values = dict(changes)
        if "system_prompt" in values:
            prompt = values.pop("system_prompt")
            body = (
                (refilled(body, prompt) if body.strip() else f"\n\n{prompt}\n") if prompt else "\n"
            )
        if not text:
            header = self._syntax.write(header, ("name",), self._agent.name)
        if "mcp_servers" in values:
            header = self._with_servers(header, values.pop("mcp_servers") or {})
        header = super().edited(header, values)
        if header and not opening:
            opening, closing = "---\n", "---\n\n" if text else "---"
        return opening + header + closing + (body if text else body or "\n")

    def _spelled(self, key: str, value: Any, address: Address) -> Any:
        is_new = key == "tools" and value and not holds(self._data, address)
        if is_new and self._is_foreign and Dialect.of(self._agent).layout:
            return ", ".join(value)  # As Claude Code writes them.
        return super()._spelled(key, value, address)

    def _with_servers(self, header: str, names: Mapping[str, Any]) -> str:
        """Keep the servers of these names, each defined as it was, and add the others by name."""
        address = self._addresses["mcp_servers"]
        listed = value_at(self._data, address)
        if names and isinstance(listed, dict):
            for name in [*(n for n in names if n not in listed), *(listed.keys() - names.keys())]:
                value: Any = {} if name in names else None
                header = self._syntax.write(header, (*address, Name(name)), value)
            return header
        entries = listed if isinstance(listed, list) else []
        defined = {name: each for each in entries if isinstance(each, dict) for name in each}
        wanted = [defined.get(name, name) for name in names]
        return self._syntax.write(header, address, wanted or None)

    def _parts(self, text: str) -> Sequence[str]:
        """Return the opening line, the header, the closing line and the body."""
        if parts := _PARTS.match(text):
            return parts.groups()
        if text.strip() != (self._agent.instructions or "").strip():
            fix = "Put it between two lines of '---', at the top."
            raise StateError("Its header is not where a header belongs.", fix=fix)
        return "", "", "", text
