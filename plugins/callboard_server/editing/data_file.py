"""Edits an agent that is a mapping in YAML, JSON or TOML, under the keys of its dialect."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from callboard import Dialect
from callboard.names import slug
from callboard.reading import Document, Fields
from callboard_server.editing.agent_file import AgentFile
from callboard_server.editing.fields import (
    LABELS,
    TEXTS,
    Changes,
    fields_of,
    topics,
    visibility_of,
)
from callboard_server.editing.splicing.json_syntax import Json
from callboard_server.editing.splicing.syntax import Address, Syntax, holds, value_at
from callboard_server.editing.splicing.toml_syntax import Toml
from callboard_server.editing.splicing.yaml_syntax import Yaml
from callboard_server.editing.text import encoded_like, text_of
from callboard_server.editing.transaction import Transaction
from callboard_server.editing.verification import refuse_new_references
from callboard_server.errors import StateError

_OFF_SWITCHES = ("status", "disable", "disabled")
_NAME_LISTS = ("tools", "skills", "mcp_servers", "tags", "capabilities", "languages")


class DataFile(AgentFile):
    """A file of data, which may hold other agents and settings too."""

    _as_written = frozenset({*TEXTS, "model", "tools"})
    """The fields that the catalog may translate, or put together from several places."""

    @cached_property
    def _syntax(self) -> Syntax:
        if self._path.suffix.lower() == ".toml":
            return Toml()
        is_json = "json" in self._path.suffix.lower() or re.match(r'\s*\{\s*"', self._text)
        return Json() if is_json else Yaml()

    @cached_property
    def _data(self) -> Any:
        return self._syntax.read(self._text)

    @cached_property
    def _entry(self) -> Address:
        """The address of the agent's own mapping."""
        for pattern in Dialect.of(self._agent).entries:
            address: Address = tuple(filter(None, pattern.split(".")))
            if address[-1:] == ("*",):
                key = _key_of(self._agent.slug, value_at(self._data, address[:-1]))
                address = (*address[:-1], "*" if key is None else key)
            if isinstance(value_at(self._data, address), dict):
                return address
        raise StateError("Its keys cannot be found in its file.", fix="Edit it by hand.")

    @property
    def _spellings(self) -> Mapping[str, Sequence[str]]:
        keys = Dialect.of(self._agent).keys
        return {"system_prompt" if key == "instructions" else key: keys[key] for key in keys}

    @cached_property
    def _addresses(self) -> dict[str, Address]:
        """Each field's key: the first spelling that the file uses, or else the first."""
        addresses = {}
        for name, spellings in self._spellings.items():
            options = [(*self._entry, *each.split(".")) for each in spellings]
            addresses[name] = next((o for o in options if holds(self._data, o)), options[0])
        return addresses

    @property
    def keys(self) -> frozenset[str]:
        """The fields that its dialect names."""
        return frozenset(self._addresses)

    def written(self) -> dict[str, Any]:
        """Return the texts, the model and the tools in the tool's own spelling."""
        values = {k: self._value(k) for k in (self.keys & self._as_written) - {*self.locked()}}
        return {
            key: _names(value) if key == "tools" else str(value or "").strip() or None
            for key, value in values.items()
        }

    def locked(self) -> dict[str, str]:
        """Return the fields that the file has in a shape that a form cannot show."""
        locked, actual = {}, fields_of(self._agent)
        for key in self.keys & self._as_written:
            value, name = self._value(key), self._addresses[key][-1]
            parts = value if key == "tools" and isinstance(value, list) else [value]
            if any(isinstance(part, dict | list) for part in parts):
                locked[key] = f"Its file gives '{name}' more structure than this field can hold."
            elif key in TEXTS and not _is_part(value, actual[key]):
                locked[key] = "It comes from another file, or from other keys."
        return locked

    def paths(self) -> list[Path]:
        """Return the file, unless the agent is one entry of it."""
        shared = any(each.endswith("*") for each in Dialect.of(self._agent).entries)
        return [] if shared and self._entry else [self._path]

    def delete(self, files: Transaction) -> None:
        """Delete the file, or the agent's entry in it."""
        if self.paths():
            return super().delete(files)
        before = files.read(self._path) or b""
        text = self._syntax.write(text_of(before), self._entry, None)
        return files.write(self._path, encoded_like(before, text))

    def edited(self, text: str, changes: Changes) -> str:
        """Splice each change into the text."""
        values = {key: value for key, value in changes.items() if key in self.keys}
        own_tags = self._names_at((*self._entry, "tags"))
        if "tags" in values and holds(self._data, (*self._entry, "visibility")):
            values |= {"tags": topics(values["tags"]), "visibility": visibility_of(values["tags"])}
        elif "tags" in changes and "tags" not in values:  # An overlay can only add tags.
            kept = [tag for tag in own_tags if tag in changes["tags"] or not topics([tag])]
            values |= {"tags": kept} if kept != own_tags else {}
        if changes.get("status") == "active":  # To write that would override a later denial.
            values.pop("status", None)
            values |= dict.fromkeys(filter(self._is_switched_off, _OFF_SWITCHES))
        if "system_prompt" in values:
            refuse_new_references(self._value("system_prompt"), values["system_prompt"])
        for key, value in values.items():
            address = self._addresses.get(key, (*self._entry, key))
            text = self._syntax.write(text, address, self._spelled(key, value, address))
        return text

    def _value(self, key: str) -> Any:
        return value_at(self._data, self._addresses[key])

    def _names_at(self, address: Address) -> list[str]:
        value = value_at(self._data, address)
        is_names = isinstance(value, str | list) and all(isinstance(each, str) for each in value)
        return _names(value, spaces=False) or [] if is_names else []

    def _is_switched_off(self, key: str) -> bool:
        word = str(value_at(self._data, (*self._entry, key))).lower()
        off = ("inactive", "disabled", "off", "false") if key == "status" else ("true", "yes", "on")
        return word in off

    def _spelled(self, key: str, value: Any, address: Address) -> Any:
        """Return a value in the shape that the file gives that key."""
        old = value_at(self._data, address)
        if value == [] and key in LABELS and not holds(self._data, address):
            return None
        if value and key in _NAME_LISTS and isinstance(old, str) and isinstance(value, list):
            spaced = key == "tools" and "," not in old and len(_names(old) or ()) > 1
            return (" " if spaced else "," if re.search(r",\S", old) else ", ").join(value)
        return value


def _is_part(value: Any, actual: str | None) -> bool:
    """Say whether a value in the file is at least a part of the text that the agent has."""
    return not actual or (bool(value) and str(value).strip() in actual)


def _key_of(name: str, members: Any) -> str | int | None:
    """Return the key of an agent's entry, or in a list the index of the one with its slug."""
    if isinstance(members, list):
        slugs = (slug(str(value_at(each, ("slug",)))) for each in members)
        return next((index for index, each in enumerate(slugs) if each == name), None)
    keys = members if isinstance(members, dict) else ()
    return next((key for key in keys if slug(key) == name), None)


def _names(value: Any, *, spaces: bool = True) -> list[str] | None:
    """Return a list's names as the readers cut them. Without commas, spaces separate them."""
    if isinstance(value, list):
        return [str(each) for each in value if each is not None]
    if not isinstance(value, str):
        return None
    fields = Fields(Document("", ""), {"names": value})
    return [*(fields.names("names", spaces=spaces and "," not in value) or ())]
