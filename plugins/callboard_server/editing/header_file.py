"""Edits a Markdown agent: a YAML header, and the prompt below it."""

from __future__ import annotations

import io
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from callboard import Agent, Callboard, ValidationError
from callboard.names import fold
from callboard_server.editing.fields import LABELS, Changes
from callboard_server.editing.keys import lay_over
from callboard_server.editing.transaction import Transaction
from callboard_server.errors import ConflictError

BLANK = b"---\n---\n"
_PARTS = re.compile(
    r"(\ufeff?\s*---[ \t]*\n)(.*?)(^---[ \t]*(?:\n|\Z))(.*)", re.DOTALL | re.MULTILINE
)
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off)\Z)[^\W\d][\w .,/()'-]*")


class HeaderFile:
    """Keeps the header's comments, order, quotes and unknown keys, and the line ends."""

    keys = LABELS | {"description", "system_prompt", "mcp_servers", "skills", "model", "tools"}

    def __init__(self, path: Path) -> None:
        self._path = path

    @staticmethod
    def has_header(content: bytes) -> bool:
        """Say whether a file starts with a header that is strict YAML."""
        try:
            _load(_split(content)[1])
        except ConflictError:
            return False
        return True

    def write(self, files: Transaction, changes: Changes) -> None:
        """Change the file, or make it."""
        before = files.read(self._path)
        after = _edited(before or BLANK, changes)
        _rehearse(self._path.name, before, after)
        files.write(self._path, after)

    def delete(self, files: Transaction) -> None:
        """Delete the file. Of a link, only the link goes."""
        if self._path.is_symlink():
            self._path.unlink()
        else:
            files.write(self._path, None)


def _edited(content: bytes, changes: Changes) -> bytes:
    opening, header, closing, body = _split(content)
    values = dict(changes)
    if "system_prompt" in values:
        prompt = values.pop("system_prompt")
        closing, body = f"{closing.rstrip()}\n", f"\n{prompt}\n" if prompt else ""
    if values:
        header = _edited_header(header, values)
    text = "".join([opening, header, closing, body])
    return text.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode()


def _edited_header(header: str, values: dict[str, Any]) -> str:
    data = _load(header)
    if "mcp_servers" in values:
        listed = next((data[key] for key in data if fold(str(key)) == "mcpservers"), None)
        values["mcpServers"] = _servers(listed, values.pop("mcp_servers"))
    lay_over(data, values, _node)
    yaml, stream = _yaml(), io.StringIO()
    if not re.search(r"^- ", header, re.MULTILINE):
        yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, stream)
    lines = stream.getvalue().splitlines(keepends=True)
    # ruamel hangs a comment on the value above it, and drops it with that value.
    lost = [each for each in re.findall(r"^#.*\n", header, re.MULTILINE) if each not in lines]
    return "".join(lines + lost)


def _servers(listed: Any, names: Mapping[str, Any] | None) -> Any:
    """Return the header's MCP servers with these names, each defined as it was, if it was."""
    if not names:
        return None
    if isinstance(listed, Mapping):
        return CommentedMap({name: listed.get(name, {}) for name in names})
    entries = (
        [each for each in listed if isinstance(each, Mapping)] if isinstance(listed, list) else []
    )
    defined = {name: entry[name] for entry in entries for name in entry}
    return CommentedSeq({name: defined[name]} if name in defined else _node(name) for name in names)


def _node(value: Any) -> Any:
    """Return a value that every YAML reader takes in the same way."""
    if type(value) is list:
        sequence = CommentedSeq(map(_node, value))
        sequence.fa.set_flow_style()
        return sequence
    if isinstance(value, str) and not _PLAIN.fullmatch(value):
        return DoubleQuotedScalarString(value)
    return value


def _split(content: bytes) -> tuple[str, ...]:
    try:
        if parts := _PARTS.match(content.decode().replace("\r\n", "\n")):
            return parts.groups()
    except UnicodeDecodeError:
        pass
    raise ConflictError("The file is not UTF-8 with a header.", fix="Edit it by hand.")


def _load(header: str) -> CommentedMap:
    try:
        data = _yaml().load(header) if header.strip() else CommentedMap()
    except (YAMLError, ValueError, RecursionError):
        data = None
    if not isinstance(data, CommentedMap):
        raise ConflictError("The file's header is not valid YAML.", fix="Mend it by hand.")
    return data


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 30
    return yaml


def _rehearse(name: str, before: bytes | None, after: bytes) -> None:
    """Read both versions far from the catalog, and raise if the new one can do more.

    Readers are lenient, so only they can say that no text of a request is taken for a key.
    """
    with tempfile.TemporaryDirectory() as scratch:
        versions = {"old": before, "new": after}
        for source, content in versions.items():
            Path(scratch, source).mkdir()
            if content:
                Path(scratch, source, name).write_bytes(content)
        sources = [Path(scratch, source) for source in versions]
        board = Callboard(
            scratch, sources=sources, isolated=True, user=False, home=scratch, trust=False
        )
        read = {agent.source: _powers(agent) for agent in board.catalog.agents}
    if "new" not in read:
        why = next((f" {d.message}" for d in board.catalog.diagnostics if d.level == "error"), "")
        raise ValidationError(f"{name} would not be read as an agent.{why}")
    if gained := [each for each in read["new"] if each not in read.get("old", ())]:
        message = f"The new text would be read as a change to '{gained[0][0]}'."
        raise ValidationError(message, fix="Reword it, or edit the file by hand.")


def _powers(agent: Agent) -> list[tuple[str, Any]]:
    """Return all of an agent that could have something started or contacted."""
    extra = [(key, value) for key, value in agent.extra.items() if fold(key) != "skills"]
    servers = [(name, server) for name, server in agent.mcp_servers.items() if server]
    return [*extra, *servers, *([("runner", agent.runner)] if agent.runner != "model" else [])]
