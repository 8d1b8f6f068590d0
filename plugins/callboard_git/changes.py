"""Compares the agents of two commits."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from callboard import Agent
from callboard.names import fold
from callboard_contracts import skills

_NOT_COMPARED = ("id", "source", "path", "shadowed_by", "band", "extra")
# Limits that only the agent's own tool enforces, by their folded keys in `extra`.
_CEILINGS = ("maxturns", "maxsteps", "maxiter", "steps", "timeoutmins")
_GUARDS = (
    *("permission", "permissions", "permissionmode", "sandboxmode", "approvalpolicy"),
    *("allowedtools", "toolssettings", "hooks", "isolation", "memory", "readsenvfiles"),
)


@dataclass(frozen=True)
class Version:
    """An agent, and the root of the checkout that defines it."""

    agent: Agent
    root: Path

    def definition(self) -> dict[str, str]:
        """Return each key's value, and a digest of the files that come with the agent."""
        agent = self.agent
        shown = {k: v for k, v in agent.to_json(detail=True).items() if k not in _NOT_COMPARED}
        # The JSON masks secrets, which would hide a change to one.
        values = {**agent.extra, **shown, "mcp_servers": agent.mcp_servers}
        values |= {"path": agent.path_in_source, "files": [*self._files()]}
        return {key: self.comparable(value) for key, value in values.items()}

    def comparable(self, value: object) -> str:
        """Return a value as JSON, without the checkout's path, which differs for each commit."""
        root = json.dumps(str(self.root)).strip('"')
        return json.dumps(value, sort_keys=True, default=str).replace(root, "")

    def _files(self) -> Iterator[tuple[str, str]]:
        """Yield the digests of the files beside a skill, or beside a script that it names."""
        agent, inside = self.agent, os.path.join(self.root, "")
        named = [agent.path] * skills.is_skill(agent) + [*agent.extra.values()]
        paths = (os.path.normpath(each) for each in named if isinstance(each, str))
        for folder in sorted({Path(each).parent for each in paths if each.startswith(inside)}):
            for file in sorted(folder.rglob("*")):
                is_generated = "__pycache__" in file.parts
                if os.path.isfile(file) and str(file) != agent.path and not is_generated:
                    yield str(file), hashlib.sha256(file.read_bytes()).hexdigest()


def compare(before: Mapping[str, Version], after: Mapping[str, Version]) -> dict[str, list[Any]]:
    """Return the `rights`, `added`, `removed` and `changed` of `callboard update`."""
    rights, added, changed = [], [], []
    for name, new in sorted(after.items()):
        agent = new.agent
        if (old := before.get(name)) is None:
            servers = sorted(agent.mcp_servers)
            added.append({"agent": name, "rights": [*agent.rights], "mcp_servers": servers})
            continue
        gained = [right for right in agent.rights if right not in old.agent.rights]
        loosened = [*_loosened(old, new)]
        if gained or loosened:
            rights.append({"agent": name, "gained": gained, "loosened": loosened})
        was, now = old.definition(), new.definition()
        if keys := sorted(key for key in was.keys() | now.keys() if was.get(key) != now.get(key)):
            changed.append({"agent": name, "keys": keys})
    removed = [{"agent": name} for name in sorted(before.keys() - after.keys())]
    return {"rights": rights, "added": added, "removed": removed, "changed": changed}


def _loosened(before: Version, after: Version) -> Iterator[str]:
    old, new = before.agent, after.agent
    if old.read_only and not new.read_only:
        yield "is no longer read-only"
    yield from _widened(old.tools, new.tools, "may now use", "any tool")
    if lifted := [rule for rule in old.denied_tools if rule not in new.denied_tools]:
        yield f"is no longer denied {', '.join(lifted)}"
    for name, server in new.mcp_servers.items():
        if name not in old.mcp_servers:
            yield f"has the new MCP server {name}"
        elif after.comparable(server) != before.comparable(old.mcp_servers[name]):
            yield f"has a different MCP server as {name}"
    yield from _widened(old.delegates, new.delegates, "may now delegate to", "any agent")
    for audience in new.audience:
        if audience not in old.audience:
            yield f"is now visible to {audience} callers"
    if (old.status, new.status) == ("inactive", "active"):
        yield "is now active"
    for key in sorted(old.extra.keys() | new.extra.keys()):
        was, now = old.extra.get(key), new.extra.get(key)
        if fold(key) in _CEILINGS and isinstance(was, int):
            if not isinstance(now, int) or now > was:
                yield f"is no longer held to {key} {was}"
        elif fold(key) in _GUARDS and before.comparable(was) != after.comparable(now):
            value = f" to {now}" if isinstance(now, str) else ""
            yield f"{'drops' if now is None else 'changes'} {key}{value}, which may loosen a limit"


def _widened(
    old: Sequence[str] | None, new: Sequence[str] | None, verb: str, anything: str
) -> Iterator[str]:
    """Describe what an allowlist has gained. None allows anything."""
    if old is not None and (
        more := [anything] if new is None else [n for n in new if n not in old]
    ):
        yield f"{verb} {', '.join(more)}"
