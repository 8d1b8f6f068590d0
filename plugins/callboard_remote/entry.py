"""A remote source's table in `callboard.toml`: checked, and with its placeholders filled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from callboard import Context, NotFoundError, RemoteSource, ValidationError
from callboard.names import did_you_mean
from callboard_remote.secrecy import Secrets, bare

_KEYS = {
    "a2a": ("url", "headers", "endpoint", "built_ins"),
    "langgraph": ("url", "headers"),
    "mcp": ("url", "headers", "transport", "command", "args", "env", "cwd"),
}
_KINDS = {"headers": dict, "env": dict, "args": list, "built_ins": bool}
_WANTED = {str: "a text", list: "a list of texts", dict: "a table of texts", bool: "true or false"}


@dataclass(frozen=True, repr=False)
class Entry:
    """How to reach a server. It holds secrets, so it is made for each use and never stored."""

    place: str
    """What messages call it: its address or its command, as written."""
    secrets: Secrets
    timeout: float = 10
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    endpoint: str = ""
    built_ins: bool = False
    transport: str = "http"
    command: str = ""
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = ""

    @classmethod
    def read(cls, source: RemoteSource) -> Entry:
        """Read a source, or raise an error that says what is wrong with it."""
        for key, value in source.options.items():
            _check(key, value, _KEYS[source.type])
        url, command = source.options.get("url"), source.options.get("command")
        if bool(url) == bool(command):
            fix = 'Give it url = "http://..."' + ', or command = "..."' * (source.type == "mcp")
            problem = "both a url and a command" if url else "no address"
            raise ValidationError(f"It has {problem}.", fix=f"{fix}.")
        secrets = Secrets()
        values = {key: _filled(value, key, secrets) for key, value in source.options.items()}
        return cls(bare(url) if url else str(command), secrets, source.timeout, **values)

    @classmethod
    async def of(cls, context: Context) -> Entry:
        """Return the entry that the running agent was listed from, once that is trusted."""
        environment, agent = context.environment, context.agent
        for source in environment.settings.remotes:
            if source.identity == agent.extra["entry"]:
                if need := source.need(environment.project):
                    await context.trust(need)
                return cls.read(source)
        raise NotFoundError(f"The source of {agent.id} is no longer in callboard.toml.")

    def __post_init__(self) -> None:
        for address in filter(None, (self.url, self.endpoint)):
            if origin(address) is None:
                fix = "Write an address that begins with http:// or https://."
                raise ValidationError(f"{self.place} is not a web address.", fix=fix)
        for name, value in self.headers.items():
            if not (f"{name}{value}".isascii() and f"{name}{value}".isprintable()):
                fix = "Take out line breaks and letters beyond ASCII."
                raise ValidationError(f"The header {name!r} cannot be sent.", fix=fix)
        if self.transport not in ("http", "sse"):
            raise ValidationError("Its transport is unknown.", fix='Use "http" or "sse".')


def origin(url: str) -> tuple[str, str, int] | None:
    """Return the server that a web address leads to, with one name for this machine."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    is_local = parts.hostname in ("127.0.0.1", "::1")
    return parts.scheme, "localhost" if is_local else parts.hostname, port


def keep_to_limits(context: Context, right: str) -> None:
    """Trust is the user's word for a source, so only an agent's own limits can still forbid it."""
    if right not in context.grant.ceiling:
        context.grant.require(right)


def _check(key: str, value: Any, known: Sequence[str]) -> None:
    if key not in known:
        fix = did_you_mean(key, known, f"The keys are id, type, timeout, {', '.join(known)}.")
        raise ValidationError(f"It has the unknown key '{key}'.", fix=fix)
    kind = _KINDS.get(key, str)
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not isinstance(value, kind) or not all(isinstance(item, str) for item in items):
        raise ValidationError(f"Its '{key}' has the wrong type.", fix=f"Write {_WANTED[kind]}.")


def _filled(value: Any, key: str, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {name: secrets.fill(item, name) for name, item in value.items()}
    if isinstance(value, list):  # An option says what the word after it is.
        return [*map(secrets.fill, value, ["", *value])]
    return secrets.fill(value, key) if isinstance(value, str) else value
