"""TOML. tomlkit keeps the layout of a table but reorders tables, so it is given only one."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, String

from callboard_server.editing.splicing.syntax import Address, Syntax, holds, value_at
from callboard_server.editing.text import refilled

_HEADER = re.compile(r"(?m)^(?=[ \t]*\[)")
_TRAILING_COMMENTS = re.compile(r"(?m)(?:^[ \t]*(?:#.*)?\n)*(?:^[ \t]*#.*)?\Z")


class Toml(Syntax):
    """Edits the one section of the text that holds the address."""

    name = "TOML"

    def _parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def _candidates(self, text: str, address: Address, value: Any) -> Iterator[str]:
        sections = [*_sections(text)]
        for index, section in enumerate(sections):
            data = tomllib.loads(section)
            if holds(data, address) or (value is not None and _has_table(data, address[:-1])):
                before, after = "".join(sections[:index]), "".join(sections[index + 1 :])
                for edited in _edits(section, address, value):
                    is_last = not (edited + after).strip()
                    yield re.sub(r"\n\n\Z", "\n", before) if is_last else before + edited + after
        if value is not None:
            header = ".".join(tomlkit.key(str(key)).as_string() for key in address[:-1])
            gap = "\n" * (2 - text[-2:].count("\n")) if text else ""
            yield f"{text}{gap}[{header}]\n{tomlkit.dumps({str(address[-1]): value})}"


def _sections(text: str) -> Iterator[str]:
    """Cut the text before each table's header. A bracket within a value starts no section."""
    section = ""
    for part in _HEADER.split(text):
        section += part
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(section)
            yield section
            section = ""


def _has_table(data: Any, address: Address) -> bool:
    return isinstance(value_at(data, address), dict)


def _edits(section: str, address: Address, value: Any) -> Iterator[str]:
    # The comments at the end are about what follows, so a new key goes above them.
    tail = _TRAILING_COMMENTS.search(section)
    cut = tail.start() if tail else len(section)
    for keep_style in (True, False):
        with suppress(TOMLKitError):
            document = tomlkit.parse(section[:cut])
            table, key = value_at(document, address[:-1]), address[-1]
            if value is None:
                del table[key]
            elif keep_style and isinstance(table.get(key), Array) and isinstance(value, list):
                _update(table[key], value)
            else:
                table[key] = _styled(value, table.get(key)) if keep_style else value
            edited = tomlkit.dumps(document)
            if re.fullmatch(r"\s*(\[.*\]\s*)?", edited):  # The table is gone, or empty.
                yield section[cut:].lstrip("\n")
            yield edited + section[cut:]


def _styled(value: Any, old: Any) -> Any:
    """Return a string in the quotes of the one that it replaces."""
    if not isinstance(value, str):
        return value
    source = old.as_string() if isinstance(old, String) else '"'
    is_literal, is_multiline = source[0] == "'", source[:3] in ('"""', "'''")
    if not is_multiline:
        return tomlkit.string(value, literal=is_literal, multiline="\n" in value)
    quotes, inner = source[:3], source[3:-3]
    # A line that stays keeps its escapes.
    spelt = dict(zip(old.strip().split("\n"), inner.strip().split("\n"), strict=False))
    lines = (
        line if is_literal else spelt.get(line, line.replace("\\", "\\\\"))
        for line in value.split("\n")
    )
    return tomlkit.value(quotes + refilled(inner, "\n".join(lines)) + quotes)


def _update(items: Array, wanted: list[Any]) -> None:
    """Change a list in place, so that it keeps its layout and the comments on what stays."""
    for index in reversed(range(len(items))):
        if items[index] not in wanted:
            del items[index]
    for index, item in enumerate(wanted):
        if index >= len(items) or items[index] != item:
            items.insert(index, item)
    del items[len(wanted) :]
