"""The configuration of an MCP server, as an agent's file gives it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from callboard import Agent
from callboard.names import find_secrets
from callboard_support import connections, mcp_json
from callboard_tools.mcp.placeholders import variables_in

_FIELDS_WITH_PLACEHOLDERS = ("command", "args", "env", "cwd", "url", "headers")
_MIN_SECRET_CHARS = 6


@dataclass(frozen=True, repr=False)
class ServerConfig(connections.ConnectionConfig):
    """One server of an agent. All of its fields, and their names, go into the trust digest."""

    name: str
    tools: tuple[str, ...]
    denied_tools: tuple[str, ...]

    @classmethod
    def of(cls, name: str, entry: Mapping[str, Any]) -> ServerConfig:
        """Read an entry of `Agent.mcp_servers`."""
        texts = {key: str(entry.get(key) or "") for key in ("command", "cwd", "url", "transport")}
        return cls(
            name,
            args=tuple(map(str, entry.get("args") or ())),
            env={key: str(value) for key, value in (entry.get("env") or {}).items()},
            headers={key: str(value) for key, value in (entry.get("headers") or {}).items()},
            tools=tuple(entry.get("tools", ("*",))),
            denied_tools=tuple(entry.get("denied_tools", ())),
            **texts,
        )

    @property
    def defined(self) -> bool:
        """Whether it has a command or a URL, and not just a name."""
        return bool(self.command or self.url)

    @property
    def variables(self) -> list[str]:
        """The environment variables that its placeholders read."""
        values = [self.command, *self.args, self.url, *self.env.values(), *self.headers.values()]
        return [*dict.fromkeys(name for value in values for name in variables_in(value))]

    def offers(self, tool: str) -> bool:
        """Return whether `tools` and `denied_tools` allow one of the server's tools."""
        matches = partial(fnmatchcase, tool)
        return any(map(matches, self.tools)) and not any(map(matches, self.denied_tools))

    def redact(self, text: str) -> str:
        """Replace variables' values with their names and mask secrets, for an error's text."""
        # `variables` is part of the trust digest, which has never covered those of `cwd`.
        names = [*self.variables, *variables_in(self.cwd)]
        values = {os.environ.get(name, ""): f"${name}" for name in names}
        hidden = dict.fromkeys(find_secrets([vars(self), *values]), "***") | values
        for value in sorted(hidden, key=len, reverse=True):
            if len(value) >= _MIN_SECRET_CHARS:
                text = text.replace(value, hidden[value])
        return text

    def filled(self, resolve: Callable[[connections.Placeholder], str]) -> ServerConfig:
        """Return a copy with each placeholder replaced by what `resolve` returns for it."""
        values = {key: getattr(self, key) for key in _FIELDS_WITH_PLACEHOLDERS}
        filled = connections.fill_placeholders(values, connections.AGENT_FILE_SYNTAX, resolve)
        # A variable that is only passed on stays unset if it is unset here.
        filled["env"] = {
            k: v for k, v in filled["env"].items() if v or self.env[k] != f"${{{k}:-}}"
        }
        return replace(self, **filled)


def servers_of(agent: Agent, project: Path) -> list[ServerConfig]:
    """Return an agent's servers. One that it only names is looked up in `.mcp.json`."""

    def complete(name: str, entry: Mapping[str, Any]) -> ServerConfig:
        server = ServerConfig.of(name, entry)
        # The servers of other tiers start without a trust check, so a project may not define them.
        if server.defined or agent.tier != "project":
            return server
        return ServerConfig.of(name, {**entry, **mcp_json.definition(name, project)})

    return [complete(name, entry) for name, entry in agent.mcp_servers.items()]
