"""Docker Agent, formerly cagent: a YAML file that holds a team."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from callboard import Agent, SourceFile
from callboard.reading import Fields
from callboard_formats.detection import has_keys, parses
from callboard_formats.model_names import split_model
from callboard_formats.reporting import isolate_errors
from callboard_formats.tool_list import ToolList, note_narrowed
from callboard_support.builtin_tools import FETCH, MEMORY, SHELL, WRITE

_TOOLSETS: dict[str, dict[str, Sequence[str]]] = {
    "filesystem": {
        **dict.fromkeys(("read_file", "read_multiple_files"), ("read_file",)),
        **dict.fromkeys(("list_directory", "directory_tree"), ("list_files",)),
        "search_files_content": ("search_files",),
        "write_file": ("write_file",),
        "edit_file": ("edit_file",),
    },
    "shell": {"shell": SHELL},
    "fetch": {"fetch": FETCH},
    "memory": {"add_memory": MEMORY[:1], "get_memories": MEMORY[1:], "search_memories": MEMORY[1:]},
}
"""The tools of each toolset, and what each stands for."""
_TOOLS = {name: tools for own in _TOOLSETS.values() for name, tools in own.items()} | {
    "transfer_task": ("delegate",)
}
_ONE_ARGUMENT = re.compile(r"(cmd|path)=((?:(?!:\w+=)[^()])+)")
_CHANGING = (*WRITE, *SHELL, "remember")


def claim(file: SourceFile) -> int:
    """Claim a file that maps names to agents with an instruction and a model or toolsets."""
    if not has_keys(file, "agents", "instruction|instruction_file|toolsets"):
        return 0
    if not parses(file):
        return 55 * has_keys(file, "toolsets")
    agents = file.data.get("agents") if isinstance(file.data, dict) else None
    entries = agents.values() if isinstance(agents, dict) else ()
    keys = {"model", "instruction", "instruction_file", "toolsets"}
    return 55 * any(isinstance(each, dict) and len(keys & each.keys()) > 1 for each in entries)


def read(file: SourceFile) -> Iterator[Agent]:
    """Yield each agent of the team."""
    file.fields.respell("permissions")
    agents = file.fields.table("agents")
    for name in agents:
        with isolate_errors(file):
            yield _agent(file, name, agents.only(name).table(name))


def _agent(file: SourceFile, name: str, fields: Fields) -> Agent:
    fields.respell("toolsets", "sub_agents", "readonly")
    team = [*(fields.texts("sub_agents") or ()), *(fields.texts("handoffs") or ())]
    team = [member for member in team if member in file.fields.table("agents").data]
    tools, shared = ToolList(), file.fields.table("toolsets")
    named = [shared.table(each) for each in fields.names("use_toolsets") or ()]
    for toolset in (*fields.tables("toolsets"), *named):
        _add_toolset(tools, toolset)
    if team and not tools.allowed:
        tools.allow(["delegate"])  # A mere coordinator leaves its team their own tools.
    users = file.settings([".config/cagent/config.yaml"], ())
    for table in (file.fields, *(each.fields.table("settings") for each in users)):
        _apply_permissions(tools, table.table("permissions"))
    return file.agent(
        fields,
        name=name,
        description=fields.text("description"),
        instructions=_instruction(file, fields),
        handoffs=team,
        delegates=team,
        read_only=bool(fields.flag("readonly")),
        output_schema=dict(fields.table("structured_output").table("schema").data) or None,
        secondary=True,
        **_model(file.fields.table("models"), fields.text("model") or ""),
        **tools.agent_fields(),
    )


def _instruction(file: SourceFile, fields: Fields) -> str | None:
    texts = list(fields.texts("instruction") or ())
    for path in fields.texts("instruction_file") or ():
        if (found := file.companion(path, named=True)) is None:
            message = f"The file {path} does not exist."
            raise fields.error("instruction_file", message, "Correct the path.")
        texts.append(found.text.strip())
    return "\n\n".join(texts) or None


def _model(models: Fields, written: str) -> dict[str, Any]:
    name = written.partition(",")[0].strip()  # Several models take turns.
    if not isinstance(models.get(name), dict):
        return split_model(models.text(name) or (name if name != "auto" else "") or None)
    own = models.table(name)
    values = {key: own.text(key) for key in ("provider", "model")}
    return {**values, "temperature": own.number("temperature")}


def _add_toolset(tools: ToolList, toolset: Fields) -> None:
    toolset.respell("tools", "readonly", "allow_list", "deny_list")
    kind, only = (toolset.text("type") or "").lower(), toolset.names("tools")
    is_read_only = toolset.flag("readonly")
    if kind == "mcp":
        if is_read_only:
            note_narrowed(toolset, "readonly", "the agent does not get that server")
        elif server := _server(toolset):
            name = toolset.text("name") or f"mcp{len(tools.servers) + 1}"
            tools.serve(name, server | ({"tools": list(only)} if only else {}))
        else:  # It runs behind Docker's gateway, so a run names it as a tool that is lacking.
            tools.allow([toolset.text("ref") or kind])
        return
    if toolset.get("sandbox"):
        note_narrowed(toolset, "sandbox", "the agent does not get the shell")
        return
    own = _TOOLSETS.get(kind, {})
    wanted = [tool for name in only or own for tool in own.get(name, ())]
    wanted = [tool for tool in wanted if not (is_read_only and tool in _CHANGING)]
    allowed = _places(toolset, "allow_list", "allowed_domains")
    denied = _places(toolset, "deny_list", "blocked_domains")
    tools.allow(wanted, [each for each in allowed if "$" not in each] if allowed else None)
    if any("$" in each for each in denied):
        note_narrowed(toolset, "deny_list", "the agent does not get those tools")
        tools.deny(wanted)
    else:
        tools.deny(wanted, denied)


def _places(toolset: Fields, folders: str, domains: str) -> list[str]:
    hosts = [f"domain:{host.lstrip('*.')}" for host in toolset.texts(domains) or ()]
    paths = [_from_the_root(path.rstrip("/")) for path in toolset.texts(folders) or ()]
    return [*hosts, *("~/**" if path == "~" else path for path in paths)]


def _from_the_root(path: str) -> str:
    """Anchor a path as Callboard's patterns do: `/` is the project, and `//` the disk."""
    if path in ("", "."):
        return "/**" if path else "//**"
    return path if path.startswith("~") else f"/{path.removeprefix('./')}"


def _server(toolset: Fields) -> dict[str, Any] | None:
    if command := toolset.text("command"):
        variables = {name: str(value) for name, value in toolset.table("env").data.items()}
        return {"command": command, "args": [*(toolset.texts("args") or ())], "env": variables}
    remote = toolset.table("remote")
    if url := remote.text("url"):
        headers = {name: str(value) for name, value in remote.table("headers").data.items()}
        transport = "sse" if remote.text("transport_type") == "sse" else "http"
        return {"url": url, "headers": headers, "transport": transport}
    return None


def _apply_permissions(tools: ToolList, permissions: Fields) -> None:
    permissions.respell("deny")
    # A run can ask its user about a whole permission, but not about a single call.
    asked = [rule for rule in permissions.texts("ask") or () if "=" in rule]
    for rule in (*(permissions.texts("deny") or ()), *asked):
        name, _, condition = rule.partition(":")
        own = [t for key, each in _TOOLS.items() if fnmatchcase(key, name.lower()) for t in each]
        if not own:  # An MCP tool, whose arguments Callboard cannot judge.
            tools.deny([re.sub(r":\w+=.*", "", rule).rpartition(":")[2]])
        elif not condition:
            tools.deny([*own, *(f"{server}/{name}" for server in tools.servers)])
        elif argument := _ONE_ARGUMENT.fullmatch(condition):
            is_absolute = argument[1] == "path" and argument[2].startswith("/")
            tools.deny(own, ["/" * is_absolute + argument[2]])
        else:
            note_narrowed(permissions, "deny", f"the agent does not get '{name}'")
            tools.deny(own)
