"""Writes a Markdown file with a YAML header, and the parts that several tools' headers share."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from callboard import AgentCopy, Loss
from callboard.names import fold
from callboard_support.connections import SETTINGS_SYNTAX

_TURN_KEYS = ("maxturns", "maxsteps", "maxiter", "steps")


def markdown(header: Mapping[str, Any], body: str) -> str:
    """Return the file's text. Keys whose value is None are left out."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

    def text(dumper: Dumper, value: str) -> yaml.Node:
        # One line for each value, because some tools read their headers line by line.
        style = None if value.isprintable() else '"'
        return dumper.represent_scalar("tag:yaml.org,2002:str", value, style)

    def items(dumper: Dumper, value: list[Any]) -> yaml.Node:
        is_flat = all(isinstance(each, str) for each in value)
        return dumper.represent_sequence("tag:yaml.org,2002:seq", value, is_flat)

    Dumper.add_representer(str, text)
    Dumper.add_representer(list, items)
    lines = yaml.dump(
        present(header), Dumper=Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
    return f"---\n{lines}---\n" + f"\n{body}\n" * bool(body)


def present(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a mapping without the keys whose value is None."""
    return {key: value for key, value in values.items() if value is not None}


def take(copy: AgentCopy, key: str, kind: type = str, among: tuple[str, ...] = ()) -> Any:
    """Remove a key from `extra` and return its value, if the target would accept that."""
    value = copy.extra.get(key)
    return (
        copy.extra.pop(key) if isinstance(value, kind) and (not among or value in among) else None
    )


def take_turns(copy: AgentCopy) -> int | None:
    """Remove the limit on turns from `extra`, under any tool's key, and return it."""
    for key, value in copy.extra.items():
        if fold(key) in _TURN_KEYS and type(value) is int and value > 0:
            del copy.extra[key]
            return value
    return None


def refuse_built_in(copy: AgentCopy, tool: str, *names: str) -> None:
    """Refuse a name under which the copy would replace one of the tool's own agents."""
    if copy.name in names:
        message = f"It would replace the agent {copy.name} that {tool} has built in."
        copy.losses.append(Loss("name", message, "unsafe"))


def servers(
    copy: AgentCopy, placeholder: str = "${NAME}", *, has_cwd: bool = False
) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
    """Yield each server's name, its settings with the target's placeholders, and its tools."""

    def variable(found: re.Match[str]) -> str:
        if found["default"]:
            copy.losses.append(Loss("mcp_servers", f"{found['braced']} has no default value."))
        return placeholder.replace("NAME", found["braced"])

    def respelled(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: respelled(each) for key, each in value.items()}
        return (
            SETTINGS_SYNTAX.sub(variable, value)
            if isinstance(value, str)
            else [*map(respelled, value)]
        )

    for name, server in copy.mcp_servers.items():
        if "url" in server:
            settings = {
                "type": server["transport"],
                "url": server["url"],
                "headers": server.get("headers"),
            }
        elif "command" in server:
            settings = {
                key: server.get(key) for key in ("command", "args", "env", *["cwd"] * has_cwd)
            }
            if "cwd" in server and not has_cwd:
                copy.losses.append(Loss("mcp_servers", f"The folder of {name} is left out."))
        else:
            copy.losses.append(
                Loss("mcp_servers", f"The server {name} is only named. Set it up in the tool.")
            )
            continue
        yield name, respelled(present(settings)), [*server["tools"]]
