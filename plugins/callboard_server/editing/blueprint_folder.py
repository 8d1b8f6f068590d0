"""Edits a blueprint: an `agent.json`, and the files beside it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from callboard_server.editing.data_file import DataFile
from callboard_server.editing.fields import LABELS, Changes
from callboard_server.editing.splicing.json_syntax import Json
from callboard_server.editing.splicing.syntax import Name, value_at
from callboard_server.editing.text import encoded_like, refilled, text_of
from callboard_server.editing.transaction import Transaction
from callboard_server.editing.verification import refuse_new_references

_PROMPTS = ("agent.system-prompt.md", "agent.system.md")
_SERVERS, _DISABLED = "agent.mcp.json", ".disabled"
_BEFORE_CAPABILITY = "\n\n---\n\n"


class BlueprintFolder(DataFile):
    """Its capabilities add to its prompt and its MCP servers. Only its own part is edited."""

    _as_written = frozenset({"tools"})

    @property
    def _spellings(self) -> Mapping[str, Sequence[str]]:
        # A blueprint's `capabilities` name those shared parts, so ours go to the overlay.
        keys = LABELS - {"capabilities", "status"} | {"description", "skills", "tools"}
        return {key: (key,) for key in keys}

    @property
    def keys(self) -> frozenset[str]:
        """The keys of `agent.json`, and the fields that have a file of their own."""
        return super().keys | {"status", "system_prompt", "mcp_servers"}

    def written(self) -> dict[str, Any]:
        """Return its own prompt, without the text of its capabilities."""
        path = self._beside(*_PROMPTS)
        prompt = text_of(path.read_bytes()).strip() if path.is_file() else ""
        return super().written() | {"system_prompt": prompt or None}

    def respelled(self, changes: Changes) -> dict[str, Any]:
        """Take the capabilities' text out of a prompt, for a client may have sent it back."""
        if not (prompt := changes.get("system_prompt")):
            return dict(changes)
        own = self.written()["system_prompt"] or ""
        shared = (self._agent.instructions or "").removeprefix(own)
        shared = shared if own or not shared else _BEFORE_CAPABILITY + shared
        return {**changes, "system_prompt": prompt.removesuffix(shared).strip() or None}

    def paths(self) -> list[Path]:
        """Return the blueprint's own files."""
        beside = map(self._beside, (*_PROMPTS, _SERVERS, _DISABLED))
        return [self._path, *filter(os.path.lexists, beside)]

    def write(self, files: Transaction, changes: Changes) -> None:
        """Change the files."""
        values = dict(changes)
        if "status" in values:
            is_off = values["status"] == "inactive"
            files.write(self._beside(_DISABLED), b"" if is_off else None)
            if is_off:
                del values["status"]
        if "system_prompt" in values:
            self._write_prompt(files, values.pop("system_prompt"))
        if "mcp_servers" in values:
            self._write_servers(files, values.pop("mcp_servers") or {})
        super().write(files, values)

    def delete(self, files: Transaction) -> None:
        """Delete the blueprint's own files, and its folder if nothing else is in it."""
        super().delete(files)
        with suppress(OSError):
            self._path.parent.rmdir()

    def _beside(self, *names: str) -> Path:
        """Return the first of these files that exists, in any letter case, or else the first."""
        found = {each.name.lower(): each for each in self._path.parent.iterdir()}
        return next((found[n] for n in names if n in found), self._path.with_name(names[0]))

    def _write_prompt(self, files: Transaction, prompt: str | None) -> None:
        before = files.read(path := self._beside(*_PROMPTS)) or b""
        refuse_new_references(old := text_of(before), prompt)
        text = refilled(old, prompt or "") if old.strip() else f"{prompt}\n"
        files.write(path, encoded_like(before, text) if prompt else None)

    def _write_servers(self, files: Transaction, names: Mapping[str, Any]) -> None:
        """Keep the servers of these names. A new one refers to the shared server of that name."""
        before, syntax = files.read(path := self._beside(_SERVERS)) or b"{}\n", Json()
        listed = value_at(syntax.read(text := text_of(before)), ("mcpServers",)) or {}
        for name in sorted(names.keys() - self._agent.mcp_servers.keys()):
            text = syntax.write(text, ("mcpServers", Name(name)), {"ref": name})
        for name in listed.keys() - names.keys():
            text = syntax.write(text, ("mcpServers", Name(name)), None)
        files.write(path, encoded_like(before, text))
