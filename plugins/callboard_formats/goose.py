"""Goose's recipes, as its command line and its desktop app save them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from callboard import Agent, SourceFile
from callboard.reading import Fields
from callboard_formats.detection import has_keys, parses
from callboard_formats.tool_list import ToolList
from callboard_formats.tool_settings import ignoring
from callboard_support.builtin_tools import FETCH, MEMORY, READ, SHELL, WRITE

_BUILT_IN: dict[str, dict[str, Sequence[str]]] = {
    "developer": {
        "shell": SHELL,
        "text_editor": ("read_file", "list_files", *WRITE),
        "analyze": READ,
        "read": ("read_file",),
        "tree": ("list_files",),
        "write": ("write_file",),
        "edit": ("edit_file",),
    },
    "computercontroller": {"web_scrape": FETCH},
    "memory": {"remember_memory": MEMORY[:1], "retrieve_memories": MEMORY[1:]},
}
"""The tools of each extension that Goose ships, and what each stands for."""
_OWN_KEYS = ("version", "extensions", "activities", "sub_recipes", "parameters")


def claim(file: SourceFile) -> int:
    """Claim a file with a title, a prompt, and a place or a key that no cookery recipe has."""
    if not has_keys(file, "title", "instructions|prompt"):
        return 0
    in_place = any(folder in file.path.parts for folder in (".goose", "goose"))
    if not parses(file):
        return 55 * (in_place or has_keys(file, "goose_provider|sub_recipes|input_type"))
    data = file.data.get("recipe", file.data) if isinstance(file.data, dict) else None
    if not isinstance(data, dict) or not {"title", "description"} <= data.keys():
        return 0
    has_prompt = isinstance(data.get("instructions") or data.get("prompt"), str)
    return 55 * (has_prompt and (in_place or any(key in data for key in _OWN_KEYS)))


def read(file: SourceFile) -> Iterator[Agent]:
    """Yield the recipe's agent."""
    fields = file.fields.table("recipe") if "recipe" in file.fields else file.fields
    fields.respell("extensions", "sub_recipes")
    settings = fields.table("settings")
    team = [_slug(PurePath(each.text("path") or "")) for each in fields.tables("sub_recipes")]
    defaults = {each.text("key") or "": _default(each) for each in fields.tables("parameters")}
    prompt = [fields.text("instructions"), fields.text("prompt")]
    activities = fields.texts("activities") or ()
    agent = file.agent(
        fields,
        name=fields.text("title") or _slug(file.path),
        slug=_slug(file.path),
        description=fields.text("description"),
        instructions="\n\n".join(filter(None, prompt)),
        examples=[each for each in activities if not each.startswith("message:")],
        provider=settings.text("goose_provider"),
        model=settings.text("goose_model"),
        temperature=settings.number("temperature"),
        output_schema=dict(fields.table("response").table("json_schema").data) or None,
        delegates=team,
        extra={"parameters": defaults} if defaults else {},
        secondary=True,
        # With no list, a recipe has the extensions of whoever runs it.
        **({} if fields.get("extensions") is None else _tools(fields).agent_fields()),
    )
    yield ignoring(file, agent, ".gooseignore", [".config/goose/.gooseignore"])


def _default(parameter: Fields) -> str | None:
    value = parameter.get("default")
    return value if isinstance(value, str) else parameter.text("default")  # It may be empty.


def _slug(path: PurePath) -> str:
    return path.parent.name if path.stem == "recipe" and path.parent.name else path.stem


def _tools(recipe: Fields) -> ToolList:
    tools = ToolList()
    for extension in recipe.tables("extensions"):
        extension.respell("available_tools")
        name, available = extension.text("name") or "", extension.names("available_tools")
        if extension.flag("enabled") is False:
            continue
        if server := _server(extension):
            tools.serve(name, server | ({"tools": list(available)} if available else {}))
        else:
            own = _BUILT_IN.get(name.lower(), {})
            wanted = [each.rpartition("__")[2] for each in available or own]
            tools.allow(tool for each in wanted for tool in own.get(each, ()))
    return tools


def _server(extension: Fields) -> dict[str, Any] | None:
    if command := extension.text("cmd"):
        variables = {name: f"${{{name}}}" for name in extension.names("env_keys") or ()}
        variables |= {name: str(value) for name, value in extension.table("envs").data.items()}
        return {"command": command, "args": [*(extension.texts("args") or ())], "env": variables}
    if url := extension.text("uri"):
        headers = {name: str(value) for name, value in extension.table("headers").data.items()}
        transport = "sse" if extension.text("type") == "sse" else "http"
        return {"url": url, "headers": headers, "transport": transport}
    return None
